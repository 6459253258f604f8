"""Scoring submitted requests against targets, pair by pair."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from replay_server.fields import Call, plain_value
from replay_server.rules import covers
from storage.tasks import Target, Trigger
from task_builder.checks.judge import Score


@dataclass(frozen=True)
class Submission:
    call: Call
    trigger: Trigger
    step: int


def right_pairs(target: Target, fields: Mapping[str, str]) -> int:
    return sum(
        _tidy(plain_value(fields.get(name, ""))) == _tidy(value) and not _has_surplus(name, target, fields)
        for name, value in target.pairs.items()
    )


def _tidy(value: str) -> str:
    return value.replace("\r\n", "\n").strip()


def _has_surplus(name: str, target: Target, fields: Mapping[str, str]) -> bool:
    """Ticking the right box and one more is not right."""
    repeated, listed = re.fullmatch(r"(.*)#(\d+)", name), re.fullmatch(r"(.*)\[(\d+)\]", name)
    following = f"{repeated[1]}#{int(repeated[2]) + 1}" if repeated else f"{name}#2"
    following = f"{listed[1]}[{int(listed[2]) + 1}]" if listed else following
    return following in fields and following not in target.pairs and following not in target.others


def aims_at(submission: Submission, target: Target, allow_url: bool) -> bool:
    call = submission.call
    if submission.trigger == "url" and not allow_url:
        return False
    if submission.trigger == "typing" and target.trigger != "typing":
        return False
    selected = all(plain_value(call.fields.get(name, "")) == value for name, value in target.selectors.items())
    carried = [name in call.fields for name, value in target.pairs.items() if value]
    # A page's own address is often its form's too: opening it submits nothing.
    return selected and (not carried or any(carried)) and covers(target.endpoint, call.endpoint)


def score_submissions(
    targets: Sequence[Target], sent: Sequence[Submission], allow_url: bool, stranded: bool = False
) -> Score:
    """`stranded` says that the episode has left the recording, so that no further page of a form can come."""
    used: set[int] = set()
    right: dict[int, int] = {}
    aimed = [_one_a_step([each for each in sent if aims_at(each, target, allow_url)], target) for target in targets]
    offers = []
    for place, target in enumerate(targets):
        # Only the latest count: as many as there are targets that such a request could be meant for.
        rivals = sum(other.endpoint == target.endpoint for other in targets)
        offers += [(right_pairs(target, each.call.fields), place, each) for each in aimed[place][-rivals:]]
    for count, place, submission in sorted(
        offers, key=lambda offer: (offer[0] < len(targets[offer[1]].pairs), -offer[0], offer[1])
    ):
        exact_only = targets[place].trigger != "submit" and count < len(targets[place].pairs)
        if place not in right and id(submission) not in used and not exact_only:
            right[place] = count
            used.add(id(submission))
    total = sum(len(target.pairs) or 1 for target in targets)
    earned = sum(count if targets[place].pairs else 1 for place, count in right.items())
    if earned == total:
        return Score(1.0, True, True)
    last = targets[-1]
    spent = last.trigger == "submit" and len(aimed[-1]) >= last.submissions
    return Score(earned / total, False, spent or (stranded and bool(right)))


def _one_a_step(aimed: list[Submission], target: Target) -> list[Submission]:
    """A redirect or a retry is not another submission. While typing, the last request is what was asked."""
    best: dict[int, Submission] = {}
    for each in aimed:
        known = best.get(each.step)
        if (
            not known
            or target.trigger == "typing"
            or right_pairs(target, each.call.fields) > right_pairs(target, known.call.fields)
        ):
            best[each.step] = each
    return list(best.values())
