"""Deciding what each field of a target must hold, by one rule: demand what the query says, and nothing of the route."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from replay_server.requests import vocabulary
from replay_server.requests.charsets import spellings
from replay_server.requests.fields import leaf, parse, plain_value
from replay_server.requests.typed_values import ENTERING
from storage.errors import WobrecError
from storage.records.demonstration import TYPING_STEPS, Step
from storage.records.http import Request
from storage.records.passwords import is_password_input
from storage.records.tasks import Target
from task_builder.authoring.binding import looks_like_date
from task_builder.authoring.candidates import Candidate, is_control, own_fields
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.targets import is_search, words_of
from task_builder.checks.fields import EMPTY_VALUES, holds
from task_builder.examples import dom_before, target_of
from task_builder.text.words import fold, shows

SAME_DOCUMENT = 0.7  # the share of its fields that an earlier request or response must have, to be the same data
DOCUMENT_FIELDS = 4  # a body with fewer is an order, and not a state that is saved whole
FORMAT_WORDS = 2  # "4 March 2027" has two more than "2027-03-04"
SHORT_NUMBER = re.compile(r"-?\d{1,3}([.,]\d+)?")  # a query may give one in words, as "a pair"
POINTER_NAMES = re.compile(r"scroll|^(client|page|offset|mouse)?[xy]$|viewport|caret|cursor", re.IGNORECASE)
QUOTED = re.compile(r'["“«„「]([^"“”«»„「」]{2,})["”»“」]')


def with_field_rules(target: Target, candidate: Candidate, demonstrated: Demonstrated, is_last: bool) -> Target:
    """`target` demands the slots' fields and all that was touched. This frees some, and rules on the others."""
    response = candidate.entry.exchange.response
    target = replace(target, status=response.status if response else 0)
    if demonstrated.is_login(candidate.entry):
        return replace(target, replaces=True, free=target.others)
    ruled = _Fields(target, candidate, demonstrated).ruled()
    # An early page of a long form may be sent again after going back. "Add" before a checkout may not.
    is_early_page = not is_last and not words_of(candidate, demonstrated) & vocabulary.BUTTON_WRITING
    return replace(ruled, replaces=True) if is_early_page else ruled


