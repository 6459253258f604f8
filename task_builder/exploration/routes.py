"""The routes that vary a demonstration: other ways to its effect, mistakes, their repairs, and probes of its fields."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import orjson

from recorder.browser.observe import Node
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.live.exploring.trips import only_logs_in
from replay_server.requests import roles
from replay_server.requests.fields import leaf
from replay_server.requests.risky_links import is_risky_link
from replay_server.requests.typed_values import another_value
from replay_server.requests.vocabulary import LEAVING
from storage.records.demonstration import Element, Step
from storage.records.passwords import is_password_input
from task_builder.exploration.route_moves import Move, OtherChoice, PressAlike, Probe, Search, TickRow
from task_builder.exploration.starts import Demonstrated
from task_builder.text.words import whole_words

NEIGHBOURS = 3  # wrong choices that are taken beside each right one
FIELD_LIMIT = 3  # empty fields of a form that are probed
BUTTON_LIMIT = 3
PROBES = 2
NUMBER = re.compile(r"[\d\s.,:/+-]+")


@dataclass(frozen=True)
class Route:
    """`name` says how it differs from the demonstration of `home`. It holds no typed text, which may be secret."""

    home: str
    name: str
    moves: Sequence[Move]

    def __str__(self) -> str:
        return f"visit {self.home}, {self.name}"


def lasting_writes(index: Index, demonstrated: Demonstrated) -> list[Entry]:
    """The requests that the user's steps caused and that may change the site, other than logging in or out."""
    writes = (each for each in Consent(index).writes_in(demonstrated.timeline) if each.step is not None)
    return [each for each in writes if not only_logs_in(each.call) and not roles.words(each.call) & LEAVING]


def routes_of(index: Index, demonstrated: Demonstrated) -> list[Route]:
    """Those that may solve the task come first, since a miss on one of them costs an agent its reward."""
    if not demonstrated.steps:
        return []
    variations = _Variations(index, demonstrated)
    found = [*variations.other_ways(), *variations.mistakes()] if variations.write else [*variations.wrong_choices()]
    return [Route(demonstrated.timeline.visit.id, name, moves) for name, moves in found]


Variation = tuple[str, list[Move]]


