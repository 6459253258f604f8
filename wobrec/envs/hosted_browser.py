"""A browser of ours that is already in a hosted episode, and that the agent drives over DevTools."""

import asyncio
import base64
import logging
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

from websockets.asyncio.server import ServerConnection
from websockets.frames import CloseCode

from recorder.browser.window import Window, opened
from recorder.scripting.playwright_relay import lend, secret_endpoint
from replay_server.browser.session import OfflineDriver, clock_for, offline_browser
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import passing_authority
from replay_server.http.server import Only, listening
from storage.errors import WobrecError
from storage.records.demonstration import Upload
from wobrec.envs.devtools_limits import vet

log = logging.getLogger(__name__)


class HostedBrowser:
    """Chromium starts when the first client connects, so an episode whose agent brings its own never has a second.

    It has a proxy of its own, at which there is no control address, so nothing that it sends can ask for the score.
    """

    def __init__(self, episode: Episode, start_url: str, seed: int, files: Sequence[str]) -> None:
        self.driver: OfflineDriver | None = None
        self._episode = episode
        self._start_url = start_url
        self._seed = seed
        self._files = files
        self._resources = AsyncExitStack()
        self._starting = asyncio.Lock()

    @asynccontextmanager
    async def offered(self) -> AsyncIterator[str]:
        """Yields the DevTools address."""
        async with self._resources, secret_endpoint(self._serve) as address:
            yield address

    async def started(self) -> OfflineDriver:
        """The driver, once the first page has loaded."""
        async with self._starting:
            if self.driver is None:
                log.debug("Starting the hosted episode's browser")
                episode = self._episode
                clock = None if episode.live == "only" else clock_for(episode, self._seed, frozen=False)
                browser = await self._resources.enter_async_context(offline_browser(frozen=False))
                port = await self._resources.enter_async_context(listening(Only(episode), passing_authority()))
                window = Window(browser, episode.visit.conditions, clock)
                driver = OfflineDriver(await self._resources.enter_async_context(opened(window, port.number)), episode)
                await driver.open(self._start_url)
                self.driver = driver
            return self.driver

    async def _serve(self, link: ServerConnection) -> None:
        try:
            window = (await self.started()).window
            await lend(window, link, vet=partial(vet, files=self._files))
        except WobrecError as error:
            log.warning("The episode's browser is not available: %s", error)
            await link.close(CloseCode.INTERNAL_ERROR, "The episode's browser is not available.")


@contextmanager
def on_disk(uploads: Sequence[Upload]) -> Iterator[list[str]]:
    """Yields the paths of these files, since a browser that is not ours attaches only what is on disk."""
    with tempfile.TemporaryDirectory(prefix="wobrec-files-") as folder:
        paths = []
        for place, upload in enumerate(uploads):
            # The name comes from the bundle, and must not lead out of the folder.
            name = Path(upload.name.replace("\\", "/").replace("\0", "")).name.replace("..", "_") or "file"
            path = Path(folder, str(place), name).resolve()
            path.parent.mkdir()
            path.write_bytes(base64.b64decode(upload.base64))
            paths.append(str(path))
        yield paths
