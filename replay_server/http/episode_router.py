"""Many episodes on one port, for clients that bring their own browser."""

import base64
import json
from collections import OrderedDict
from collections.abc import Callable

from replay_server.episodes.episode import Episode
from replay_server.http.replies import Reply
from storage.records.http import Request

CONTROL_URL = "http://wobrec.invalid/"
EPISODE_LIMIT = 10_000


class EpisodeRouter:
    """The proxy user name picks the episode. At `CONTROL_URL`, `GET /episode` reports and `POST /reset` restarts."""

    def __init__(self, new_episode: Callable[[], Episode]) -> None:
        self._new_episode = new_episode
        self._episodes: OrderedDict[str, Episode] = OrderedDict()

    def route(self, request: Request, credentials: str) -> Episode | Reply:
        name = _user(credentials)
        command = (
            (request.method, request.url.removeprefix(CONTROL_URL)) if request.url.startswith(CONTROL_URL) else None
        )
        if name not in self._episodes or command == ("POST", "reset"):
            self._episodes[name] = self._new_episode()
            if len(self._episodes) > EPISODE_LIMIT:
                self._episodes.popitem(last=False)
        self._episodes.move_to_end(name)
        if command is None:
            return self._episodes[name]
        known = command in (("GET", "episode"), ("POST", "reset"))
        # Whoever can use the proxy can ask, and that includes an agent's browser.
        answer = self._episodes[name].report_for_agent() if known else {"error": "Use GET /episode or POST /reset."}
        return Reply(200 if known else 404, (("Content-Type", "application/json"),), json.dumps(answer).encode())


def _user(credentials: str) -> str:
    try:
        return base64.b64decode(credentials.partition(" ")[2]).decode("latin-1").partition(":")[0]
    except ValueError:
        return ""
