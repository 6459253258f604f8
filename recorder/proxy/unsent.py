"""Requests that a page made as it was leaving, and that Chromium dropped before they reached the proxy.

Whether one gets out is a race. If it were not in the recording, it would count as a write that was never recorded
whenever it wins that race in a replay.
"""

from collections import Counter
from collections.abc import Iterator

from recorder.browser.devtools import Json
from storage.formats.source import as_wire
from storage.records.http import SAFE_METHODS, Exchange, Request

KEPT = 10_000


class Unsent:
    def __init__(self) -> None:
        self._made: list[Exchange] = []

    def note(self, announced: Json) -> None:
        """Takes the parameters of `Network.requestWillBeSent`."""
        made, at = announced["request"], announced["wallTime"]
        whole = "postData" in made or not made.get("hasPostData")
        if (
            made["method"] not in SAFE_METHODS
            and announced.get("type") in ("XHR", "Fetch")
            and whole
            and len(self._made) < KEPT
        ):
            headers = tuple((name, as_wire(value)) for name, value in made["headers"].items())
            request = Request(made["method"], made["url"], headers, made.get("postData", "").encode(errors="replace"))
            self._made.append(Exchange(request, None, at, at, fault="no response"))

    def exchanges(self, arrived: Counter[tuple[str, str]]) -> Iterator[Exchange]:
        """`arrived` counts what the proxy got, by method and URL. Of several alike, the last are taken as dropped."""
        made: Counter[tuple[str, str]] = Counter()
        for exchange in self._made:
            made[key := (exchange.request.method, exchange.request.url)] += 1
            if made[key] > arrived[key] and exchange.request.url.startswith("http"):
                yield exchange