class _Variations:
    """Varies the steps up to the demonstration's last `write`, which its `_final` step sends from a form."""

    def __init__(self, index: Index, demonstrated: Demonstrated) -> None:
        self._index = index
        self._values = demonstrated.wanted.values
        writes = lasting_writes(index, demonstrated)
        self.write = next((each for each in reversed(writes) if each.deliberate), None)
        end = self.write.step if self.write and self.write.step is not None else len(demonstrated.steps) - 1
        # One click may send several writes.
        self._sent = [field for each in writes if each.step == end for field in each.call.fields.items()]
        self._moves = [Move(place, step) for place, step in enumerate(demonstrated.steps[: end + 1])]
        self._final = self._moves[-1]
        start = end
        while start > 1 and self._moves[start - 1].step.url == self._final.step.url:
            start -= 1
        self._form = self._moves[start:end]

    def other_ways(self) -> Iterator[Variation]:
        for move in self._typed():
            if move.step.typed not in self._values:
                yield from self._probes_of(move)
        yield from self._probes_of_empty_fields()
        yield from self._other_buttons()
        yield from self._through_a_search()
        yield from self._from_the_list()
        for move in (each for each in self._typed() if each.step.edit and each.step.edit.start):
            for name, gap in (("on a new line", "\n"), ("after a space", " ")):
                if gap == " " or (move.step.element and move.step.element.tag != "input"):
                    yield f"step {move.place} typed {name}", self._typing(move, gap + move.step.typed)
        yield from self._repairs()

    def mistakes(self) -> Iterator[Variation]:
        choices = list(self.wrong_choices())
        yield from choices[:1]
        again = replace(self._final, is_optional=True)
        if self._final.step.url == self._page_after_the_write():
            yield "the last button pressed three times", [*self._moves, again, again]
        for move in self._typed():
            if move.step.typed in self._values:
                yield from self._probes_of(move)
        yield from choices[1:]

    def wrong_choices(self) -> Iterator[Variation]:
        """A link's neighbours matter here only if a write follows. Otherwise the crawl has recorded them."""
        choosing = [each for each in self._moves if self._is_a_choice(each.step)]
        for distance in range(NEIGHBOURS):
            for move in choosing:
                if self.write or not move.step.element or move.step.element.role != "link":
                    other = OtherChoice(move.place, move.step, distance=distance)
                    yield f"wrong choice {distance + 1} at step {move.place}", self._with(move, other)

    def _is_a_choice(self, step: Step) -> bool:
        if step.element is None or step.kind not in ("click", "change"):
            return False
        is_from_a_list = step.element.tag == "select" or step.element.role in ("option", "radio")
        return is_from_a_list or bool(step.kind == "click" and (step.label or self._value_named_by(step)))

    def _value_named_by(self, step: Step) -> str:
        assert step.element
        said = step.element.name or step.element.text
        if step.element.role == "button":  # a row's button has the same label in each row
            said += f" {step.element.context}"
        return next((value for value in self._values if whole_words(value).search(said)), "")

    def _with(self, old: Move, *new: Move) -> list[Move]:
        return [*self._moves[: old.place], *new, *self._moves[old.place + 1 :]]

    def _typing(self, move: Move, text: str) -> list[Move]:
        return self._with(move, replace(move, step=replace(move.step.with_typed(text), pasted=True)))

    def _typed(self) -> list[Move]:
        """The typing whose text the write carried. The last at each field is what counts."""
        by_field = {}
        for move in self._form:
            step = move.step
            if step.kind != "text_input" or not step.element or is_password_input(step.element.attributes):
                continue
            following = self._moves[move.place + 1].step.element
            if following and following is not self._final.step.element and step.typed and step.typed in following.text:
                continue  # it was typed to get a suggestion
            if step.typed.strip() and any(step.typed.strip() in each for _, each in self._sent):
                by_field[step.element.path] = move
        return list(by_field.values())

    def _page_after_the_write(self) -> str:
        visit = self._index.recording.visit(self.write.exchange.visit if self.write else None)
        later = [*self._index.recording.steps[visit.id][self._final.place + 1 :], visit.last]
        return later[0].url.partition("#")[0] if later[0] else ""

    # Probes, which show whether a field is free.

    def _probes_of(self, move: Move) -> Iterator[Variation]:
        assert move.step.element
        attributes = move.step.element.attributes
        if _takes_prose(move.step.element.tag, attributes) and not NUMBER.fullmatch(move.step.typed):
            for number in range(PROBES):
                probe = Probe(move.place, move.step, number=number)
                yield f"probe {number + 1} of the field at step {move.place}", self._with(move, probe)

    def _probes_of_empty_fields(self) -> Iterator[Variation]:
        empty = {leaf(name) for name, value in self._sent if not value}
        fields = [
            node
            for node in self._controls_of_the_form()
            if "editable" in node["state"]
            and node.get("attributes", {}).get("name") in empty
            and _takes_prose(node["tag"], node.get("attributes", {}))
        ]
        for node in fields[:FIELD_LIMIT]:
            element = self._element_of(node)
            for number in range(PROBES):
                filling = Probe(self._final.place, Step("text_input", element=element), number=number)
                name = f'probe {number + 1} of the empty field "{element.attributes["name"]}"'
                yield name, self._with(self._final, filling, self._final)

    # Other ways to the same effect.

    def _other_buttons(self) -> Iterator[Variation]:
        """A form's other buttons may save too, or only preview, so its own is pressed afterwards if it is there."""
        own = self._final.step.element
        buttons = [self._element_of(node) for node in self._controls_of_the_form() if _submits(node)]
        others = [each for each in buttons if own and each.name != own.name]
        safe = [each for each in others if not is_risky_link(self._index.rules, "", each.name)]
        for button in safe[:BUTTON_LIMIT]:
            pressing = Move(self._final.place, Step("click", element=button))
            afterwards = replace(self._final, is_optional=True)
            yield f'the button "{button.name[:60]}"', self._with(self._final, pressing, afterwards)

    def _through_a_search(self) -> Iterator[Variation]:
        for move, value in self._links_to_records():
            if any(_is_search_box(node) for node in self._dom(move.step)):
                search = Search(move.place, Step("text_input", value=value, pasted=True))
                yield f"a search before step {move.place}", self._with(move, search, move)

    def _from_the_list(self) -> Iterator[Variation]:
        """A list with a checkbox in each row often has the record's own buttons too."""
        if self._typed() or self._final.step.kind != "click" or self._final.step.element is None:
            return
        for move, _ in self._links_to_records()[-1:]:
            if any(node["role"] == "checkbox" for node in self._dom(move.step)):
                ticking = [TickRow(move.place, move.step), PressAlike(self._final.place, self._final.step)]
                yield f"from the list at step {move.place}", [*self._moves[: move.place], *ticking]

    def _links_to_records(self) -> list[tuple[Move, str]]:
        """The clicks on links that name a slot's value, each with that value."""
        links = (each for each in self._moves[:-1] if each.step.element and each.step.element.role == "link")
        named = ((each, self._value_named_by(each.step)) for each in links if each.step.kind == "click")
        return [(move, value) for move, value in named if value]

    def _repairs(self) -> Iterator[Variation]:
        """Hand the form in with a slip, open it again, and hand it in as demonstrated."""
        reopening = Move(self._final.place, Step("load", value=self._final.step.url))
        for move in (each for each in self._typed() if each.step.typed in self._values and not each.step.edit):
            slipped = self._typing(move, _slip(move.step.typed))
            yield f"a slip at step {move.place}, repaired", [*slipped, reopening, *self._form, self._final]

    # The page as it was recorded.

    def _dom(self, step: Step) -> list[Node]:
        return list(orjson.loads(self._index.blob(step.dom))) if step.dom else []

    def _controls_of_the_form(self) -> list[Node]:
        """What is inside the <form> of the final step's element."""
        own, dom = self._final.step.element, self._dom(self._final.step)
        forms: dict[str, str] = {}  # the form around each node; a parent comes before its children
        for node in dom:
            forms[node["uid"]] = node["uid"] if node["tag"] == "form" else forms.get(node["parent"], "")
        pressed = (node for node in dom if own and (node["tag"], node["name"]) == (own.tag, own.name))
        form = next(filter(None, (forms[node["uid"]] for node in pressed)), None)
        return [node for node in dom if forms[node["uid"]] == form and "disabled" not in node["state"]]

    def _element_of(self, node: Node) -> Element:
        frames = self._final.step.element.frames if self._final.step.element else ()
        return Element(node["tag"], node["role"], node["name"], attributes=node.get("attributes", {}), frames=frames)


def _takes_prose(tag: str, attributes: dict[str, str]) -> bool:
    is_plain = tag != "input" or attributes.get("type", "text") == "text"
    return is_plain and attributes.get("role") != "combobox"


def _submits(node: Node) -> bool:
    kind = node.get("attributes", {}).get("type", "submit" if node["tag"] == "button" else "")
    return node["tag"] in ("button", "input") and kind == "submit" and bool(node["name"])


def _is_search_box(node: Node) -> bool:
    return node["role"] == "searchbox" or node.get("attributes", {}).get("name") == "q"


def _slip(text: str) -> str:
    """The commonest slip in typing swaps two characters."""
    swapped = text[:-2] + text[-2:][::-1]
    return swapped if swapped != text and text[-2:].isalnum() else another_value(text)
