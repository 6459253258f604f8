"""Which times count as "now" in the requests of an episode's pages."""

import time
from collections.abc import Callable

from replay_server.requests.timestamps import SLACK_SECONDS


class PageClock:
    """Contains the times that a page's clock may have shown so far, in Unix seconds.

    Our own browser's clock runs from `start`, the time of the recording, to `page_time()`. Somebody else's browser
    shows the real time, which was `began` when the episode began.
    """

    def __init__(self, start: float) -> None:
        self.start = start
        self.began = time.time()
        self.page_time: Callable[[], float] = lambda: self.start + time.time() - self.began

    def __contains__(self, moment: object) -> bool:
        if not isinstance(moment, float):
            return False
        spans = ((self.start, self.page_time()), (self.began, time.time()))
        return any(first - SLACK_SECONDS <= moment <= last + SLACK_SECONDS for first, last in spans)
