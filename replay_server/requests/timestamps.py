"""Recognising a clock reading in a field's value."""

import re
import string
from bisect import bisect_right
from collections.abc import Iterable
from datetime import UTC, datetime

SLACK_SECONDS = 60  # how far a reading may be from the clock and still count as "now"
SECONDS_DIGITS = 10  # of a Unix time in this century
ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)")
# Milliseconds in base 64, as Socket.IO writes them. A count follows the dot when two fall in one millisecond.
BASE_64_MOMENT = re.compile(r"[0-9A-Za-z_-]{7}(?:\.[0-9A-Za-z_-]{1,2})?")
BASE_64_DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase + "-_"


def moment_in(text: str) -> float | None:
    """Unix seconds, if the text counts seconds or their thousandths (also in base 36 or 64), or is a date and time."""
    try:
        if re.fullmatch(r"20\d\d(0\d|1[0-2])[0-3]\d{7}(\d{3})?", text, re.ASCII):
            return datetime.strptime(text[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
        if re.fullmatch(r"\d{10}(\d{3}){0,3}(\.\d+)?", text, re.ASCII):
            digits_below_seconds = len(text.partition(".")[0]) - SECONDS_DIGITS
            return float(text) / float(10**digits_below_seconds)
        if ISO_MOMENT.fullmatch(text):
            return datetime.fromisoformat(text).timestamp()
        if BASE_64_MOMENT.fullmatch(text):
            return _in_base_64(text.partition(".")[0]) / 1000
        return int(text, 36) / 1000 if re.fullmatch(r"[0-9a-z]{8}", text) else None
    except ValueError:
        return None


def _in_base_64(text: str) -> int:
    number = 0
    for digit in text:
        number = number * 64 + BASE_64_DIGITS.index(digit)
    return number


class Periods:
    """The stretches of time in which a page's clock could have been read."""

    def __init__(self, spans: Iterable[tuple[float, float]]) -> None:
        self._edges: list[float] = []
        for start, end in sorted(spans):
            if self._edges and start - SLACK_SECONDS <= self._edges[-1]:
                self._edges[-1] = max(self._edges[-1], end + SLACK_SECONDS)
            else:
                self._edges += [start - SLACK_SECONDS, end + SLACK_SECONDS]

    def spans(self) -> list[tuple[float, float]]:
        """As few spans as give the same periods."""
        starts, ends = self._edges[::2], self._edges[1::2]
        return [(start + SLACK_SECONDS, end - SLACK_SECONDS) for start, end in zip(starts, ends, strict=True)]

    def __contains__(self, moment: object) -> bool:
        # The edges are starts and ends by turns, so an odd number of them comes before a moment inside a period.
        return isinstance(moment, float) and bisect_right(self._edges, moment) % 2 == 1
