"""Many episodes on one port, for clients that bring their own browser."""

import asyncio
import base64
import json
import logging
from collections import OrderedDict
from collections.abc import Callable

from replay_server.episodes.episode import Episode
from replay_server.http.replies import Reply
from storage.records.http import Request

log = logging.getLogger(__name__)

CONTROL_URL = "http://wobrec.invalid/"
EPISODE_LIMIT = 10_000


class EpisodeRouter:
    """The proxy user name picks the episode. At `CONTROL_URL`, `GET /episode` reports and `POST /reset` restarts."""

    def __init__(self, new_episode: Callable[[], Episode]) -> None:
        self._new_episode = new_episode
        self._episodes: OrderedDict[str, Episode] = OrderedDict()
        self._closing: set[asyncio.Task[None]] = set()

    async def aclose(self) -> None:
        for episode in self._episodes.values():
            self._close(episode)
        await asyncio.gather(*self._closing)

    def _close(self, episode: Episode | None) -> None:
        """A live episode has the site to put back."""
        if episode and episode.live:
            closing = asyncio.get_running_loop().create_task(episode.aclose())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    def route(self, request: Request, credentials: str) -> Episode | Reply:
        name = _user(credentials)
        if not request.url.startswith(CONTROL_URL):
            return self._episode_of(name)
        command = f"{request.method} /{request.url.removeprefix(CONTROL_URL)}"
        episode = self._episode_of(name, restart=command == "POST /reset")
        if command not in ("GET /episode", "POST /reset"):
            return _json_reply(404, {"error": "Use GET /episode or POST /reset."})
        # Whoever can use the proxy can ask, and that includes an agent's browser.
        return _json_reply(200, episode.report_for_agent())

    def _episode_of(self, name: str, restart: bool = False) -> Episode:
        """The user's episode, begun if there is none. Past the limit, the one longest unused is forgotten."""
        if restart or name not in self._episodes:
            self._close(self._episodes.get(name))
            self._episodes[name] = self._new_episode()
            if len(self._episodes) > EPISODE_LIMIT:
                log.debug("Forgot the episode that was longest unused, to keep %d", EPISODE_LIMIT)
                self._close(self._episodes.popitem(last=False)[1])
        self._episodes.move_to_end(name)
        return self._episodes[name]


def _json_reply(status: int, answer: object) -> Reply:
    return Reply(status, (("Content-Type", "application/json"),), json.dumps(answer).encode())


def _user(credentials: str) -> str:
    """The user name in a `Proxy-Authorization: Basic` header, or ""."""
    try:
        return base64.b64decode(credentials.partition(" ")[2]).decode("latin-1").partition(":")[0]
    except ValueError:
        return ""
