"""Ranking a page's elements by how likely the navigator is to use them next."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence

from recorder.browser.observe import Node
from recorder.browser.renderings import is_actionable
from storage.errors import missing_extra
from task_builder.text.words import fold

Ranker = Callable[[Sequence[Node], Sequence[str]], list[Node]]
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FORM_TAGS = ("button", "input", "select", "textarea")
CONTROL_TAGS = ("a", *FORM_TAGS)


def _wording(node: Node) -> str:
    attributes = node.get("attributes", {})
    labels = (attributes.get(name, "") for name in ("placeholder", "name", "title", "alt"))
    return " ".join(dict.fromkeys(filter(None, (node["name"], node["text"][:200], *labels, node["id"]))))


def _ranked(dom: Sequence[Node], likeness: Callable[[list[str]], Sequence[float]]) -> list[Node]:
    """The elements, best first. `likeness` scores their wordings from 0 to 1, and is added to their `_prior`."""
    nodes = [node for node in dom if _is_candidate(node)]
    if not nodes:
        return []
    likenesses = likeness([_wording(node) for node in nodes])
    scores = [each + _prior(node) for node, each in zip(nodes, likenesses, strict=True)]
    order = sorted(range(len(nodes)), key=scores.__getitem__, reverse=True)
    return [nodes[place] for place in order]


def _is_candidate(node: Node) -> bool:
    _, _, width, height = node["box"]
    return width * height > 0 and (bool(_wording(node)) or node["tag"] in CONTROL_TAGS)


def _prior(node: Node) -> float:
    """What an element earns, whatever was said, for being a control, part of a form, and in sight."""
    prior = 0.0
    if is_actionable(node) or node["tag"] in CONTROL_TAGS:
        prior += 0.5
    if node["tag"] in FORM_TAGS:
        prior += 0.2
    if node["visible"] and not node["covered"]:
        prior += 0.3
    return prior


def lexical(dom: Sequence[Node], utterances: Sequence[str]) -> list[Node]:
    """Shared words, weighed by their rarity on the page. The latest utterance counts double."""
    wanted: dict[str, int] = {}
    for said in utterances:
        weight = 2 if said is utterances[-1] else 1
        wanted |= dict.fromkeys(re.findall(r"\w+", fold(said)), weight)

    def likeness(texts: list[str]) -> list[float]:
        words = [set(re.findall(r"\w+", fold(text))) for text in texts]
        counts = Counter(word for own in words for word in own)
        sums = [
            sum(wanted.get(word, 0) * math.log(1 + len(texts) / counts[word]) for word in own)
            / math.sqrt(len(own) or 1)
            for own in words
        ]
        most = max(sums) or 1
        return [each / most for each in sums]

    return _ranked(dom, likeness)


def encoder() -> Ranker:
    """A small sentence encoder: `WOBREC_ENCODER` names another, on a hub or in a folder."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise missing_extra("sentence-transformers", "encoder") from None
    model = SentenceTransformer(os.environ.get("WOBREC_ENCODER", ENCODER))

    def rank(dom: Sequence[Node], utterances: Sequence[str]) -> list[Node]:
        def likeness(texts: list[str]) -> list[float]:
            vectors = model.encode([" ".join(reversed(utterances)), *texts], normalize_embeddings=True)
            return [max(0.0, float(each)) for each in vectors[1:] @ vectors[0]]

        return _ranked(dom, likeness)

    return rank
