"""Deriving a task from an expansion's visit, once it is sure that the new values reached the site."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from replay_server.index.entries import Timeline
from replay_server.index.index import Index
from replay_server.requests import roles
from replay_server.requests.charsets import readable
from replay_server.requests.fields import Call, plain_value
from replay_server.requests.rules import covers
from storage.errors import WobrecError
from storage.records.demonstration import TYPING_STEPS, Step
from storage.records.tasks import Target, Task
from task_builder.authoring import targets
from task_builder.authoring.answer_elements import Found
from task_builder.authoring.binding import bind
from task_builder.authoring.candidates import Candidate, candidates, own_fields
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.drafts import answer_check, slots_of
from task_builder.authoring.forms import drafted_form
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.at import AtCheck
from task_builder.checks.base import check_of
from task_builder.checks.fields import texts_in
from task_builder.checks.form import FormCheck
from task_builder.checks.infeasible import InfeasibleCheck
from task_builder.checks.literal import LiteralCheck
from task_builder.checks.stated import page_part
from task_builder.checks.submissions import is_refusal
from task_builder.expansion.row_checks import as_sent_in_row, with_values
from task_builder.text.templates import Template
from task_builder.text.words import fold

WAIT_LIMIT_MS = 5000  # after a row's last step


class Unusable(WobrecError):
    """A row that yields no task."""


class Parent:
    """The task that is being expanded, and what its demonstration says that each run must look like."""

    def __init__(self, task: Task, index: Index) -> None:
        self._task = task
        self._slots = slots = slots_of(task, index)
        steps = index.recording.steps[task.visit]
        timeline = index.timelines[task.visit]
        found = candidates(index, timeline, slots, bind(slots, steps))
        stated = task.check.targets if isinstance(task.check, FormCheck) else ()
        if isinstance(task.check, FormCheck) and task.check.is_drafted:
            stated = ()  # a row is drafted afresh, so all that is asked of its requests is that they carry its values
        chosen = _sent_as(stated, found) or [
            each for each in targets.choose(found, slots) if each.slots or each.touched
        ]
        self._models = list(zip(chosen, stated or targets.as_targets(chosen, found, steps), strict=True))
        self._requests = found
        self.final_wait_ms = _final_wait_ms(timeline, steps)

    def variant(
        self, task_id: str, values: Mapping[str, str], index: Index, url: str, answers: Sequence[Found]
    ) -> Task:
        """The task for a row, whose visit is the only one in `index`. Raises `Unusable` if the visit does not fit."""
        visit = index.recording.visits[0].id
        task = replace(
            self._task,
            id=task_id,
            visit=visit,
            slots=dict(values),
            parent=self._task.parent or self._task.id,
            query=Template.parse(self._task.template).fill(values),
        )
        demonstrated = Demonstrated(index, visit, task.query, slots_of(task, index))
        slots, steps, found = demonstrated.slots, demonstrated.steps, demonstrated.requests
        chosen: list[Candidate] = []
        for model, target in self._models:
            sent = targets.counterpart(self._named_for(target, values), found, {each.number for each in chosen})
            if sent is None:
                raise Unusable(f"The page did not send {target.endpoint}.")
            self._confirm(model, sent, values)
            touched = [name for name in target.pairs if name not in chain(*model.slots.values())]
            chosen.append(replace(sent, slots=model.slots, touched=touched))
        check = page_part(check_of(self._task))
        if isinstance(check, AnswerCheck):
            if len(answers) > 1 and len(check.elements) == 1:
                raise Unusable(f"{len(answers)} elements stand where the answer stood.")
            return replace(task, check=answer_check(check, url, answers, slots, chosen, found, steps))
        if isinstance(check, FormCheck) and check.is_drafted:
            return replace(task, check=self._drafted_alike(check, demonstrated))
        if isinstance(check, LiteralCheck | InfeasibleCheck):
            return task
        carried = with_values(check, self._task.slots, values)
        if isinstance(carried, FormCheck) and carried.targets:
            made = targets.as_targets(chosen, found, steps)
            carried = carried.with_wanted_requests(as_sent_in_row(carried.targets, made, chosen))
        return replace(task, check=carried)

    def _named_for(self, target: Target, values: Mapping[str, str]) -> Target:
        """A site may file its records by name, so that a slot is a part of a field's name: `json.modes.Porch`."""
        renamed = {old: values[name] for name, old in self._task.slots.items()}
        pairs = {}
        for name, value in target.pairs.items():
            place, *parts = name.split(".")
            pairs[".".join([place, *(renamed.get(part, part) for part in parts)]) if place == "json" else name] = value
        return replace(target, pairs=pairs)

    def _drafted_alike(self, parent: FormCheck, row: Demonstrated) -> FormCheck:
        """A row's own draft. Its fields may be others than the demonstration's, as in a list that is saved whole."""
        try:
            check, _ = drafted_form(row, parent.allow_url)
        except WobrecError as error:
            raise Unusable(str(error)) from None
        if bool(check.targets) != bool(parent.targets) or _has_destination(check) != _has_destination(parent):
            raise Unusable("The row did not end as the demonstration did.")
        if parent.instead and not check.instead:
            raise Unusable("The site does not show the row's result, so it refused the values or had them already.")
        is_same_row = all(fold(slot.value) == fold(self._task.slots[slot.name]) for slot in row.slots)
        if not is_same_row and not check.targets and check.goal() == parent.goal():
            raise Unusable("The row ended on the demonstration's own page.")
        return check

    def objection_to(self, call: Call, values: Mapping[str, str]) -> str | None:
        """Why a write that is about to go out does not fit the row, if it does not.

        It is compared with the demonstration's requests of the same form, and passes if it can stand for any of them.
        """
        sent = {name: plain_value(value) for name, value in call.fields.items()}
        alike = [each for each in self._requests if _same_form(each.entry.call, call)]
        misfits = [self._misfit(model, sent, values) for model in alike]
        return misfits[0] if misfits and all(misfits) else None

    def _misfit(self, model: Candidate, sent: Mapping[str, str], values: Mapping[str, str]) -> str | None:
        before = own_fields(model.entry)
        for old in self._slots:
            new, fields = replace(old, value=values[old.name]), model.slots.get(old.name, [])
            if not fields or fold(new.value) == fold(old.value):
                continue
            # A list that is saved whole names every record, whichever was changed.
            unchanged = all(sent.get(field) == before.get(field) and not _is_in_a_list(field) for field in fields)
            was_typed = any(field in model.touched and old.shown_in(before[field]) for field in fields)
            texts = (text for each in sent.values() for text in texts_in(each))
            lost = was_typed and old.type == "text" and not any(fold(new.value) in fold(text) for text in texts)
            if unchanged or lost:
                instead = readable(sent.get(fields[0], ""), [old.value, new.value])
                return (
                    f'{old.name}="{new.value}" did not reach the site: it would have sent {fields[0]}="{instead[:80]}".'
                )
        return None

    def _confirm(self, model: Candidate, sent: Candidate, values: Mapping[str, str]) -> None:
        """Raises unless the request carried the row's values, and was answered as the demonstration's was."""
        before, after = own_fields(model.entry), own_fields(sent.entry)
        for name, fields in model.slots.items():
            changed = sent.slots.get(name) != fields or any(before.get(field) != after.get(field) for field in fields)
            same_value = values[name].casefold() == self._task.slots[name].casefold()
            if name not in sent.slots or not (changed or same_value):
                raise Unusable(
                    f'{name}="{values[name]}" did not reach the site: '
                    f'it sent {fields[0]}="{readable(after.get(fields[0], ""), self._task.slots.values())[:80]}".'
                )
        expected = model.entry.exchange.response
        got = sent.entry.exchange.response
        if expected and (got is None or is_refusal(got.status, expected.status, sent.entry.role == "write")):
            raise Unusable(
                f"The site answered {sent.entry.call.endpoint} with {got.status if got else 'nothing'}, not "
                f"{expected.status}."
            )


