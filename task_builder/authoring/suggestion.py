"""Proposing a template, slots and values from a demonstration.

The steps are read in order and divided into acts, each of which becomes a clause. `suggested_fields` and
`suggested_entries` say which slot a step gives, and `suggested_sentence` finds the words.
"""

import logging
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice, product
from pathlib import Path

from replay_server.index.index import Index
from storage.errors import WobrecError
from storage.files.full_disk import writing_to
from storage.files.spreadsheets import as_csv
from storage.records.demonstration import TYPING_STEPS, Element, Step
from storage.records.passwords import is_password_input
from task_builder.authoring import targets
from task_builder.authoring.binding import looks_like_date
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.forms import drafted_form
from task_builder.authoring.outline import Outline
from task_builder.authoring.page_language import language_of
from task_builder.authoring.slots import Language, Slot
from task_builder.authoring.suggested_entries import (
    Seen,
    chooses_list,
    listed_with,
    menu_choice,
    opened_record,
    record_of_control,
)
from task_builder.authoring.suggested_fields import FIELD_ROLES, VALUE_LIMIT, Suggested, field_slot
from task_builder.authoring.suggested_names import WORD, identifier, member_of
from task_builder.authoring.suggested_sentence import Act, Filled, Tick, is_empty_verb, sentence
from task_builder.examples import dom_before
from task_builder.text.templates import PIECE, Template, literal
from task_builder.text.words import fold, shows

__all__ = ["Suggested", "loads_its_target", "suggest", "value_rows", "write_values"]

log = logging.getLogger(__name__)


def suggest(index: Index, visit: str) -> tuple[str, list[Suggested]]:
    """A template such as 'Close the issue "{issue}".', and its slots. A login gives no slots.

    A value that `task add` could not follow into a request is written into the sentence, in place of a slot.
    """
    language = language_of(index, visit)
    reading = _Reading(index, visit, language)
    template, slots = sentence(reading.acts, reading.kinds, bool(reading.login)), reading.slots
    lost = _untraceable(_demonstrated(index, visit, template, slots))
    for slot in slots:
        if slot.name in lost:
            log.debug("The slot %s is in no request, so it is not suggested", slot.name)
            template = _rewritten(template, slot.name, literal(slot.value))
        elif slot.type != "date" and looks_like_date(slot.value, language.locales):
            template = _rewritten(template, slot.name, f"{{{slot.name}:{slot.type}}}")
    return template, [slot for slot in slots if slot.name not in lost]


def loads_its_target(index: Index, visit: str, template: str, slots: Sequence[Suggested]) -> bool:
    """Whether the demonstration typed an address to get there, so that `task add` needs --allow-url."""
    demonstrated = _demonstrated(index, visit, template, slots)
    return any(each.trigger == "url" for each in targets.choose(demonstrated.requests, demonstrated.slots))


def write_values(slots: Sequence[Suggested], path: Path) -> None:
    """Writes combinations of the values found to a new CSV file, which `task expand` can read."""
    if path.exists():
        raise WobrecError(f"{path} exists. Choose another name.")
    with writing_to(path):
        path.write_text(as_csv(value_rows(slots)), "utf-8-sig", newline="")


def value_rows(slots: Sequence[Suggested]) -> list[dict[str, str]]:
    """Combinations of the values found."""
    rows = islice(product(*(slot.values or (slot.value,) for slot in slots)), VALUE_LIMIT)
    return [{slot.name: value for slot, value in zip(slots, row, strict=True)} for row in rows]


