"""Whether a browser's cache may be kept for the next episode."""

from collections.abc import Iterable

from werkzeug.http import parse_date

from replay_server.episodes.served import Served
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.matching.matching import REPEATS_LIMIT, Asked, match
from replay_server.matching.progress import EpisodeProgress
from replay_server.requests.cache_control import caching_of
from replay_server.requests.roles import opens_page
from storage.records.http import Response, header

LASTING_STATUSES = (300, 301, 308, 410)  # browsers keep these without being told to
ASSET_LIMIT = 2000  # beyond this, checking the cache takes longer than filling it again


def spoils_cache(entry: Entry) -> bool:
    """Whether a cache that holds this response could answer a later episode differently than the replay would.

    A cart page with `max-age` does: the next episode would see this one's cart. Most assets are left to `CachedAssets`.
    """
    response = entry.exchange.response
    if response is None or entry.call.method != "GET":
        return False
    if entry.role == "asset":
        return bool(header(response.headers, "set-cookie"))
    return _is_reused_unasked(response)


def _is_reused_unasked(response: Response) -> bool:
    """Whether a browser may show the response again without asking the server."""
    caching = caching_of(response.headers)
    if caching.always_asked:
        return False
    if caching.has_max_age or response.status in LASTING_STATUSES:
        return True
    if stated := header(response.headers, "expires"):
        expires, sent = parse_date(stated), parse_date(header(response.headers, "date"))
        return not (expires and sent and expires <= sent)
    return bool(header(response.headers, "last-modified"))


class CachedAssets:
    """The assets that a window's cache may hold, from all the episodes since it was last emptied."""

    def __init__(self) -> None:
        self._by_url: dict[str, tuple[Asked, Entry]] = {}
        self._checked: set[str] = set()
        self._checked_for = ""

    def add(self, served: Iterable[Served]) -> None:
        for each in served:
            if each.entry and each.entry.role == "asset":
                url = each.asked.request.url
                self._by_url[url] = (each.asked, each.entry)
                self._checked.discard(url)

    def suit(self, index: Index, start: EpisodeProgress) -> bool:
        """Whether an episode that begins at `start` would be served each of them as it is cached, at any point."""
        if len(self._by_url) > ASSET_LIMIT:
            return False
        if start.home != self._checked_for:
            self._checked_for = start.home
            self._checked.clear()
        unchecked = self._by_url.keys() - self._checked
        if not all(_is_constant(*self._by_url[url], index, start) for url in unchecked):
            return False
        self._checked |= unchecked
        return True


def _is_constant(asked: Asked, cached: Entry, index: Index, start: EpisodeProgress) -> bool:
    if opens_page(asked.request):  # opening a file may be a task's goal, so its judge must hear the request
        return False
    hit = match(asked, index, start)
    if hit is None or not hit.entry.stateless or spoils_cache(hit.entry):
        return False
    # A picture that an upload replaces is recorded twice in one visit, with two bodies.
    recordings = index.by_key[asked.reduced.key][hit.entry.exchange.visit][:REPEATS_LIMIT]
    return all(_content(each) == _content(cached) for each in recordings if each.servable)


def _content(entry: Entry) -> tuple[int, str | None] | None:
    response = entry.exchange.response
    return (response.status, response.body) if response else None