def _final_wait_ms(timeline: Timeline, steps: Sequence[Step]) -> float:
    """How long the demonstration's last step took to write, or to be answered after a debounce or by a stream."""
    last = steps[-1]
    caused = [each for each in timeline.entries if each.step == len(steps) - 1 and each.role in ("read", "write")]
    streamed = any(each.exchange.messages for each in caused)
    debounced = last.kind in TYPING_STEPS and any(not each.deliberate for each in caused)
    # A form may validate itself on a timer before it saves.
    writes = [each for each in caused if each.role == "write" and not each.in_background]
    awaited = caused if streamed or debounced else writes[:1]
    if not awaited:
        return 0
    end = max(each.exchange.messages[-1].at if each.exchange.messages else each.at for each in awaited)
    return min(WAIT_LIMIT_MS, 1000 * (end - last.at))


def _has_destination(check: FormCheck) -> bool:
    return any(isinstance(each, AtCheck) and each.url for each in check.also)


def _is_in_a_list(field: str) -> bool:
    return field.startswith("json") and "]." in field


def _same_form(model: Call, call: Call) -> bool:
    if (model.method, model.origin, model.operation) != (call.method, call.origin, call.operation):
        return False
    return model.fields.keys() == call.fields.keys() and roles.selectors(model) == roles.selectors(call)


def _sent_as(stated: Sequence[Target], found: Sequence[Candidate]) -> list[Candidate]:
    """The requests that a form check's targets were made from."""
    chosen: list[Candidate] = []
    for target in stated:
        fitting = (each for each in found if covers(target.endpoint, each.entry.call.endpoint) and each not in chosen)
        wanted = {
            name: value for name, value in (target.pairs | target.selectors).items() if name not in target.containing
        }
        made_from = (
            each
            for each in fitting
            if all(own_fields(each.entry).get(name, "") == value for name, value in wanted.items())
        )
        if (candidate := next(made_from, None)) is None:
            raise WobrecError("The site's rules have changed the task's target. Add the task again.")
        chosen.append(candidate)
    return chosen
