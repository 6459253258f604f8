"""What an episode has been served, and the session that this shows its browser to be in."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from replay_server.episodes.cookie_jar import CookieJar, with_cookies
from replay_server.index.entries import Entry
from replay_server.matching.matching import Asked
from replay_server.requests.vocabulary import CREDENTIAL_HEADERS, FORGERY_NAMES
from storage.records.http import Headers, Request, without


@dataclass(frozen=True, slots=True)
class Served:
    """An answered request. `body()` gives the decoded bytes, and of a stream those that have been sent so far.

    Of a live site's responses only text is kept, up to a limit. For the others it gives no bytes. `entry` is the
    recorded call that answered, if one did. One that `is_write` has moved the replay's state on.
    """

    asked: Asked
    status: int
    headers: Headers
    body: Callable[[], bytes]
    entry: Entry | None = None
    is_write: bool = False


def with_session_cookies(request: Request, served: Iterable[Served]) -> Request:
    """The request with the cookies that the browser last used or was given, in place of its own."""
    jar = CookieJar()
    for each in served:
        jar.note_sent(each.asked.request)
        jar.note_given(each.asked.request.url, each.headers)
    return with_cookies(request, jar.cookies_for(request.url))


def with_session_credentials(request: Request, served: Iterable[Served]) -> Request:
    """The request with the authorization that the browser last sent to its origin, and with its latest tokens."""
    origin = urlsplit(request.url)[:2]
    own = (name.lower() for name, _ in request.headers)
    names = {name for name in own if CREDENTIAL_HEADERS.search(name) or FORGERY_NAMES.search(name)}
    names.add("authorization")
    latest: dict[str, str] = {}
    for each in served:
        sent = each.asked.request
        if urlsplit(sent.url)[:2] == origin:
            latest |= {name.lower(): value for name, value in sent.headers if name.lower() in names}
    return replace(request, headers=without(request.headers, {"authorization", *latest}) + tuple(latest.items()))
