"""The files that a window's pages have downloaded."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from recorder.browser.devtools import Json

NO_CONTENT = (204, 205)
ANNOUNCEMENT_SECONDS = 1.0  # a response can also be dropped for another reason, and then no download follows


@dataclass(frozen=True)
class Download:
    name: str
    url: str


class Downloads:
    """Chromium announces a download a little after it has given up the navigation, so `so_far` waits for that."""

    def __init__(self) -> None:
        self._files: list[Download] = []
        self._unshown: dict[str, str] = {}  # the address of each answered navigation that no frame shows yet, by id
        self._awaited: dict[str, asyncio.Event] = {}  # by address

    def add(self, download: Download) -> None:
        self._files.append(download)
        self._unshown = {key: url for key, url in self._unshown.items() if url != download.url}
        if announced := self._awaited.pop(download.url, None):
            announced.set()

    def note(self, method: str, params: Json) -> bool:
        """Take in an event of a tab. True if a navigation has just ended with a response that is no page."""
        if method == "Network.responseReceived" and params["type"] == "Document":
            if params["response"]["status"] not in NO_CONTENT:
                self._unshown[params["requestId"]] = params["response"]["url"]
        elif method == "Page.frameNavigated":
            self._unshown.pop(params["frame"]["loaderId"], None)
        elif method == "Network.loadingFailed":
            url = self._unshown.pop(params["requestId"], None)
            if url and params.get("canceled"):
                self._awaited[url] = asyncio.Event()
                return True
        return False

    async def so_far(self) -> list[Download]:
        for url, announced in list(self._awaited.items()):
            with suppress(TimeoutError):
                await asyncio.wait_for(announced.wait(), ANNOUNCEMENT_SECONDS)
            self._awaited.pop(url, None)
        return self.announced

    @property
    def announced(self) -> list[Download]:
        return list(self._files)
