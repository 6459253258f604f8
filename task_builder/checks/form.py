"""The form check: the task's requests were sent, or the site shows that it was done in another way."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from replay_server.requests.typed_values import another_value
from storage.errors import WobrecError
from storage.records.tasks import StoredCheck, Target
from task_builder.checks.at import AtCheck
from task_builder.checks.base import Check, Score, Solution, WrongAttempt, as_checks, explain, indented, quoted
from task_builder.checks.fields import fits, value_of, wanted_count
from task_builder.checks.form_explanation import Comparison, compare, describe_target, explain_all
from task_builder.checks.joined import all_of
from task_builder.checks.submissions import Credit, aims_at, credit_for
from task_builder.checks.view import EpisodeView, Submission
from task_builder.checks.writes import Account


@dataclass(frozen=True)
class FormCheck(Check):
    """The `targets` are sent, or `instead` all those conditions hold; and each condition in `also` holds.

    With `allow_url`, loading a target's address counts as sending it. `incidental` are writes that the page sends by
    itself, which never count. One that `is_drafted` is as `task add` made it, so expansion can make a row's alike.
    """

    targets: tuple[Target, ...]
    allow_url: bool = False
    kind: Literal["form"] = "form"
    instead: tuple[StoredCheck, ...] = ()
    also: tuple[StoredCheck, ...] = ()
    incidental: tuple[Target, ...] = ()
    is_drafted: bool = False

    def judge(self, view: EpisodeView) -> Score:
        view = replace(view, sent=[each for each in view.sent if not self._is_incidental(each)])
        credit = credit_for(self.targets, view.sent, self.allow_url, view.left_recording)
        # A check that only names requests has always asked no more than that the last ones be right.
        accounted = replace(view, sent=()) if self.names_requests_only and not self.instead else view
        account = Account(self.targets, credit, accounted)
        sent = self._sent(view, credit, account)
        if not sent.success:
            return replace(sent, done=self._has_ended(view, credit))
        logins = [each for each in view.sent if each.change == "session"]
        unexplained = [*logins, *account.extra]
        rest = replace(view, sent=unexplained, kept_texts=account.kept_texts, made_pages=account.made_pages)
        rest = replace(rest, should_end_as_demonstrated=self._changes_site)
        others = [part.judge(rest) for part in as_checks(self.also)]
        return all_of([sent, *others] if self.targets else others)

    def _is_incidental(self, submission: Submission) -> bool:
        return submission.change == "write" and any(
            aims_at(submission, each, allow_url=True) for each in self.incidental
        )

    def _has_ended(self, view: EpisodeView, credit: Credit) -> bool:
        """A wrong submission ends the episode only if the agent certainly made it."""
        if not credit.is_final or credit.is_full or view.left_recording:
            return credit.is_final
        return credit_for(self.targets, [each for each in view.sent if each.certain], self.allow_url).is_final

    def _sent(self, view: EpisodeView, credit: Credit, account: Account) -> Score:
        """Whether the task itself was done, whatever else was."""
        comparisons = [compare(target, view.sent, self.allow_url) for target in self.targets]
        explanation = explain_all(comparisons, credit.is_full)
        # After one unrecorded write the agent cannot go on. If it tried to, it may have been putting things right.
        tried_again = view.left_recording and sum(each.status is None for each in account.writes) > 1
        if fault := self._certain_fault(credit, account):
            return Score(self._share(credit, account), explanation=fault, undecided=tried_again)
        is_plain = credit.is_full and not account.differences
        is_wrong_user = any(each.wrong and each.sent and each.sent.change == "session" for each in comparisons)
        may_be_done = account.writes and not (account.replaced_wrongly or account.stands_wrong or is_wrong_user)
        if self.instead and may_be_done and (account.extra or not is_plain):
            state = all_of([part.judge(view) for part in as_checks(self.instead)])
            if state.success or credit.is_full:
                return state
            explanation = f"{explanation} {state.explanation}"
            view = replace(view, has_missed=view.has_missed or state.undecided)
        elif is_plain and (later := account.may_undo):
            doubt = explain("no more than that", later.call.endpoint, "it repeats the task or may have undone it")
            return Score(explanation=f"{explanation} {doubt}", undecided=view.left_recording)
        elif is_plain:
            return Score(1.0, True, True, explanation=explanation)
        elif credit.is_full:
            explanation = _changed(account.differences[0].submission, account.differences[0].name)
            if account.differences[0].submission.change == "none":  # a search whose results the recording lacks
                return Score(explanation=explanation, undecided=True)
        undecided = tried_again or _may_have_been_right(view, comparisons)
        return Score(self._share(credit, account), explanation=explanation, undecided=undecided)

    def _certain_fault(self, credit: Credit, account: Account) -> str:
        """What is wrong whatever the site now shows, or ""."""
        overwritten = [each for each in account.differences if each.is_certain]
        if overwritten and (credit.is_full or self.instead):
            return _changed(overwritten[0].submission, overwritten[0].name)
        if (write := account.on_other_record) and (credit.is_full or len(account.writes) > 1):
            return explain("no other record to be changed", write.call.endpoint, "it does the same to another record")
        if text := account.missing_from_summary:
            return explain("the same to be confirmed", "something else", f"its summary did not show {quoted(text)}")
        return ""

    def _share(self, credit: Credit, account: Account) -> float:
        """A search that is partly right earns a part. A wrong change to the site earns nothing."""
        if self._changes_site or self.instead or any(isinstance(part, AtCheck) and part.url for part in self.also):
            return 0.0
        wanted = sum(wanted_count(target) or 1 for target in self.targets)
        return credit.share * wanted / (wanted + len(account.differences))

    @property
    def _changes_site(self) -> bool:
        return any(target.status and not _is_search(target) for target in self.targets)

    def describe(self) -> list[str]:
        lines = [line for target in self.targets for line in describe_target(target)]
        if self.instead:
            lines.append("If the agent goes another way, or corrects itself, the site's state decides:")
            lines += indented([line for part in as_checks(self.instead) for line in part.describe()])
        return lines + [line for part in as_checks(self.also) for line in part.describe()]

    def goal(self) -> object:
        reached = [part.goal() for part in as_checks(self.also) if part.kind == "at"]
        return (super().goal(), reached) if reached else super().goal()

    def wrong_attempts(self, solution: Solution) -> Iterator[WrongAttempt]:
        if not self.targets:
            yield from (attempt for part in self.parts for attempt in part.wrong_attempts(solution))
            return
        for place in solution.typing:
            steps = list(solution.steps)
            steps[place] = steps[place].with_typed(another_value(steps[place].typed))
            yield WrongAttempt(f'typing "{steps[place].typed}"', steps)
        method = self.targets[-1].endpoint.split()[0]
        submitting = solution.first_sent.get(method, 1)
        yield WrongAttempt("stopping short of the submission", solution.steps[:submitting])

    def validate(self) -> None:
        if not self.targets and not self.also:
            raise WobrecError('A form with no "targets" and no "also" demands nothing. Give it one or the other.')
        for target in (*self.targets, *self.incidental):
            if not re.fullmatch(r"(\*|[A-Z]+) (https?://[^/ ]+)?/\S*", target.endpoint):
                raise WobrecError(f'"{target.endpoint}" is no endpoint. Write one such as "POST /basket/add".')
            for name in target.containing.keys() - target.pairs.keys():
                raise WobrecError(f'{name} is under "containing" and not under "pairs". Put it under both.')
            for pattern in target.patterns.values():
                fits(pattern, "")

    @property
    def names_requests_only(self) -> bool:
        """Whether it was made with `--request` or `--field`, or by version 0.1.0, and so rules on nothing else."""
        return not self.also and not any(target.status for target in self.targets)

    @property
    def parts(self) -> tuple[Check, ...]:
        return as_checks((*self.instead, *self.also))

    @property
    def wanted_requests(self) -> tuple[Target, ...]:
        return self.targets


def _is_search(target: Target) -> bool:
    return target.replaces and not target.record and target.endpoint.startswith(("GET", "POST"))


def _changed(submission: Submission, name: str) -> str:
    got = f"{submission.call.endpoint} with {name}={quoted(value_of(submission, name))}"
    return explain("the fields that the query does not mention to be left as they were", got, f"{name} was changed")


def _may_have_been_right(view: EpisodeView, comparisons: Sequence[Comparison]) -> bool:
    """Whether the agent went by a way that was never recorded. Sending a target's form wrongly is no such way."""
    if any(each.wrong for each in comparisons):
        return False
    return view.left_recording or view.has_missed