class _Fields:
    """Sorts one target's fields into those that are demanded, left unchanged, hidden and free."""

    def __init__(self, target: Target, candidate: Candidate, demonstrated: Demonstrated) -> None:
        self._target = target
        self._candidate = candidate
        self._entry = entry = candidate.entry
        self._demonstrated = demonstrated
        self._values = own_fields(entry)
        self._page = demonstrated.page_of(entry)
        self._controls = demonstrated.controls_for(entry)
        until = (entry.step or 0) + 1
        self._step = demonstrated.steps[until - 1]
        self._steps = [each for each in demonstrated.steps[:until] if each.url == self._step.url]
        self._is_search = is_search(candidate, demonstrated)
        self._is_plain_search = entry.call.method == "GET" and not entry.event  # so it can be read again
        self._pairs = dict(target.pairs)
        self._containing: dict[str, tuple[str, ...]] = {}
        self._unchanged: dict[str, tuple[str, ...]] = {}
        self._hidden: dict[str, tuple[str, ...]] = {}
        self._free: list[str] = []

    def ruled(self) -> Target:
        record = () if self._is_search else self._record_fields()
        for name in [each for each in self._pairs if each not in record]:
            self._rule_on_touched(name)
        self._demand_changes(record)
        for name in self._entry.call.fields:
            is_settled = name in self._pairs or name in self._target.selectors or name in self._free
            if not is_settled and not name.startswith(("path.", "header.")) and not name.endswith("#count"):
                self._rule_on_untouched(name)
        outside_path = (name for name in self._entry.call.fields if not name.startswith("path."))
        return replace(
            self._target,
            pairs=self._pairs,
            others=tuple(name for name in outside_path if name not in self._pairs),
            containing=self._containing,
            numbers=self._typed_numbers(),
            unchanged=self._unchanged,
            hidden=self._hidden,
            free=tuple(self._free),
            record=record,
            replaces=self._replaces(),
            page=self._page.exchange.request.url if self._page else "",
        )

    def _typed_numbers(self) -> tuple[str, ...]:
        """The pairs that hold just a number which the agent has to type."""
        slots = (
            each for each in self._demonstrated.slots if each.type == "number" and each.name not in self._subject_slots
        )
        names = (name for slot in slots for name in self._candidate.slots.get(slot.name, ()))
        return tuple(name for name in dict.fromkeys(names) if name in self._pairs and name not in self._containing)

    def _replaces(self) -> bool:
        """Whether sending it again takes the place of the first time, as saving an edit does."""
        if self._is_search or self._entry.call.method in ("PUT", "PATCH") or self._candidate.trigger == "typing":
            return True
        if self._earlier_states:
            return True
        # A form that comes filled with a record's own text edits that record. A quantity of 1 is only a default.
        given = (self._controls.of(name) for name in self._values)
        texts = (text for control in given if control and control.kind == "text" for text in control.given)
        subjects = [self._demonstrated.slot(name) for name in self._subject_slots]
        return any(slot.shown_in(text) for text in texts for slot in subjects)

    @cached_property
    def _subject_slots(self) -> list[str]:
        return [name for name in self._candidate.slots if names_a_record(name, self._candidate, self._demonstrated)]

    def _record_fields(self) -> tuple[str, ...]:
        names = (name for slot in self._subject_slots for name in self._candidate.slots[slot])
        # A page's text may begin with its name, and still be no name for it.
        return tuple(dict.fromkeys(name for name in names if name in self._pairs and self._entering(name) is None))

    def _entering(self, name: str) -> Step | None:
        """The last step that put a value into a field."""
        value = self._values.get(name, "")
        latest_first = [each for each in reversed(self._steps) if each.kind in ENTERING]
        for step in latest_first:
            if step.element and is_control(name, step.element.attributes.get("name", "")):
                return step
        # A script may send the value under another name than its control's.
        for step in (each for each in latest_first if each.typed.strip()):
            if value in spellings(step.value) or (step.kind in TYPING_STEPS and holds(value, step.typed)):
                return step
        return None

    def _rule_on_touched(self, name: str) -> None:
        step, query = self._entering(name), self._demonstrated.query
        has_slot = any(name in names for names in self._candidate.slots.values())
        if step is None:
            if not has_slot and self._is_pointer_position(name):
                self._set_free(name)
        elif self._is_search or shows(query, step.typed) or self._is_slot(step):
            return
        elif step.kind in TYPING_STEPS:
            self._rule_on_text(name, step, has_slot)
        elif not has_slot and not self._demonstrated.mentions(f"{step.label} {_label_of(step)}"):
            self._rule_on_choice(name, step)

    def _is_slot(self, step: Step) -> bool:
        """Whether the step entered a slot's value and no more, perhaps only its start."""
        place = next(place for place, each in enumerate(self._demonstrated.steps) if each is step)
        for slot in self._demonstrated.slots:
            ways = {use.way for use in self._demonstrated.bound[slot.name] if use.step == place} - {"clicked"}
            if not ways:
                continue
            if slot.type != "text":  # a date or a number may be written in a few more words than its value
                return len(step.typed.split()) <= len(slot.value.split()) + FORMAT_WORDS
            if ways != {"typed"} or slot.equals(step.typed) or slot.equals(step.value):
                return True
        return False

    def _rule_on_text(self, name: str, step: Step, has_slot: bool) -> None:
        """For text that the query does not state in full."""
        assert step.element
        typed, demonstrated = step.typed.strip(), self._demonstrated
        if is_password_input(step.element.attributes) or SHORT_NUMBER.fullmatch(typed) or looks_like_date(typed):
            self._doubt(name, "keeps what was entered, which the query does not state")
            return
        stated = [slot.value for slot in demonstrated.slots if name in self._candidate.slots.get(slot.name, ())]
        stated = [value for value in stated if shows(typed, value)]
        if has_slot and not stated and any(slot.shown_in(typed) for slot in demonstrated.slots):
            self._doubt(name, "keeps the demonstration's words, since a slot is written another way in them")
            return
        parts = [*stated, *(text for text in QUOTED.findall(demonstrated.query) if shows(typed, text))]
        if step.edit:
            parts += [step.value[: step.edit.start].strip(), step.value[step.edit.end :].strip()]
        parts = list(dict.fromkeys(part for part in parts if part and holds(self._values[name], part)))
        if parts or not self._carries_a_typed_slot or demonstrated.mentions(_label_of(step)):
            self._containing[name] = tuple(parts)
            self._doubt(name, "may be in any words, and what they mean is not checked")
        else:
            self._set_free(name)

    def _rule_on_choice(self, name: str, step: Step) -> None:
        """A new record's form may insist on a choice that the query leaves open."""
        before = target_of(step, dom_before(step, self._demonstrated.index.blob))
        control = self._controls.of(name)
        was_empty = not any(control.given) if control else before is not None and not before["value"]
        if was_empty and self._carries_a_typed_slot:
            self._set_free(name)
            self._doubt(name, "is free, since the query does not mention what was chosen")
        else:
            self._doubt(name, "keeps what was chosen, which the query does not mention")

    @property
    def _carries_a_typed_slot(self) -> bool:
        uses = (use for name in self._candidate.slots for use in self._demonstrated.bound[name])
        return any(use.way == "typed" and self._demonstrated.steps[use.step] in self._steps for use in uses)

    def _set_free(self, name: str) -> None:
        self._pairs.pop(name, None)
        self._free.append(name)

    def _doubt(self, name: str, guess: str) -> None:
        self._demonstrated.doubts.append(f"{name} {guess}.")

    def _is_pointer_position(self, name: str) -> bool:
        is_number = re.fullmatch(r"-?[\d.]*", self._values.get(name, "")) is not None
        return is_number and POINTER_NAMES.search(leaf(name).replace("\\", "")) is not None

    def _rule_on_untouched(self, name: str) -> None:
        raw, control = self._entry.call.fields[name], self._controls.of(name)
        is_secret = self._demonstrated.index.passwords.is_named(name)
        if self._is_plain_search and not raw and control and control.kind in ("text", "choice"):
            self._hidden[name] = ("",)  # it may be one more filter, which the results will show
            return
        if name not in self._values or raw in EMPTY_VALUES or is_secret or self._is_pointer_position(name):
            self._free.append(name)
            return
        value = self._values[name]
        earlier = [state[name] for state in self._earlier_states if name in state]
        allowed = tuple(dict.fromkeys([value, *earlier]))
        if control is None:
            is_shown = fold(value) in self._shown_values or (bool(earlier) and "[" in name)
        else:
            is_shown = control.kind not in ("hidden", "button")
        (self._unchanged if is_shown else self._hidden)[name] = allowed

    @cached_property
    def _shown_values(self) -> set[str]:
        """Those of the page's controls, which in an application may have no names."""
        dom = dom_before(self._step, self._demonstrated.index.blob)
        controls = (node for node in dom if node["tag"] in ("input", "textarea", "select") and node["role"] != "button")
        return {fold(node["value"]) for node in controls} - {""}

    def _demand_changes(self, record: Sequence[str]) -> None:
        """Where a request saves a whole state, what counts is how that differs from the state before."""
        if not self._earlier_states:
            return
        before = self._earlier_states[-1]
        changed = [name for name, value in self._body.items() if before.get(name, "") != value]
        changed = [name for name in changed if name not in self._free and not self._is_pointer_position(name)]
        mentioned = [name for name in changed if self._demonstrated.mentions(leaf(name))]
        items = {name.rpartition("].")[0] for name in record if "]." in name}
        in_lists = [name for name in changed if "]." in name]
        if items and in_lists and not any(name.startswith(f"{item}]") for name in in_lists for item in items):
            raise WobrecError(
                "The demonstration changed another record than the one that the query names. Record it again."
            )
        has_entered = any(self._entering(name) for name in self._pairs)
        for name in mentioned or ([] if has_entered else changed):
            self._pairs.setdefault(name, self._values[name])

    @cached_property
    def _body(self) -> dict[str, str]:
        return {name: value for name, value in self._values.items() if name.startswith("json")}

    @cached_property
    def _earlier_states(self) -> list[Mapping[str, str]]:
        """The same data as the site first gave it, and as the page then saved it, in order."""
        if len(self._body) < DOCUMENT_FIELDS or not self._entry.event:
            return []
        states: list[Mapping[str, str]] = []
        for entry in (each for each in self._demonstrated.timeline.entries if each.at < self._entry.at):
            if entry.call.endpoint == self._entry.call.endpoint:
                states.append(own_fields(entry))
            elif entry.role == "read" and entry.call.origin == self._entry.call.origin:
                states += _documents_in(self._demonstrated.index.body(entry.exchange))
        return [each for each in states if self._is_same_document(each)]

    def _is_same_document(self, state: Mapping[str, str]) -> bool:
        equal = sum(state.get(name) == value for name, value in self._body.items())
        return equal >= SAME_DOCUMENT * len(self._body)


