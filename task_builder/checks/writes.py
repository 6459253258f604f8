"""Accounting for an episode's requests: which are a form's targets, which overwrote a field, and which are extra."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from replay_server.facts import facts_of
from replay_server.requests import roles
from replay_server.requests.fields import plain_value
from storage.records.tasks import Target
from task_builder.checks.controls import Control, Controls
from task_builder.checks.fields import EMPTY_VALUES, fits_address, is_other_record, is_same, value_of, wrong_names
from task_builder.checks.narrowing import filled_blanks, hides_results
from task_builder.checks.shown import showing_of
from task_builder.checks.submissions import Credit, aims_at, was_refused
from task_builder.checks.view import EpisodeView, Served, Submission
from task_builder.text.words import shows

CODE = re.compile(r"[a-z_-]+")

# What a field that the query does not mention may have done to the record.
Harm = Literal["none", "possible", "certain"]


@dataclass(frozen=True)
class Difference:
    """A field that the query does not mention, and that was not sent as it stood.

    It `is_certain` to be wrong if the agent overwrote it. A hidden field or a button may only show another route.
    """

    submission: Submission
    name: str
    is_certain: bool


class Account:
    """Sorts the writes in `view` by what they have to do with the `targets`."""

    def __init__(self, targets: Sequence[Target], credit: Credit, view: EpisodeView):
        self._targets = targets
        self._credit = credit
        self._view = view
        self.writes = [
            write
            for write in view.writes
            if not any(aims_at(write, each, allow_url=True) and was_refused(write, each) for each in targets)
        ]

    @cached_property
    def differences(self) -> list[Difference]:
        """In the last request that filled each target's form for its own record."""
        taken = {id(target): submission for target, submission in self._credit.taken}
        found: list[Difference] = []
        for target in (each for each in self._targets if each.status):
            is_repeated = sum(other.endpoint == target.endpoint for other in self._targets) > 1
            on_record = self._on_record(target)
            submission = on_record[-1] if on_record and not is_repeated else taken.get(id(target))
            if submission:
                found += _differences(target, submission, self._view)
        return found

    @cached_property
    def extra(self) -> list[Submission]:
        """The writes that are not the targets' as the demonstration sent them, and that no later one replaced."""
        explained = [submission for target, submission in self._credit.taken if not wrong_names(target, submission)]
        explained = [each for each in explained if not any(each is other.submission for other in self.differences)]
        for target in (each for each in self._targets if each.replaces):
            aimed = [each for each in self._on_record(target) if aims_at(each, target, allow_url=True)]
            explained += [each for each in aimed[:-1] if _is_replaced_by(each, aimed[-1])]
        return [write for write in self.writes if not any(write is each for each in explained)]

    @property
    def kept_texts(self) -> list[str]:
        """What the writes carried that did the task. Where none is a target, that is the last one."""
        right = [submission for target, submission in self._credit.taken if not wrong_names(target, submission)]
        texts = [text for each in right for text in _texts_of(each)]
        if not self._credit.is_full:
            on_record = [write for target in self._targets for write in self._doing(target)[-1:]]
            last = on_record or [each for each in self.writes if self._is_related(each)][-1:]
            # A task that enters nothing is done with codes, such as "closed". A new name is another change.
            enters_values = bool(self._targets[-1].pairs.keys() - set(self._targets[-1].record))
            texts += [text for each in last for text in _texts_of(each) if enters_values or CODE.fullmatch(text)]
        return texts

    @property
    def made_pages(self) -> list[str]:
        """The new addresses that the agent was led to by sending the task's form for a new record."""
        creating = [each for each in self._targets if not each.replaces and not each.record]
        pages = [each for each in self._view.served if each.is_page]
        made = []
        for write in self.writes:
            result = next((page for page in pages if page.place >= write.place), None)
            if result is None or not any(fits_address(target, write) for target in creating):
                continue
            if not any(page.url == result.url for page in pages if page.place < write.place):
                made.append(result.url)
        return made

    @property
    def on_other_record(self) -> Submission | None:
        """The task's own action on another record, if no write follows that may have undone it."""
        for write in self.extra:
            aimed = (each for each in self._targets if fits_address(each, write) and is_other_record(each, write.call))
            if any(not self._has_new_id_of_own_record(each, write) for each in aimed):
                return None if any(each.place > write.place for each in self.extra) else write
        return None

    def _has_new_id_of_own_record(self, target: Target, write: Submission) -> bool:
        """Some sites renumber a record when it is renamed, and answer with the new id. A correction then has that."""
        sent = {name: plain_value(write.call.fields[name]) for name in target.record if name in write.call.fields}
        changed = [name for name, value in sent.items() if value != target.pairs.get(name)]
        earlier = [each.request for each in self._on_record(target) if each.place < write.place]
        answers = (each for each in self._view.served if any(each.request is request for request in earlier))
        return any(
            all(sent[name] in ids and target.pairs.get(name) not in ids for name in changed)
            for ids in map(_ids_in, answers)
        )

    @property
    def replaced_wrongly(self) -> bool:
        """Whether the last write put a wrong value in place of whatever was there."""
        for target, submission in self._credit.taken:
            is_last = bool(self.writes) and submission is self.writes[-1]
            is_own = target is self._targets[-1] and target.replaces and not is_other_record(target, submission.call)
            sent_wrong = [name for name in wrong_names(target, submission) if name in submission.call.fields]
            if is_last and is_own and sent_wrong:
                return True
        return False

    @property
    def stands_wrong(self) -> bool:
        """Whether the only write for the task had a wrong value that the site cannot have put right.

        It may tidy what was typed, such as a postcode. It does not change a choice, or move a text to another field.
        """
        related = [each for each in self.writes if self._is_related(each)]
        for target, submission in self._credit.taken:
            if len(related) != 1 or related[0] is not submission:
                continue
            controls = _controls_of(self._view.page_before(submission))
            values = submission.call.fields.keys() - roles.selectors(submission.call).keys()
            for name in values.intersection(wrong_names(target, submission)):
                control, value = controls.of(name), value_of(submission, name)
                is_misplaced = bool(value) and value in target.pairs.values()
                if control and (control.kind == "choice" or (control.kind == "text" and is_misplaced)):
                    return True
        return False

    @property
    def missing_from_summary(self) -> str | None:
        """A text that the confirmed page lacked after other writes, as an order's total is with one more item.

        Confirming uses up what those writes changed, so reading the basket afterwards could not show them.
        """
        for target, submission in self._credit.taken:
            page = self._view.page_before(submission)
            if not target.summary or page is None or not any(each.place < submission.place for each in self.extra):
                continue
            if self._view.fields_of(page.url) == self._view.fields_of(target.page):
                shown = "\n".join(each.text for each in showing_of(page.headers, page.body(), ()).texts)
                return next((text for text in target.summary if not shows(shown, text)), None)
        return None

    @property
    def may_undo(self) -> Submission | None:
        """An extra write that repeats a target, or that comes after one and is about the same thing."""
        first = min((each.place for _, each in self._credit.taken if each.change == "write"), default=None)
        if first is None:
            return None
        for write in self.extra:
            repeats = any(aims_at(write, target, allow_url=True) for target in self._targets)
            if repeats or (write.place > first and self._is_related(write)):
                return write
        return None

    def _is_related(self, write: Submission) -> bool:
        sent = set(map(plain_value, write.call.fields.values()))
        section = f"{write.call.origin}/{write.call.path[0]}/"
        return any(
            sent.intersection(filter(None, target.pairs.values())) or section in f"{target.endpoint}/"
            for target in self._targets
        )

    def _doing(self, target: Target) -> list[Submission]:
        """The writes that may have done a target's work. A wrong record beside the right one is another change."""
        writes = self._on_record(target)
        right = [write for write in writes if not wrong_names(target, write)]
        return right if right and not target.replaces else writes

    def _on_record(self, target: Target) -> list[Submission]:
        """The writes that fill the target's form for its own record, with whichever button."""
        return [
            write
            for write in self.writes
            if fits_address(target, write)
            and not is_other_record(target, write.call)
            and all(name in write.call.fields for name in target.pairs if name not in target.record)
            and (aims_at(write, target, allow_url=True) or target.pairs.keys() - set(target.record))
        ]


