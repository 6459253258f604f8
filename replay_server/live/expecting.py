"""What a demonstration says about which requests a repetition of it has to wait for."""

from recorder.browser.patience import Expected, shape_of
from recorder.capture import LiveVisit
from replay_server.index.entries import Entry, Timeline
from replay_server.requests import roles
from replay_server.requests.sites import is_same_site
from storage.errors import WobrecError
from storage.records.http import media_type


class TooSlow(WobrecError):
    """The site did not answer a request that the page needs within the limit."""


def expected_from(timeline: Timeline) -> Expected:
    """A request that the demonstration's page got an answer to is needed, unless the page never waits for it."""
    entries = [each for each in timeline.entries if each.message is None and not each.exchange.witness]
    needed = [each for each in entries if not _is_dispensable(each, timeline)]
    shapes = frozenset(shape_of(each.exchange.request.url) for each in needed if each.exchange.response)
    others = {shape_of(each.exchange.request.url) for each in entries if _is_dispensable(each, timeline)}
    slowest = max((each.exchange.answered - each.at for each in needed if each.exchange.response), default=0)
    return Expected(shapes, frozenset(others - shapes), slowest)


def require_answers(live: LiveVisit) -> None:
    """Raises if the page has had to go on without an answer, since what it shows may then be a placeholder."""
    if overdue := live.patience.overdue:
        raise TooSlow(too_slow(overdue[0], live.patience.limit))


def too_slow(url: str, limit: float) -> str:
    return f"The site did not answer {url.partition('?')[0][:150]} within {limit:g} seconds. Allow more with --wait."


def _is_dispensable(entry: Entry, timeline: Timeline) -> bool:
    """A long poll, a stream that never ended, a report, or a frame that another site fills by itself."""
    exchange = entry.exchange
    if entry.long_poll or entry.awaits or exchange.fault == "open" or entry.role == "beacon" or entry.in_background:
        return True
    if exchange.response and "event-stream" in media_type(exchange.response.headers) and not entry.deliberate:
        return True
    is_frame = roles.is_navigation(exchange.request) and not entry.opens_page
    return is_frame and not is_same_site(entry.call.origin, timeline.visit.url)