def names_a_record(slot: str, candidate: Candidate, demonstrated: Demonstrated) -> bool:
    """Whether the slot says which record a request is about, and is no value that was entered for it."""
    steps = demonstrated.steps
    here = steps[candidate.entry.step or 0].url
    uses = demonstrated.bound[slot]
    is_entered = any(use.way not in ("clicked", "url") and steps[use.step].url == here for use in uses)
    elements = (steps[use.step].element for use in uses)
    is_ticked = any(each and (each.role in ("radio", "option") or each.tag == "label") for each in elements)
    return bool(uses) and not is_entered and not is_ticked


def _label_of(step: Step) -> str:
    return f"{step.element.name} {step.element.attributes.get('name', '')}" if step.element else ""


def _documents_in(body: bytes) -> list[dict[str, str]]:
    """A response's JSON as a request's fields: the whole, and each value in it, since a site may wrap its data."""
    try:
        data = json.loads(body) if body.lstrip()[:1] in (b"{", b"[") else None
    except (ValueError, RecursionError):
        return []
    inner = list(data.values()) if isinstance(data, dict) else []
    documents = (each for each in (data, *inner) if isinstance(each, dict | list))
    calls = (parse(Request("PUT", "http://site.invalid/", body=json.dumps(each).encode())) for each in documents)
    return [{name: plain_value(value) for name, value in call.fields.items()} for call in calls]
