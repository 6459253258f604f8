"""Putting into words how an episode's requests compare with a form check's targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from replay_server.requests.fields import plain_value
from storage.records.tasks import Target
from task_builder.checks.base import explain, quoted
from task_builder.checks.submissions import aims_at, right_pairs
from task_builder.checks.view import Submission


@dataclass(frozen=True)
class Comparison:
    """A target, the `fields` of the last request that aimed at it, if any did, and the names of the `wrong` ones."""

    target: Target
    fields: Mapping[str, str] | None = None
    wrong: Sequence[str] = ()


def compare(target: Target, sent: Sequence[Submission], allow_url: bool) -> Comparison:
    aimed = [each for each in sent if aims_at(each, target, allow_url)]
    if not aimed:
        return Comparison(target)
    # A step's redirects and retries are one submission, for which the best stands.
    last_step = [each.call.fields for each in aimed if each.step == aimed[-1].step]
    fields = max(last_step, key=lambda each: right_pairs(target, each))
    return Comparison(target, fields, [name for name in target.pairs if not _is_right(target, name, fields)])


def _is_right(target: Target, name: str, fields: Mapping[str, str]) -> bool:
    alone = replace(target, pairs={name: target.pairs[name]}, others=(*target.others, *target.pairs))
    return right_pairs(alone, fields) == 1


def explain_all(comparisons: Sequence[Comparison], is_right: bool) -> str:
    expected = ", then ".join(_request(each.target, each.target.pairs) for each in comparisons)
    if is_right:
        return explain(expected, "the same")
    got = [_request(each.target, each.fields) for each in comparisons if each.fields is not None]
    faults = [f"{each.target.endpoint} was not sent" for each in comparisons if each.fields is None]
    faults += [f"{name} is wrong" for each in comparisons for name in each.wrong]
    return explain(expected, ", then ".join(got) or "no such request", "; ".join(faults) or "too few were sent")


def _request(target: Target, fields: Mapping[str, str]) -> str:
    pairs = ", ".join(f"{name}={quoted(plain_value(fields.get(name, '')))}" for name in target.pairs)
    return f"{target.endpoint} with {pairs}" if pairs else target.endpoint