def _controls_of(page: Served | None) -> Controls:
    return Controls(page.headers, page.body()) if page else Controls()


def _texts_of(submission: Submission) -> list[str]:
    return [" ".join(plain_value(value).split()) for value in submission.call.fields.values()]


def _ids_in(answer: Served) -> set[str]:
    """Those of the one record that an answer describes, without those in lists, which may be other records'."""
    found = facts_of(answer.headers, answer.body())
    return {fact.text for fact in found if fact.place.lower().endswith("id") and "[]" not in fact.place}


def _is_replaced_by(earlier: Submission, later: Submission) -> bool:
    """A PATCH leaves standing whatever it does not name."""
    return earlier.call.method != "PATCH" or earlier.call.fields.keys() <= later.call.fields.keys()


def _differences(target: Target, submission: Submission, view: EpisodeView) -> Iterator[Difference]:
    form = _Form(target, submission, view)
    fields = submission.call.fields
    is_write = submission.change == "write"
    blanks = filled_blanks(target, submission)
    if blanks and (hides := hides_results(submission, blanks, view)) is not False:
        yield Difference(submission, blanks[0], is_certain=bool(hides))
    if kept := form.blank_that_was_saved():
        yield Difference(submission, kept, is_certain=True)
    for name in dict.fromkeys([*target.unchanged, *target.hidden, *fields]):
        is_settled = name in target.pairs or name in target.free or name in target.selectors or name in target.patterns
        if is_settled or name in blanks or name.startswith(("path.", "header.")) or name.endswith("#count"):
            continue
        harm = form.harm_of_value(name, is_write) if name in fields else form.harm_of_absence(name, is_write)
        if harm != "none":
            # A search leaves no state that could show it to have been harmless.
            yield Difference(submission, name, is_certain=harm == "certain" or not is_write)