class _Reading:
    """Divides a demonstration into `acts`. `kinds` are the nouns of the lists that it passed, such as "issue"."""

    def __init__(self, index: Index, visit: str, language: Language) -> None:
        self._index, self._visit, self._language = index, visit, language
        timeline, self._steps = index.timelines[visit], index.recording.steps[visit]
        ending = timeline.visit.last or Step("noop")
        self._seen = [Seen(step, Outline(dom_before(step, index.recording.blob))) for step in (*self._steps, ending)]
        caused = [entry for entry in timeline.entries if entry.deliberate and entry.step is not None]
        self._writing = {entry.step for entry in caused if entry.role == "write"}
        self._loading = {entry.step for entry in caused if entry.is_page}
        self._kind = ""  # what the last link called the entries of the page that it led to
        self.login = _login_steps(self._steps, self._writing | self._loading)
        self.kinds: set[str] = set()
        self.acts = [Act()]
        for place, step in enumerate(self._steps):
            if place in self.login:
                self.acts[-1].opener = ""  # it was the link to the login form
            else:
                self._read(place, step)
        self.acts = _joined(self.acts)

    @property
    def slots(self) -> list[Suggested]:
        found = (slot for act in self.acts for slot in (act.record, *(each.slot for each in act.fields)) if slot)
        return list({slot.name: slot for slot in found}.values())

    def _read(self, place: int, step: Step) -> None:
        if step.element and not self._read_value(place, step.element) and step.kind == "click":
            self._read_control(place, step.element)
        act = self.acts[-1]
        if place in self._writing:
            act.writes = True
        is_sent = bool(act.fields) and place in self._loading
        if (place in self._writing and step.kind not in TYPING_STEPS) or is_sent:
            self._rename_only_field(act)
            self.acts.append(Act())

    def _read_value(self, place: int, element: Element) -> bool:
        """Notes the record or the field's value that the step chose. Returns whether it did nothing else."""
        seen, is_click = self._seen[place], self._steps[place].kind == "click"
        slot = field_slot(self._index, self._visit, place, element, self._language.locales)
        if slot is None and is_click and place:
            slot = menu_choice(self._seen[place - 1], seen)
        if slot and slot.name == "action" and self.acts[-1].record:  # a command for the rows that were ticked
            self.acts[-1].opener = re.sub(r" selected \w+", "", slot.value)
            return True
        if slot:
            if not is_click and (record := record_of_control(seen, self._kind)):
                self._set_record(record)
                if chooses_list(seen, slot):
                    self.acts[-1].moves, slot = True, replace(slot, name="list")
            self._fill(place, slot)
            return True
        if not is_click:
            return False
        if record := opened_record(seen, self._seen[place + 1].page, self._kind):
            if len(record.values) == 1:  # a search may have left only this one of a list that was seen before
                listed = listed_with(record.value, (each.page for each in self._seen[:place]))
                record = replace(record, values=listed or record.values)
            self._set_record(record)
            self._kind = ""
            return True
        if record := record_of_control(seen, self._kind):
            self._set_record(record, is_control=True)
        return False

    def _read_control(self, place: int, element: Element) -> None:
        """Notes the words of a button, a link or a checkbox, which may say what is being done."""
        act, words = self.acts[-1], element.text or element.name
        if element.role == "checkbox":
            self._read_tick(place, words)
            return
        if element.role not in ("button", "link", "menuitem", "tab", "switch") or not WORD.search(words):
            return
        words = element.name if element.name.casefold() == words.casefold() else words  # not as a style writes them
        if element.role == "button" or place in self._writing:
            if act.button and not is_empty_verb(act.button):
                act.opener = act.button
            act.button = words
            return
        act.opener, act.button, self._kind = words, "", member_of(words)
        if self._kind:
            self.kinds.add(self._kind)

    def _read_tick(self, place: int, label: str) -> None:
        act, node = self.acts[-1], self._seen[place].node
        names_record = act.record is not None and shows(label, act.record.value)
        act.tick = Tick("" if names_record else label, was_ticked=node is not None and "checked" in node["state"])
        if place in self._writing and not act.fields:  # the links and buttons before it were only the way there
            act.opener, act.button = "", ""

    def _set_record(self, record: Suggested, is_control: bool = False) -> None:
        act = self.acts[-1]
        if act.record and act.record.value == record.value:
            return
        is_of_same_list = act.record is not None and act.record.values == record.values
        if act.fields or (is_of_same_list and is_control):  # as when several rows are ticked
            self.acts.append(act := Act())
        elif act.record and not is_of_same_list:
            act.within.append(act.record)
        act.record = None  # its name is free again
        act.record, act.opener, act.button, act.tick = self._named_apart(record), "", "", None
        self.kinds.add(record.name.replace("_", " "))

    def _fill(self, place: int, slot: Suggested) -> None:
        act, step = self.acts[-1], self._steps[place]
        if act.button and not act.fields:  # it opened the form
            act.opener = act.button
        act.button = ""
        # A field that was filled again has only its last value.
        act.fields = [each for each in act.fields if not _is_same_field(each.step, step)]
        if slot.type != "date" and not slot.values:
            # After a write, a list may show the value because it was made there.
            until = min((each for each in self._writing if each is not None and each >= place), default=len(self._seen))
            slot = replace(slot, values=listed_with(slot.value, (each.page for each in self._seen[: until + 1])))
        act.fields.append(Filled(self._named_apart(slot), step))

    def _rename_only_field(self, act: Act) -> None:
        """A lone field named "q" is a query, and "Leave a comment" a comment if that is the button that sends it."""
        if len(act.fields) != 1:
            return
        filled = act.fields.pop()
        name, button = filled.slot.name, identifier(act.button)
        if not act.writes and (name == "search" or (len(name) == 1 and name.isascii())):
            name = "query"
        elif button in name.split("_"):
            name = button
        act.fields.append(replace(filled, slot=self._named_apart(replace(filled.slot, name=name))))

    def _named_apart(self, slot: Suggested) -> Suggested:
        """Slots share a name only if they have one value."""
        taken = {each.name for each in self.slots if each.value != slot.value}
        names = (slot.name if number == 1 else f"{slot.name}_{number}" for number in count(1))
        return replace(slot, name=next(name for name in names if name not in taken))


