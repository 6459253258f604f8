"""Drafting the condition for a task that is about reaching a page, from where its demonstration ended."""

import re
from collections.abc import Sequence
from urllib.parse import urldefrag

from recorder.browser.observe import Node
from replay_server.ages import age_in
from replay_server.requests.fields import leaf, parse
from replay_server.requests.fragments import is_route
from storage.records.demonstration import Step
from storage.records.http import Request
from task_builder.authoring.binding import after_host
from task_builder.authoring.candidates import Candidate
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.slots import Slot
from task_builder.checks.at import AtCheck
from task_builder.examples import dom_before
from task_builder.text.words import fold

TEXTS_KEPT = 4
TEXT_LENGTH = 120
HEADINGS = ("h1", "h2")
# What these hold depends on the route: "Back to results", a trail of links, the last search.
PASSING_TAGS = ("a", "button", "nav", "footer", "select", "option", "textarea", "input", "time", "svg")
TRACKING_NAMES = re.compile(r"utm_.*|ref|referr?er|gclid|fbclid|back|return(_?(to|url))?", re.IGNORECASE)


def last_move(demonstrated: Demonstrated) -> int:
    """The position of the last step that led to another address, or 0."""
    pages = [*demonstrated.steps, *filter(None, [demonstrated.last])]
    return max((place for place in range(1, len(pages) - 1) if pages[place].url != pages[place + 1].url), default=0)


def destination(demonstrated: Demonstrated, searches: Sequence[Candidate]) -> AtCheck | None:
    """None if nothing tells the last page from the first. `searches` are the forms that were sent on the way."""
    last, steps = demonstrated.last, demonstrated.steps
    if last is None or len(steps) < 2:
        return None
    has_moved = urldefrag(last.url).url != urldefrag(steps[1].url).url or _keeps_fragment(last.url, steps)
    earlier = [step for step in steps if step.url != last.url] if has_moved else list(steps)
    showing = _telling_texts(demonstrated, last, earlier, with_headings=has_moved)
    if not has_moved and not showing:
        return None
    url = last.url if _keeps_fragment(last.url, steps) else urldefrag(last.url).url
    return AtCheck(url, showing, _route_fields(url, demonstrated, searches))


def pins(check: AtCheck, slot: Slot, demonstrated: Demonstrated) -> bool:
    """Whether being on the page shows that the slot was used, so that a search for it need not be demanded."""
    assert demonstrated.last
    in_address = slot.shown_in(after_host(check.url, slot.language.codec))
    dom = dom_before(demonstrated.last, demonstrated.index.blob)
    return in_address or any(slot.shown_in(node["text"]) for node in dom if node["tag"] != "option")


def _keeps_fragment(url: str, steps: Sequence[Step]) -> bool:
    """A fragment counts if it is an application's route, or if reaching it was the last move."""
    address, fragment = urldefrag(url)
    before = next((step.url for step in reversed(steps[1:]) if step.url != url), "")
    return bool(fragment) and (is_route(fragment) or urldefrag(before).url == address)


def _telling_texts(
    demonstrated: Demonstrated, last: Step, earlier: Sequence[Step], with_headings: bool
) -> tuple[str, ...]:
    """The last page's heading, the slots' values that it shows, and its longest texts that no earlier page had."""
    blob = demonstrated.index.blob
    texts = _steady_texts(dom_before(last, blob))
    known = {fold(node["text"]) for step in earlier for node in dom_before(step, blob)}
    new = sorted((node["text"] for node in texts if fold(node["text"]) not in known), key=len, reverse=True)
    headings = [node["text"] for node in texts if node["tag"] in HEADINGS and (with_headings or node["text"] in new)]
    with_slots = [text for text in new if any(slot.shown_in(text) for slot in demonstrated.slots)]
    return tuple(dict.fromkeys([*headings[:1], *with_slots[:2], *new]))[:TEXTS_KEPT]


def _steady_texts(dom: Sequence[Node]) -> list[Node]:
    """Whole texts on the screen, without digits, which may be a time or a count."""
    parents = {node["parent"] for node in dom}
    passing: set[str] = set()
    for node in dom:  # a parent comes before its children
        if (
            node["tag"] in PASSING_TAGS
            or node["role"] in ("alert", "status", "navigation")
            or node["parent"] in passing
        ):
            passing.add(node["uid"])
    whole = (node for node in dom if node["visible"] and node["uid"] not in parents and node["uid"] not in passing)
    short = (node for node in whole if 2 < len(node["text"]) <= TEXT_LENGTH)
    return [node for node in short if not re.search(r"\d", node["text"]) and not age_in(node["text"])]


def _route_fields(url: str, demonstrated: Demonstrated, searches: Sequence[Candidate]) -> tuple[str, ...]:
    """The address's fields that only echo the search by which the page was found."""
    call = parse(Request("GET", url))
    searched = [demonstrated.slot(name) for each in searches for name in each.slots]
    # On the page of results itself, sorted or turned to its next page, the search's own field still counts.
    own = {name for each in searches if each.entry.call.path == call.path for name in each.deciding}
    query = {name: value for name, value in call.fields.items() if name.startswith("query.")}
    echoes = [name for name, value in query.items() if any(slot.shown_in(value) for slot in searched)]
    echoes = [name for name in echoes if name not in own]
    # If nothing else is left to name the page, the field that has the searched words does.
    is_named = bool(query.keys() - set(echoes)) or all(each.entry.call.path != call.path for each in searches)
    is_clicked = any(use.way == "clicked" for slot in searched for use in demonstrated.bound[slot.name])
    if is_clicked or not is_named:
        echoes = [name for name in echoes if not any(slot.equals(query[name]) for slot in searched)]
    return (*echoes, *(name for name in query if TRACKING_NAMES.fullmatch(leaf(name))))