class _Form:
    """Judges the fields of one request that the query does not mention."""

    def __init__(self, target: Target, submission: Submission, view: EpisodeView) -> None:
        self._target = target
        self._fields = submission.call.fields
        self._page = view.page_before(submission)
        self._view = view

    @cached_property
    def _latest(self) -> Controls:
        return _controls_of(self._page)

    @cached_property
    def _first(self) -> Controls:
        """The form as it was before the agent could have saved anything in it."""
        if self._page is None or self._page.request.method != "GET":
            return Controls()
        first = next(each for each in self._view.served if each.url == self._page.url and each.is_page)
        return _controls_of(first)

    def blank_that_was_saved(self) -> str | None:
        """An empty field of an existing record that the agent filled, and in which the site now keeps that text.

        A note on the change is not among these, since its field is empty again afterwards.
        """
        if not self._target.replaces or not self._target.record or self._page is None:
            return None
        typed = (name for name in self._target.free if self._fields.get(name, "").strip())
        blanks = [name for name in typed if self._first.of(name) == Control("text", {""})]
        if not blanks or not self._page.can_be_read_again():
            return None
        saved = _controls_of(self._view.witness(self._page.url, 0))
        return next((name for name in blanks if (control := saved.of(name)) and any(control.given)), None)

    def harm_of_absence(self, name: str, is_write: bool) -> Harm:
        control = self._latest.of(name)
        if control and control.kind == "box" and name in self._target.unchanged:
            return "certain"  # the agent cleared the box
        # A search by a link leaves its defaults out.
        return "possible" if is_write else "none"

    def harm_of_value(self, name: str, is_write: bool) -> Harm:
        target, raw = self._target, self._fields[name]
        value = plain_value(raw)
        if name in target.unchanged:
            allowed = list(target.unchanged[name])
            if (control := self._first.of(name)) and self._is_same_page:
                allowed += control.given
            return "none" if any(is_same(value, each) for each in allowed) else "certain"
        if name in target.hidden:
            control = self._latest.of(name)
            is_sites_own = control is not None and control.given == {value} and self._is_same_page
            is_demonstrated = any(is_same(value, each) for each in target.hidden[name])
            return "none" if is_sites_own or is_demonstrated else "possible"
        if raw in EMPTY_VALUES or name in target.others:
            return "none"
        return self._harm_of_new_field(name, is_write)

    def _harm_of_new_field(self, name: str, is_write: bool) -> Harm:
        """For a field that the demonstration did not send at all."""
        control, raw = self._latest.of(name), self._fields[name]
        if control and control.kind == "box":
            # In a new record's form, a box is one more optional field.
            return "possible" if self._target.replaces and plain_value(raw) not in control.given else "none"
        if control and control.kind == "button" and is_write:
            return "possible"
        # A request that sends only what has changed says, with one more field, that something else has.
        if name.startswith("json") and is_write and self._target.replaces and raw != "=false":
            return "certain" if self._is_another_records(name) else "possible"
        return "possible" if raw == "=true" else "none"

    def _is_another_records(self, name: str) -> bool:
        """Whether a field is in another item of the list that the target's own fields are in."""
        own = [each.rpartition("].")[0] for each in self._target.pairs if "]." in each]
        lists = tuple(f"{item.rpartition('[')[0]}[" for item in own)
        return name.startswith(lists) and not name.startswith(tuple(f"{item}]" for item in own))

    @property
    def _is_same_page(self) -> bool:
        """Another page may have filled the form for another record, or from the agent's own last search."""
        if self._page is None or not self._target.page:
            return False
        return self._view.fields_of(self._page.url) == self._view.fields_of(self._target.page)
