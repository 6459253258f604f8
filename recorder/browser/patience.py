"""Deciding how long each of a page's unfinished requests is worth waiting for, on a real clock.

A slow answer and a long poll look alike while they are open. They are told apart by what the request is for, by what
caused it, by how the page has used its endpoint so far, and by what a demonstration of the same steps showed.
"""

import logging
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import median_low

from recorder.browser.devtools import Json
from recorder.browser.pending_requests import Pending, PendingRequests
from storage.records.demonstration import TYPING_STEPS, Step
from storage.records.http import is_sent_again_at_once

log = logging.getLogger(__name__)

WAIT_SECONDS = 20.0  # for one request that the page needs, unless the user gives --wait
CODE_TYPES = ("Document", "Script", "Stylesheet")  # a page does not work until these have arrived whole
DATA_TYPES = ("XHR", "Fetch")
PICTURE_TYPES = ("Image", "Font")
PASSIVE_STEPS = ("load", "reload", "back", "forward", "new_tab", "scroll", "hover")
LATENCY_SAMPLES = 20
USUAL_LATENCIES = 3  # an answer that takes more than this many times the usual is slow
STREAM_PAUSE_SECONDS = 0.12
DEBOUNCE_SECONDS = 0.6


def shape_of(url: str) -> str:
    """An address without its query, and with a star for each part of the path that has a digit, as ids do."""
    *origin, path = (url.partition("?")[0] + "/").split("/", 3)
    return "/".join([*origin, re.sub(r"[^/]*\d[^/]*", "*", path)])


@dataclass(frozen=True)
class Expected:
    """What a demonstration showed, by `shape_of`: the requests that were `needed`, and those that are `dispensable`.

    `slowest` is the most seconds that a needed one took.
    """

    needed: frozenset[str] = frozenset()
    dispensable: frozenset[str] = frozenset()
    slowest: float = 0