def _is_same_field(earlier: Step, later: Step) -> bool:
    if earlier.element is None or later.element is None or later.edit or later.element.role not in FIELD_ROLES:
        return False
    return earlier.url == later.url and bool(later.element.path) and earlier.element.path == later.element.path


def _login_steps(steps: Sequence[Step], sending: Collection[int | None]) -> set[int]:
    """The steps on a page with a password input, up to the one that sends the password."""
    found: set[int] = set()
    for place, step in enumerate(steps):
        if step.element and is_password_input(step.element.attributes):
            last = next((each for each in range(place, len(steps)) if each in sending), len(steps) - 1)
            found |= {each for each in range(last + 1) if steps[each].url == step.url}
    return found


def _joined(acts: Sequence[Act]) -> list[Act]:
    """A confirmation belongs to the act before it, and so do fields that were saved one by one, with no button.

    A search for a record belongs to the act on that record.
    """
    joined: list[Act] = []
    for act in acts:
        last = joined[-1] if joined else None
        is_only_fields = act.writes and bool(act.fields) and not (act.record or act.button or act.opener)
        is_confirmation = is_empty_verb(act.button) and not (act.record or act.fields or act.opener)
        if last and is_confirmation:
            last.writes |= act.writes
        elif last and last.writes and last.fields and not last.button and is_only_fields:
            last.fields += act.fields
        elif last and _is_search_for(last, act.record):
            act.within = [*last.within, *filter(None, [last.record]), *act.within]
            joined[-1] = act
        elif act.record or act.fields or act.writes or not (last and last.writes):  # a look at the result is no act
            joined.append(act)
    return joined


def _is_search_for(act: Act, record: Suggested | None) -> bool:
    """Whether the act only typed the start of the record's name to find it. The record's slot then stands for both."""
    if record is None or act.writes or len(act.fields) != 1:
        return False
    only = act.fields[0]
    return only.step.kind in TYPING_STEPS and fold(record.value).startswith(fold(only.slot.value))


def _demonstrated(index: Index, visit: str, template: str, slots: Sequence[Suggested]) -> Demonstrated:
    language = language_of(index, visit)
    query = Template.parse(template).fill({each.name: each.value for each in slots})
    return Demonstrated(index, visit, query, [Slot(each.name, each.value, each.type, language) for each in slots])


def _untraceable(demonstrated: Demonstrated) -> set[str]:
    """The names of the slots for which `task add` would refuse: those in no step, or else those in no request."""
    unbound = {name for name, uses in demonstrated.bound.items() if not uses}
    with suppress(WobrecError):
        if not unbound:
            drafted_form(demonstrated, allow_url=True)
            return set()
    carried = {name for each in demonstrated.requests for name in each.slots}
    # Where nothing is sent at all, the slots can still serve a task with --answer.
    return unbound | (demonstrated.bound.keys() - carried if carried else set())


def _rewritten(template: str, name: str, text: str) -> str:
    return PIECE.sub(lambda piece: text if piece[1] == name else piece[0], template)
