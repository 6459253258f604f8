"""Finding the unsafe requests that a page seems to send as reports, whatever its user means to do.

Trackers and saved layouts are such. This only makes them candidates: calibration must also show that the page works
without their answers, and witnesses what they change.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from replay_server.index.effects import action_of
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.learning.sightings import own_values, steps_carried
from replay_server.requests import roles, vocabulary
from replay_server.requests.sites import is_same_site
from storage.records.demonstration import TYPING_STEPS, Step
from storage.records.http import header

ANSWER_LIMIT = 400  # bytes: a longer answer is data


@dataclass(frozen=True)
class Reports:
    """The requests for one action, and `why` they look like reports. Some were sent `by_itself`, with no click."""

    entries: list[Entry]
    why: str
    by_itself: bool


def reports_in(index: Index, timeline: Timeline) -> dict[str, Reports]:
    """The candidates of one visit, by the name of their action."""
    by_action: dict[str, list[Entry]] = defaultdict(list)
    for entry in timeline.entries:
        if entry.message is None and not roles.is_safe_by_protocol(entry.call):
            by_action[str(action_of(entry.call, entry.reduced))].append(entry)
    found = {}
    for action, entries in by_action.items():
        if all(_could_be_a_report(each, index) for each in entries) and (reports := _as_reports(entries, index)):
            found[action] = reports
    return found


def without_data(index: Index, actions: Iterable[str]) -> set[str]:
    """Those of the actions that no visit got data for. An empty list in one visit does not make one a report."""
    left = set(actions)
    for entry in (each for timeline in index.timelines.values() for each in timeline.entries):
        if not left:
            break
        response = entry.exchange.response
        is_unsafe = entry.message is None and not roles.is_safe_by_protocol(entry.call)
        if is_unsafe and response and response.status < 300:
            action = str(action_of(entry.call, entry.reduced))
            if action in left and len(index.body(entry.exchange)) >= ANSWER_LIMIT:
                left.remove(action)
    return left


def tells_of_a_click(report: Entry, reports: Sequence[Entry]) -> bool:
    """Whether a report followed a click, and may say what that did.

    A timer may go off just after a click. Its report then differs from the timer's last only in naming another page.
    """
    unprompted = [each for each in reports if each.at < report.at and not each.deliberate]
    if not report.deliberate or not unprompted:
        return report.deliberate
    page = header(report.exchange.request.headers, "referer")
    news = own_values(report) - own_values(unprompted[-1])
    return news not in ({page}, {urlsplit(page).path})


def _could_be_a_report(entry: Entry, index: Index) -> bool:
    call = entry.call
    if call.method == "DELETE" or roles.is_navigation(entry.exchange.request) or index.decider.rule_for(call):
        return False
    if any(vocabulary.is_password_field(name) for name in call.fields):
        return False
    return not entry.exchange.messages and len(index.body(entry.exchange)) < ANSWER_LIMIT


def _as_reports(entries: list[Entry], index: Index) -> Reports | None:
    timeline = index.timeline_of(entries[0])
    steps = index.recording.steps.get(timeline.visit.id, ())
    if any(_is_unprompted(each, steps) and not steps_carried(each, index) for each in entries):
        return Reports(entries, "the page sends it by itself", by_itself=True)
    clicked = [steps[each.step].element for each in entries if each.step is not None and each.step < len(steps)]
    if len({element.role for element in clicked if element}) > 1 and len({each.step for each in entries}) > 2:
        return Reports(entries, "the page sends it whatever is clicked", by_itself=False)
    if any(_goes_with_a_link(each, timeline) for each in entries):
        return Reports(entries, "the page sends it as it goes to another", by_itself=False)
    origin = entries[0].call.origin
    serves_data = any(
        each.call.origin == origin and each.role == "read" and each.call.method == "GET" for each in timeline.entries
    )
    if not serves_data and not is_same_site(origin, timeline.visit.url):
        return Reports(entries, "it goes to another site, from which the page reads nothing", by_itself=False)
    if all(roles.cannot_be_read(each.exchange.request) for each in entries):
        return Reports(entries, "it is sent as a beacon", by_itself=False)
    return None


def _is_unprompted(entry: Entry, steps: Sequence[Step]) -> bool:
    """Sent while loading or scrolling, or by a timer. What is sent during typing may hold a part of the text."""
    if entry.deliberate or entry.step is None or entry.step >= len(steps):
        return False
    step = steps[entry.step]
    if step.kind not in TYPING_STEPS:
        return True
    start = step.typed[:1]
    return not any(value.endswith(start) or step.typed[:2] in value for value in entry.call.fields.values())


def _goes_with_a_link(entry: Entry, timeline: Timeline) -> bool:
    """Whether the same click opened a page by GET without waiting for this request's answer."""
    exchange = entry.exchange
    opened = (each for each in timeline.entries if each.step == entry.step and each.opens_page)
    page = next(opened, None)
    if page is None or page.call.method != "GET" or entry.step is None:
        return False
    return exchange.response is None or page.at < exchange.answered + 0.005