class Patience:
    """What one window has shown of its site's pace. `limit` is the longest that any request is waited for.

    `overdue` gets the URLs that the page needed and that outlasted the limit. `types` has the DevTools type of each URL
    that was asked for, and `steps` gives the steps taken so far.
    """

    def __init__(self, limit: float = WAIT_SECONDS, expected: Expected | None = None) -> None:
        self._expected = expected or Expected()
        self.limit = max(limit, 2 * self._expected.slowest)
        self.overdue: list[str] = []
        self.types: dict[str, str] = {}
        self.steps: Callable[[], Sequence[Step]] = tuple
        self._latencies: deque[float] = deque(maxlen=LATENCY_SAMPLES)
        self._background: set[str] = set()  # the shapes of long polls, of timers' requests, and of what hung
        self._page_began = 0.0
        self._first_sent: dict[str, float] = {}  # when this page first asked for each shape
        self._released: dict[str, float] = {}  # when each shape was last answered after a step had overtaken it
        self._last_picture = 0.0
        self._held: Counter[str] = Counter()
        self._let_go: dict[str, float] = {}

    @property
    def latency(self) -> float:
        """The seconds that the site usually takes to answer."""
        return median_low(self._latencies) if self._latencies else 0

    @property
    def least_quiet(self) -> float:
        """How long a page must be quiet after the last step.

        On a slow site, the suggestions that typing brings would be asked for while the next step leaves the page.
        """
        steps = self.steps()
        has_typed = bool(steps) and steps[-1].kind in TYPING_STEPS
        return min(DEBOUNCE_SECONDS, USUAL_LATENCIES * self.latency) if has_typed else 0

    def is_background(self, url: str) -> bool:
        """Whether the page is known to work without this request's answer."""
        shape = shape_of(url)
        return shape in self._expected.dispensable or (shape in self._background and shape not in self._expected.needed)

    @contextmanager
    def holding(self, url: str) -> Iterator[None]:
        """Time spent in here, as under the rate limit, is not the site's. Called from the proxy's thread."""
        self._held[url] += 1
        try:
            yield
        finally:
            self._let_go[url] = time.monotonic()
            self._held[url] -= 1

    def note_sent(self, announced: Json, is_main_frame: bool) -> None:
        url, kind, at = announced["request"]["url"], announced.get("type", "Other"), announced["wallTime"]
        if not url.startswith("http"):
            return
        self.types[url] = kind
        if kind == "Document" and is_main_frame:
            self._page_began = at
            self._first_sent.clear()
        shape = shape_of(url)
        self._first_sent.setdefault(shape, at)
        released = self._released.pop(shape, 0)
        if is_sent_again_at_once(released, at) and not self._follows_step(released, at):
            log.debug("Taking a request for a long poll, since it was held across a step and then sent again")
            self._background.add(shape)

    def note_answered(self, request: Pending) -> None:
        if request.type in PICTURE_TYPES:
            self._last_picture = time.monotonic()
        elif request.type in ("Document", *DATA_TYPES) and not self.is_background(request.url):
            took, now = self._silence(request), time.time()
            if took > USUAL_LATENCIES * self.latency and self._was_held_across_a_step(request, now - took):
                self._released[shape_of(request.url)] = now
            else:
                self._latencies.append(took)

    def awaits(self, request: Pending, since: float, brief: float, is_page: bool) -> bool:
        """Whether a wait that began at `since` goes on for this request. `is_page` marks a tab's own document.

        A request that the page may not need gets `brief` seconds, or more on a slow site.
        """
        silence = self._silence(request)
        is_background = self.is_background(request.url) and not is_page
        if request.answered and (is_background or not self._has_an_end(request)):
            is_flowing = silence < max(STREAM_PAUSE_SECONDS, self.latency)
            return is_flowing and request.changed - since < min(brief, self.limit)
        is_needed = not is_background and (brief >= self.limit or self._is_needed(request))
        if is_needed and request.changed - since > self.limit and not self._is_expected(request):
            log.debug("Taking a request for a timer's, since the page is still sending it after %g s", self.limit)
            self._background.add(shape_of(request.url))
            return False
        if is_needed:
            if silence >= self.limit:
                self.give_up_on(request)
            return silence < self.limit
        allowed = min(self.limit, max(0 if is_background else brief, USUAL_LATENCIES * self.latency))
        if request.type in PICTURE_TYPES and silence < self.limit:  # it may be queued behind the page's others
            silence = min(silence, time.monotonic() - self._last_picture)
        return silence < allowed and request.changed - since < allowed

    def give_up_on(self, request: Pending) -> None:
        """Its endpoint gets only a short wait from now on."""
        if request.url not in self.overdue and request.type in (*CODE_TYPES, *DATA_TYPES):
            log.debug("Gave up on a request of type %s after %g s", request.type, self.limit)
            if not self.is_background(request.url):
                self.overdue.append(request.url)
        self._background.add(shape_of(request.url))

    def _silence(self, request: Pending) -> float:
        if self._held[request.url]:
            return 0
        return time.monotonic() - max(request.changed, self._let_go.get(request.url, 0))

    def _is_expected(self, request: Pending) -> bool:
        return shape_of(request.url) in self._expected.needed

    def _has_an_end(self, request: Pending) -> bool:
        return request.type in CODE_TYPES or self._is_expected(request)

    def _is_needed(self, request: Pending) -> bool:
        """Code is, and so is data that the page did not ask for until the user acted on it."""
        if request.type not in DATA_TYPES:
            return request.type in CODE_TYPES
        return self._follows_step(self._page_began, self._first_sent.get(shape_of(request.url), 0))

    def _was_held_across_a_step(self, request: Pending, sent: float) -> bool:
        return request.type in DATA_TYPES and self._follows_step(sent, time.time())

    def _follows_step(self, since: float, moment: float) -> bool:
        return any(since < step.at <= moment and step.kind not in PASSIVE_STEPS for step in self.steps())


class TimedRequests(PendingRequests):
    """A live window's requests, which keep its `patience` informed. All that wait on the window share that."""

    def __init__(self, patience: Patience, is_main_frame: Callable[[str], bool]) -> None:
        super().__init__()
        self.patience = patience
        self._is_main_frame = is_main_frame

    def note(self, session: str, method: str, params: Json) -> None:
        if method == "Network.requestWillBeSent":
            self.patience.note_sent(params, self._is_main_frame(params.get("frameId", "")))
        elif method == "Network.responseReceived" and (request := self.by_id.get(params["requestId"])):
            self.patience.note_answered(request)
        super().note(session, method, params)
