"""Putting into words what a form check's targets want, and how an episode's requests compare with them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from storage.records.tasks import Target
from task_builder.checks.base import explain, indented, quoted
from task_builder.checks.fields import right_pairs, value_of, wrong_names
from task_builder.checks.submissions import aimed_at
from task_builder.checks.view import Submission

NAMES_SHOWN = 12


@dataclass(frozen=True)
class Comparison:
    """A target, the last request that was `sent` for it, if any was, and the names of that one's `wrong` fields."""

    target: Target
    sent: Submission | None = None
    wrong: Sequence[str] = ()


def compare(target: Target, sent: Sequence[Submission], allow_url: bool) -> Comparison:
    aimed = aimed_at(target, sent, allow_url)
    if not aimed:
        return Comparison(target)
    # A step's redirects and retries are one submission, for which the best stands.
    last_step = [each for each in aimed if each.step == aimed[-1].step]
    best = max(last_step, key=lambda each: right_pairs(target, each))
    return Comparison(target, best, wrong_names(target, best))


def explain_all(comparisons: Sequence[Comparison], is_right: bool) -> str:
    expected = ", then ".join(_request(each.target, _wanted(each.target)) for each in comparisons)
    if is_right:
        return explain(expected, "the same")
    got = [_request(each.target, _sent(each.target, each.sent)) for each in comparisons if each.sent]
    faults = [f"{each.target.endpoint} was not sent, or not accepted" for each in comparisons if not each.sent]
    faults += [f"{name} is wrong" for each in comparisons for name in each.wrong]
    return explain(expected, ", then ".join(got) or "no such request", "; ".join(faults) or "too few were sent")


def describe_target(target: Target) -> list[str]:
    selectors = ", ".join(_pair(name, value) for name, value in target.selectors.items())
    chosen = f" ({selectors})" if selectors else ""
    wanted = _wanted(target)
    lines = [f"The agent must send {target.endpoint}{chosen}{', with:' if wanted else '.'}", *indented(wanted)]
    if target.unchanged:
        lines += indented([f"left as they were: {_listed(target.unchanged)}"])
    if blanks := [name for name, values in target.hidden.items() if values == ("",)]:
        lines += indented([f"may be filled if that hides no result: {_listed(blanks)}"])
    if target.summary:
        lines += indented(["after any other write, from a page with the same summary as the demonstration's"])
    ruled = {*target.unchanged, *target.hidden, *target.selectors}
    others = (name for name in target.others if not name.startswith("header.") and not name.endswith("#count"))
    if free := [name for name in others if name not in ruled]:
        lines += indented([f"free: {_listed(free)}"])
    return lines


def _listed(names: Iterable[str]) -> str:
    every = list(names)
    more = f" and {len(every) - NAMES_SHOWN} more" if len(every) > NAMES_SHOWN else ""
    return ", ".join(every[:NAMES_SHOWN]) + more


def _wanted(target: Target) -> list[str]:
    wanted = []
    for name, value in target.pairs.items():
        if name not in target.containing:
            wanted.append(_pair(name, value) + (" as a number" if name in target.numbers else ""))
        elif parts := target.containing[name]:
            wanted.append(f"{name} in any words that include {' and '.join(map(quoted, parts))}")
        else:
            wanted.append(f"{name} in any words")
    return wanted + [f"{name} like {pattern}" for name, pattern in target.patterns.items()]


def _sent(target: Target, submission: Submission) -> list[str]:
    return [_pair(name, value_of(submission, name)) for name in (*target.pairs, *target.patterns)]


def _pair(name: str, value: str) -> str:
    return f"{name}={quoted(value)}"


def _request(target: Target, fields: Sequence[str]) -> str:
    return f"{target.endpoint} with {', '.join(fields)}" if fields else target.endpoint
