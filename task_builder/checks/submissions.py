"""Scoring submitted requests against targets, pair by pair."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from replay_server.requests import roles
from replay_server.requests.fields import plain_value
from replay_server.requests.fragments import is_route
from storage.records.tasks import Target
from task_builder.checks.fields import fits_address, right_pairs, value_of, wanted_count
from task_builder.checks.view import EpisodeView, Submission


@dataclass(frozen=True)
class Credit:
    """The `share` of pairs that are right. It `is_final` when the episode has no submission left to improve it.

    `taken` has the submission that counted for each target.
    """

    share: float
    is_final: bool
    taken: tuple[tuple[Target, Submission], ...] = ()

    @property
    def is_full(self) -> bool:
        return self.share == 1


@dataclass(frozen=True)
class _Offer:
    """A submission as a candidate for the target at `place`, with how many of its pairs it has right."""

    place: int
    submission: Submission
    right: int
    is_exact: bool


def aims_at(submission: Submission, target: Target, allow_url: bool) -> bool:
    call = submission.call
    if submission.trigger == "url" and not allow_url:
        return False
    if submission.trigger == "typing" and target.trigger != "typing":
        return False
    selected = all(plain_value(call.fields.get(name, "")) == value for name, value in target.selectors.items())
    carried = [name in call.fields for name, value in target.pairs.items() if value]
    # A page's own address is often its form's too: opening it submits nothing.
    return selected and (not carried or any(carried)) and fits_address(target, submission)


def is_refusal(status: int, expected: int, is_write: bool) -> bool:
    """A write that got 200 where the demonstration's got 302 was refused too: its form came back with an error."""
    same_class = status // 100 == expected // 100
    return not same_class and (status >= 400 or is_write)


def was_refused(submission: Submission, target: Target) -> bool:
    """Whether it is a write that the site did not take, as it took the demonstration's."""
    if submission.change == "none" or submission.status is None or not target.status:
        return False
    return is_refusal(submission.status, target.status, is_write=submission.status < target.status)


def aimed_at(target: Target, sent: Sequence[Submission], allow_url: bool) -> list[Submission]:
    return [each for each in sent if aims_at(each, target, allow_url) and not was_refused(each, target)]


def credit_for(
    targets: Sequence[Target], sent: Sequence[Submission], allow_url: bool, stranded: bool = False
) -> Credit:
    """`stranded` says that the episode has left the recording, so that no further page of a form can come."""
    aimed = [_one_a_step(aimed_at(target, sent, allow_url), target) for target in targets]
    taken = _assign(targets, aimed)
    # A target with no pairs counts as one.
    total = sum(wanted_count(target) or 1 for target in targets)
    earned = sum(offer.right if wanted_count(targets[offer.place]) else 1 for offer in taken)
    counted = tuple((targets[offer.place], offer.submission) for offer in taken)
    if earned == total:
        return Credit(1.0, True, counted)
    last = targets[-1]
    tries = [each for each in aimed[-1] if not _only_fills_a_list(each, last)]
    spent = last.trigger == "submit" and len(tries) >= last.submissions
    return Credit(earned / total, spent or (stranded and bool(taken)), counted)


def _only_fills_a_list(submission: Submission, target: Target) -> bool:
    """An application loads a list by its search's own request, with nothing to search for. That is no try."""
    is_read = target.replaces and submission.change == "none"
    is_a_scripts = submission.request is not None and not roles.opens_page(submission.request)
    return (
        is_read
        and is_a_scripts
        and any(wanted and not value_of(submission, name) for name, wanted in target.pairs.items())
    )


def _assign(targets: Sequence[Target], aimed: Sequence[Sequence[Submission]]) -> list[_Offer]:
    """Give each target at most one submission, and each submission at most one target. The best fits go first."""
    offers = []
    for place, target in enumerate(targets):
        # Only the latest count: as many as there are targets that such a request could be meant for.
        rivals = sum(other.endpoint == target.endpoint for other in targets)
        for submission in aimed[place][-rivals:]:
            right = right_pairs(target, submission)
            offers.append(_Offer(place, submission, right, is_exact=right == wanted_count(target)))
    taken: list[_Offer] = []
    for offer in sorted(offers, key=lambda each: (not each.is_exact, -each.right, each.place)):
        earns_in_part = targets[offer.place].trigger == "submit"
        is_free = all(each.place != offer.place and each.submission is not offer.submission for each in taken)
        if is_free and (offer.is_exact or earns_in_part) and not _comes_too_early(offer, taken, targets):
            taken.append(offer)
    return taken


def _comes_too_early(offer: _Offer, taken: Sequence[_Offer], targets: Sequence[Target]) -> bool:
    """A request with no values of its own, such as "next page", means something only after its form's earlier ones."""
    target = targets[offer.place]
    earlier = (each for each in taken if each.place < offer.place and targets[each.place].endpoint == target.endpoint)
    return not target.pairs and any(each.submission.step > offer.submission.step for each in earlier)


def is_led_to(view: EpisodeView, url: str, targets: Sequence[Target]) -> bool:
    """Whether the agent is on the page at `url`: the same address, or the same path after the `targets` were sent."""
    here, there = view.fields_of(view.url), view.fields_of(url)
    if targets:
        return _path_in(here) == _path_in(there) and credit_for(targets, view.sent, allow_url=True).is_full
    shown, wanted = urlsplit(view.url), urlsplit(url)
    same_route = not is_route(wanted.fragment) or shown.fragment == wanted.fragment
    return shown.netloc == wanted.netloc and here == there and same_route


def _path_in(fields: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in fields.items() if name.startswith("path.")}


def _one_a_step(aimed: list[Submission], target: Target) -> list[Submission]:
    """A redirect or a retry is not another submission. While typing, the last request is what was asked."""
    best: dict[int, Submission] = {}
    for each in aimed:
        known = best.get(each.step)
        if not known or target.trigger == "typing" or right_pairs(target, each) > right_pairs(target, known):
            best[each.step] = each
    return list(best.values())
