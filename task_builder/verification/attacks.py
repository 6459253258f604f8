"""Changing the demonstration's episode in ways that must, or must not, change its verdict.

These need no browser: each is the view of a real episode with one request or answer altered. What to alter is read
from the recording and the query, and not from the check, so a check that demands too little or too much is found out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import dist

from replay_server.requests.fields import parse, plain_value
from replay_server.requests.typed_values import another_value
from storage.errors import WobrecError
from storage.records.http import Request
from storage.records.tasks import Target
from task_builder.authoring.candidates import Candidate
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.forms import drafted_form
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.base import Check
from task_builder.checks.form import FormCheck
from task_builder.checks.submissions import aims_at
from task_builder.checks.view import Answer, EpisodeView, Submission
from task_builder.examples import dom_before
from task_builder.text.asked_values import asked_values
from task_builder.text.comparing import value_fault
from task_builder.text.words import shows

FIELDS_TRIED = 5  # of those that are left unchanged, of which a saved state has thousands
NEIGHBOURS = 2


@dataclass(frozen=True)
class Attack:
    """`name` fits the sentence "... solves it too", or for one that `is_harmless`, "... fails"."""

    name: str
    view: EpisodeView
    is_harmless: bool = False


def attacks_on(check: Check, view: EpisodeView, demonstrated: Demonstrated) -> Iterator[Attack]:
    """`view` is that of the whole demonstration."""
    if check.ending == "action":
        # An episode with other values was never played, so nothing is known of the state that it leaves.
        yield from _on_requests(check, replace(view, witness=lambda _url, _reading: None), demonstrated)
        # Conditions that an author has joined stand as they are, with or without "nothing else".
        if isinstance(check, FormCheck):
            yield Attack("an extra write", _with_extra_write(view))
    if isinstance(check, AnswerCheck) and len(check.elements) == 1:
        yield from _on_answer(check, view, demonstrated)


def _on_requests(check: Check, view: EpisodeView, demonstrated: Demonstrated) -> Iterator[Attack]:
    try:
        draft, chosen = drafted_form(demonstrated, allow_url=True)
    except WobrecError:  # its author named the requests, because no rule finds them
        return
    for target, candidate in zip(draft.targets, chosen, strict=True):
        sent = [each for each in view.sent if aims_at(each, target, allow_url=True)]
        if sent and not demonstrated.is_login(candidate.entry):
            yield from _wrong_values(target, candidate, sent, view)
            # An author who frees a field has decided so.
            freed = {name for each in check.wanted_requests for name in each.free}
            for name in [each for each in target.unchanged if each not in freed][:FIELDS_TRIED]:
                yield Attack(f"overwriting {name}", _with_field(view, sent, name, _other(sent[-1], name)))
            yield from _harmless_values(target, sent, view, _pinned_by(check))
            if demonstrated.changes_records(candidate.entry) and not target.replaces:
                again = replace(sent[-1], step=sent[-1].step + 1, status=None, place=sent[-1].place + 1)
                yield Attack("doing it twice", replace(view, sent=[*view.sent, again], left_recording=True))


def _wrong_values(target: Target, candidate: Candidate, sent: list[Submission], view: EpisodeView) -> Iterator[Attack]:
    for slot, names in candidate.slots.items():
        changed = view
        for name in names:
            changed = _with_field(changed, sent, name, "wrong" if name in target.containing else _other(sent[-1], name))
        yield Attack(f"sending another {slot}", changed)
    carrying = {name for names in candidate.slots.values() for name in names}
    for name in [each for each in target.pairs if each not in carrying and each.startswith("json") and "[" in each][:1]:
        yield Attack(f"leaving {name} as it was", _with_field(view, sent, name, _other(sent[-1], name)))


def _pinned_by(check: Check) -> set[str]:
    """The fields that a check holds to a value. An author who has tightened the draft has decided so too."""
    rules = (rule for each in check.wanted_requests for rule in (each.unchanged, each.patterns))
    empty = (name for each in check.wanted_requests for name, value in each.pairs.items() if not value)
    return {name for rule in rules for name in rule}.union(empty)


def _harmless_values(target: Target, sent: list[Submission], view: EpisodeView, pinned: set[str]) -> Iterator[Attack]:
    for name, parts in target.containing.items():
        reworded = " ".join(["In other words:", *parts, "(reworded)"])
        yield Attack(f"other words in {name}", _with_field(view, sent, name, reworded), is_harmless=True)
    for name in [each for each in target.free if each not in pinned and sent[-1].call.fields.get(each) == ""][:1]:
        yield Attack(f"filling the empty {name}", _with_field(view, sent, name, "A note"), is_harmless=True)


def _other(submission: Submission, name: str) -> str:
    value = plain_value(submission.call.fields.get(name, ""))
    return f"{another_value(value)}0"


def _with_field(view: EpisodeView, among: list[Submission], name: str, value: str) -> EpisodeView:
    """The view with another value in each request that is sent at the same place as one of these."""
    places = {(each.place, each.call.endpoint) for each in among}

    def changed(each: Submission) -> Submission:
        if (each.place, each.call.endpoint) not in places:
            return each
        return replace(each, call=replace(each.call, fields=each.call.fields | {name: value}))

    return replace(view, sent=[changed(each) for each in view.sent])


def _with_extra_write(view: EpisodeView) -> EpisodeView:
    request = Request("DELETE", "/".join([*view.url.split("/")[:3], "another-record"]))
    step = max((each.step for each in view.sent), default=0) + 1
    place = max((each.place for each in view.served), default=0) + 1
    write = Submission(parse(request), "submit", step, change="write", place=place, request=request)
    return replace(view, sent=[*view.sent, write], left_recording=True)


def _on_answer(check: AnswerCheck, view: EpisodeView, demonstrated: Demonstrated) -> Iterator[Attack]:
    element, text = check.elements[0], check.texts[0]
    dom = dom_before(demonstrated.last, demonstrated.index.blob) if demonstrated.last else []
    right = [text, *asked_values(text, view.question)]
    alike = (node for node in dom if node["tag"] == element.tag and node["text"])
    others = [node for node in alike if not any(shows(node["text"], each) for each in right)]
    others = [node for node in others if all(value_fault(node["text"], each, view.question) for each in right[1:])]
    others.sort(key=lambda node: dist(node["box"][:2], element.box[:2]))
    for node in others[:NEIGHBOURS]:
        yield Attack(f'its neighbour "{node["text"][:60]}"', replace(view, answers=[Answer(node["text"])]))
