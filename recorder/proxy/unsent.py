"""Requests that a page made as it was leaving, and that Chromium dropped before they reached the proxy.

Whether one gets out is a race. If it were not in the recording, it would count as a write that was never recorded
whenever it wins that race in a replay.
"""

from collections import Counter
from collections.abc import Iterator

from recorder.browser.devtools import Json
from storage.formats.source import as_wire
from storage.records.http import SAFE_METHODS, Exchange, Request

REQUEST_LIMIT = 10_000


class Unsent:
    """Keeps the writes that pages' scripts announce, to compare them with those that the proxy got."""

    def __init__(self) -> None:
        self._made: list[Exchange] = []

    def note(self, announced: Json) -> None:
        """Takes the parameters of `Network.requestWillBeSent`."""
        made, at = announced["request"], announced["wallTime"]
        has_whole_body = "postData" in made or not made.get("hasPostData")
        is_scripts_write = made["method"] not in SAFE_METHODS and announced.get("type") in ("XHR", "Fetch")
        if is_scripts_write and has_whole_body and len(self._made) < REQUEST_LIMIT:
            headers = tuple((name, as_wire(value)) for name, value in made["headers"].items())
            request = Request(made["method"], made["url"], headers, made.get("postData", "").encode(errors="replace"))
            self._made.append(Exchange(request, None, at, at, fault="no response"))

    def exchanges(self, arrived: Counter[tuple[str, str]]) -> Iterator[Exchange]:
        """`arrived` counts what the proxy got, by method and URL. Of several alike, the last are taken as dropped."""
        made: Counter[tuple[str, str]] = Counter()
        for exchange in self._made:
            key = (exchange.request.method, exchange.request.url)
            made[key] += 1
            if made[key] > arrived[key] and exchange.request.url.startswith("http"):
                yield exchange
