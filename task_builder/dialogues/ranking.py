"""Ranking a page's elements by how likely the navigator is to use them next."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence

from recorder.browser.observe import Node
from recorder.browser.renderings import is_actionable
from storage.errors import missing_extra
from task_builder.text.spellings import fold

Ranker = Callable[[Sequence[Node], Sequence[str]], list[Node]]
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CONTROL_TAGS = ("a", "button", "input", "select", "textarea")


def _wording(node: Node) -> str:
    attributes = node.get("attributes", {})
    labels = (attributes.get(name, "") for name in ("placeholder", "name", "title", "alt"))
    return " ".join(dict.fromkeys(filter(None, (node["name"], node["text"][:200], *labels, node["id"]))))


def _ranked(dom: Sequence[Node], likeness: Callable[[list[str]], Sequence[float]]) -> list[Node]:
    """Likeness, from 0 to 1, is added to what any element earns for being a control, a field, and in sight."""
    nodes = [
        node for node in dom if node["box"][2] * node["box"][3] > 0 and (_wording(node) or node["tag"] in CONTROL_TAGS)
    ]

    def prior(node: Node) -> float:
        control, field = is_actionable(node) or node["tag"] in CONTROL_TAGS, node["tag"] in CONTROL_TAGS[1:]
        return 0.5 * control + 0.2 * field + 0.3 * (node["visible"] and not node["covered"])

    scores = likeness(list(map(_wording, nodes))) if nodes else []
    return [node for node, _ in sorted(zip(nodes, scores, strict=True), key=lambda pair: -pair[1] - prior(pair[0]))]


def lexical(dom: Sequence[Node], utterances: Sequence[str]) -> list[Node]:
    """Shared words, weighed by their rarity on the page. The latest utterance counts double."""
    wanted = {word: 1 + (said is utterances[-1]) for said in utterances for word in re.findall(r"\w+", fold(said))}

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
