"""Whether a browser's cache may be kept for the next episode."""

from replay_server.index.entries import Entry
from replay_server.requests.cache_control import caching_of
from storage.records.http import header

PERMANENT_REDIRECTS = (301, 308)


def spoils_cache(entry: Entry) -> bool:
    """Whether a cache that holds this response could answer a later episode differently than the replay would.

    A cart page with `max-age` does: the next episode would see this one's cart.
    """
    response = entry.exchange.response
    if response is None or entry.call.method != "GET":
        return False
    if entry.role == "asset":
        return entry.writes > 0 or bool(header(response.headers, "set-cookie"))
    dated = any(header(response.headers, name) for name in ("last-modified", "expires"))
    return dated or caching_of(response.headers).has_max_age or response.status in PERMANENT_REDIRECTS
