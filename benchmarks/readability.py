"""Compares the accessibility tree with Chromium's own, and its length with BrowserGym's, on live pages.

    .venv/adapters/bin/python benchmarks/readability.py TOKENIZER_JSON URL...

It needs the `browsergym` extra and `tokenizers<1`. The first argument is any model's tokenizer.json.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from browsergym.core import observation
from browsergym.utils.obs import IGNORED_AXTREE_ROLES, flatten_axtree_to_str
from tokenizers import Tokenizer

from recorder.browser.observe import read_dom
from recorder.browser.renderings import accessibility_tree
from recorder.browser.settle import LiveSettler
from recorder.capture import capture_session
from recorder.conditions import conditions_now
from recorder.loop import held_open, run
from recorder.scripting.script import Script
from recorder.trust import Trust
from storage.workspace import Workspace

QUIET_MS = 1500
QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
WORD = re.compile(r"[^\W_]+")


def visible_words(tree):
    """The words that Chromium lays out on the page, in the order of its tree."""
    nodes = {node["nodeId"]: node for node in tree["nodes"]}
    waiting = [tree["nodes"][0]]
    while waiting:
        node = waiting.pop()
        if not node["ignored"] and node["role"]["value"] in ("StaticText", "ListMarker"):
            yield from WORD.findall(node["name"]["value"].casefold())
        else:
            waiting += [nodes[child] for child in reversed(node.get("childIds", ())) if child in nodes]


def unmatched(words, ours):
    """The words that our tree lacks or has out of order. A word may be part of one of ours, as in "<b>un</b>done"."""
    text = " ".join(map(json.loads, QUOTED.findall(ours))).casefold()
    lacking, place = [], 0
    for word in words:
        found = text.find(word, place)
        if found < 0:
            lacking.append(word)
        else:
            place = found + len(word)
    return lacking


def compare(window, page, url):
    """Our tree, Chromium's, and BrowserGym's text, all of one load of the page."""
    page.goto(url)
    run(LiveSettler(window).settle(QUIET_MS))
    ours = accessibility_tree(run(read_dom(window, with_attributes=True)).dom)
    observation._pre_extract(page)
    chromiums = observation.extract_merged_axtree(page)
    # The Chromium that BrowserGym pins has no InlineTextBox nodes, which would write each text a second time.
    return ours, chromiums, flatten_axtree_to_str(chromiums, ignored_roles=[*IGNORED_AXTREE_ROLES, "InlineTextBox"])


def main(tokenizer_file, *urls):
    tokenizer = Tokenizer.from_file(tokenizer_file)

    def visit_each(page, _url):
        for url in urls:
            ours, chromiums, browsergyms = compare(live.driver.window, page, url)
            words = list(visible_words(chromiums))
            lacking = unmatched(words, ours)
            tokens = [len(tokenizer.encode(text)) for text in (ours, browsergyms)]
            rows.append(
                f"| {url} | {len(words)} | {len(lacking)} {' '.join(lacking[:8])} | {tokens[0]} | {tokens[1]} |"
            )

    rows = ["| page | words | missing or out of order | tokens | BrowserGym's |", "|---|---|---|---|---|"]
    with (
        tempfile.TemporaryDirectory() as folder,
        Workspace(Path(folder, "data")) as workspace,
        held_open(capture_session(workspace, Trust(), headless=True)) as session,
        held_open(session.visit("pages", "script", urls[0], conditions_now())) as live,
    ):
        Script(Path(__file__), visit_each).run(live.driver.window, urls[0])
    print(*rows, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
