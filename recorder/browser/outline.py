"""An observation's elements as a tree, with each element's text in its place among the children."""

from collections import defaultdict
from collections.abc import Sequence

from recorder.browser.observe import Node

PHRASE_LIMIT = 400  # characters; an inline element that holds more is a part of the page, and not of a sentence
FIELD_TAGS = ("input", "select", "textarea", "iframe", "frame")  # these interrupt a sentence


class Outline:
    """`dom` may be any selection of an observation's elements. One whose parent was left out becomes a root."""

    def __init__(self, dom: Sequence[Node]) -> None:
        self._by_uid = {node["uid"]: node for node in dom}
        self._children: dict[str, list[Node]] = defaultdict(list)
        for node in dom:
            self._children[node["parent"]].append(node)
        self.roots = [node for node in dom if node["parent"] not in self._by_uid]
        self._phrases: dict[str, str | None] = {}
        self._with_parts: set[str] = set()
        self._telling: set[str] = set()  # the elements that show something meaningful, in themselves or within
        for node in reversed(dom):  # so children come before their parents
            self._phrases[node["uid"]] = self._phrase_of(node)
            if _stands_alone(node) or node["uid"] in self._with_parts:
                self._with_parts.add(node["parent"])
            if node["uid"] in self._telling or (is_meaningful(node) and not node.get("hidden")):
                self._telling.update((node["uid"], node["parent"]))

    def phrase(self, node: Node) -> str | None:
        """All the text that shows in an element. None if there is too much for a sentence, or it holds a field."""
        return self._phrases.get(node["uid"])

    def has_parts(self, node: Node) -> bool:
        """Whether there is more within the element than plain text."""
        return node["uid"] in self._with_parts

    def pieces_and_children(self, node: Node) -> list[Node | str]:
        """The pieces of an element's own text and its children, in the order of the page."""
        if "flow" not in node:
            return [node["text"], *self._children[node["uid"]]]
        contents: list[Node | str] = []
        for piece, uid in node["flow"]:
            contents.append(piece)
            if uid in self._by_uid:
                contents.append(self._by_uid[uid])
        return contents

    def sentences_and_children(self, node: Node) -> list[Node | str]:
        """The same as a reader needs it. `Found <b>2</b> results` gives "Found 2 results", and then the `b`."""
        if node.get("hidden"):
            return list(self._children[node["uid"]])
        contents: list[Node | str] = []
        sentence = ""
        members: list[Node] = []  # the children that the sentence runs through
        has_own_words = False
        is_block_next = False

        def end_sentence() -> None:
            nonlocal sentence, members, has_own_words
            if has_own_words:
                contents.append(" ".join(sentence.split()))
            contents.extend(members)
            sentence, members, has_own_words = "", [], False

        for item in self.pieces_and_children(node):
            if isinstance(item, str):
                sentence += item
                has_own_words = has_own_words or bool(item.strip())
                is_block_next = item.endswith("\n") or "flow" not in node
            elif is_block_next or (phrase := self.phrase(item)) is None:
                end_sentence()
                contents.append(item)
            else:
                sentence += phrase
                members.append(item)
        end_sentence()
        return [each for each in contents if isinstance(each, str) or each["uid"] in self._telling]

    def _phrase_of(self, node: Node) -> str | None:
        if node["tag"] in FIELD_TAGS:
            return None
        texts = []
        for item in self.pieces_and_children(node):
            if isinstance(item, str):
                texts.append("" if node.get("hidden") else item)
            elif (phrase := self.phrase(item)) is not None:
                texts.append(phrase)
            else:
                return None
        joined = "".join(texts) if "flow" in node else " ".join(texts)  # a flow has its own spaces
        return " ".join(joined.split()) if len(joined) <= PHRASE_LIMIT else None


def is_meaningful(node: Node) -> bool:
    """Whether the element says or does something."""
    has_text = any(piece.strip() for piece, _ in node["flow"]) if "flow" in node else node["text"]
    return bool(node["role"] or has_text or node["name"] or node["state"])


def _stands_alone(node: Node) -> bool:
    """Whether an element is more than a wrapper of text, or an icon with no name."""
    has_role = node["role"] not in ("", "img", "none", "presentation")
    return bool(has_role or node["name"] or node["state"]) and not node.get("hidden")
