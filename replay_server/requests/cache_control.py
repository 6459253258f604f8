"""What a response's `Cache-Control` header says about keeping it."""

from dataclasses import dataclass
from functools import lru_cache

from werkzeug.datastructures import ResponseCacheControl
from werkzeug.http import parse_cache_control_header

from storage.records.http import Headers, header


@dataclass(frozen=True, slots=True)
class Caching:
    """A `lasting` response may be shared and reused as it is for some time. A `personal` one may not be shared.

    One that is `always_asked` is never reused before the server has been asked again.
    """

    has_max_age: bool
    lasting: bool
    immutable: bool
    personal: bool
    always_asked: bool


def caching_of(headers: Headers) -> Caching:
    return _parsed(header(headers, "cache-control"))


@lru_cache(maxsize=1024)
def _parsed(value: str) -> Caching:
    directives = parse_cache_control_header(value.lower(), cls=ResponseCacheControl)
    restricted = "private" in directives or any(name.startswith("no-") for name in directives)
    is_stale_at_once = directives.max_age == 0 and "stale-while-revalidate" not in directives
    return Caching(
        has_max_age="max-age" in directives,
        lasting=(directives.max_age or 0) > 0 and not restricted,
        immutable="immutable" in directives,
        personal="private" in directives or "no-store" in directives,
        always_asked="no-store" in directives or directives.get("no-cache", "") is None or is_stale_at_once,
    )
