"""What a request does: read, write, or report to a tracker. When unsure it is a write, which costs only misses."""

import re
from collections.abc import Callable
from typing import Literal

from replay_server.requests import graphql_documents, vocabulary
from replay_server.requests.cache_control import caching_of
from replay_server.requests.cookies import cookies_after, cookies_of
from replay_server.requests.fields import Call, leaf
from replay_server.requests.vocabulary import (
    ACKNOWLEDGEMENT,
    ASSET_NAMES,
    LEAVING,
    READING,
    SEARCH_FIELDS,
    SELECTORS,
    SWEEPING,
    TRACKER_HOSTS,
    TRACKING,
    WRITING,
)
from storage.records.http import SAFE_METHODS, Exchange, Request, header, media_type

# An answer shorter than these, in bytes, has no content of its own.
SHORT_BODY = 200
PIXEL_SIZE = 100

# An asset is a read whose answer no write changes.
Role = Literal["asset", "read", "write", "beacon"]

OTHER_READING_METHODS = ("QUERY", "PROPFIND", "REPORT", "SEARCH")
REPORT_TYPES = ("text/ping", "application/csp-report", "application/reports+json")
ASSET_TYPES = re.compile(r"(image|font|video|audio)/|.*(css|javascript|ecmascript|wasm|font|manifest\+json)")


def selectors(call: Call) -> dict[str, str]:
    """The fields that say which action a shared endpoint is asked for. A site may mark its own, as in `_action`."""
    outermost = ((name, value) for name, value in call.fields.items() if name.count(".") == 1)
    return {name: value for name, value in outermost if leaf(name).lstrip("_@$") in SELECTORS}


def action_of(call: Call) -> tuple[str, ...]:
    """The same for two calls that ask one endpoint for the same thing."""
    return (call.endpoint, *selectors(call).values())


def form_of(call: Call) -> tuple[str, ...]:
    """The same for two calls for one action that have the same fields, whatever their values."""
    return (*action_of(call), *sorted(call.fields))


def shape_of(call: Call) -> tuple[str, ...]:
    """The same for requests that do one thing to different records."""
    return tuple(re.sub(r"\d+", "#", part) for part in form_of(call))


def is_safe_by_protocol(call: Call) -> bool:
    """Whether a call is a GraphQL query, or has a reading method and no mutation."""
    if call.method in SAFE_METHODS:
        return True
    stated = graphql_role(call)
    return stated == "read" or (call.method in OTHER_READING_METHODS and stated is None)


def wording(call: Call) -> str:
    """The parts of a call that say what it is for: its path, operation and selectors."""
    return " ".join((*call.path, call.operation, *selectors(call).values()))


def words(call: Call) -> frozenset[str]:
    """The words of a call's path, operation and selectors: `/cart/addItem` says "cart", "add" and "item"."""
    return vocabulary.words_in(wording(call))


def is_asset(call: Call, exchange: Exchange) -> bool:
    """Whether the response is a file that no write changes, going by its type, its name and its caching."""
    if call.method not in SAFE_METHODS or not exchange.response:
        return False
    headers = exchange.response.headers
    caching = caching_of(headers)
    has_asset_name = ASSET_NAMES.fullmatch(call.path[-1]) is not None
    if not ASSET_TYPES.match(media_type(headers)) and not has_asset_name:
        return caching.lasting and caching.immutable
    personal = caching.personal or "cookie" in header(headers, "vary").lower()
    if personal and not header(headers, "last-modified"):
        return False
    has_validator = bool(header(headers, "etag") or header(headers, "last-modified"))
    return caching.lasting or "css" in media_type(headers) or has_validator or has_asset_name


def is_plain_file(exchange: Exchange) -> bool:
    """Whether a response came from disk: only such a server both dates a response and offers parts of it."""
    headers = exchange.response.headers if exchange.response and exchange.request.method == "GET" else ()
    personal = header(headers, "set-cookie") or header(headers, "content-disposition").startswith("attachment")
    return bool(header(headers, "last-modified")) and header(headers, "accept-ranges") == "bytes" and not personal


def cannot_be_read(request: Request) -> bool:
    """Whether the browser keeps the answer from the page, as it does for `sendBeacon` and for a link's `ping`."""
    is_opaque = request.method == "POST" and header(request.headers, "sec-fetch-mode") == "no-cors"
    return is_opaque or media_type(request.headers) in REPORT_TYPES


def is_beacon(call: Call, request: Request, exchange: Exchange | None = None, body: bytes = b"") -> bool:
    """Whether a request looks like a mere report. `exchange` and `body` are the recorded outcome, if there is one."""
    if is_navigation(request):
        return False
    is_script = header(request.headers, "sec-fetch-dest") == "script"
    if TRACKER_HOSTS.search(call.origin) and not is_script and (not exchange or len(body) < SHORT_BODY):
        return True
    if cannot_be_read(request):
        return True
    if not words(call) & TRACKING:
        return False
    pictured = header(request.headers, "accept").startswith("image/")
    if exchange is None:
        return pictured
    return not body or (pictured and len(body) < PIXEL_SIZE)


def is_pixel(exchange: Exchange, body_of: Callable[[Exchange], bytes]) -> bool:
    """Whether a page asked for a picture only to send a query, as trackers do."""
    request, response = exchange.request, exchange.response
    if "?" not in request.url or not header(request.headers, "accept").startswith("image/"):
        return False
    return response is not None and response.status in (200, 204) and len(body_of(exchange)) < PIXEL_SIZE


def opens_page(request: Request) -> bool:
    """Whether a request loads a tab's own page. Over plain HTTP, a frame cannot be told from that."""
    return is_navigation(request) and header(request.headers, "sec-fetch-dest") in ("", "document")


def is_navigation(request: Request) -> bool:
    """Whether a request loads a page or a frame. Over plain HTTP only its `Accept` tells."""
    mode = header(request.headers, "sec-fetch-mode")
    if mode:
        return mode == "navigate"
    return header(request.headers, "accept").startswith("text/html,application/xhtml")


def graphql_role(call: Call) -> Role | None:
    """The role that a call's GraphQL documents state, or None if it has none."""
    documents = [value for name, value in call.fields.items() if re.fullmatch(r"json(\[\d+\])?\.query", name)]
    documents = [text for text in documents if re.match(r"(query|mutation|subscription|fragment|\{) .*\}$", text)]
    if not documents:
        return None
    return "write" if any(graphql_documents.has_mutation(text) for text in documents) else "read"


def looks_like_search(call: Call) -> bool:
    """Whether a call that could write has the words or fields of a search, and no word of writing."""
    said = words(call)
    asked = any(leaf(name).lower() in SEARCH_FIELDS and not name.startswith("query.") for name in call.fields)
    return call.method in ("POST", "QUERY", "SEND") and not said & WRITING and bool(said & READING or asked)


def is_redirect(exchange: Exchange) -> bool:
    return exchange.response is not None and exchange.response.status in (301, 302, 303, 307, 308)


def only_acknowledges(exchange: Exchange, body: bytes) -> bool:
    """Whether the answer says no more than "done": a redirect, an empty body or `{"ok": true}`."""
    return is_redirect(exchange) or (len(body) < SHORT_BODY and ACKNOWLEDGEMENT.fullmatch(body) is not None)


def recorded_role(call: Call, exchange: Exchange, body: bytes, deliberate: bool) -> Role:
    """The role of a recorded call, going by its method, its words and its answer.

    `deliberate` is false for what a page sent by itself: while loading, or while the user was still typing.
    """
    sets_cookie = exchange.response is not None and bool(header(exchange.response.headers, "set-cookie"))
    if call.method in SAFE_METHODS:
        said = words(call) if call.method == "GET" and deliberate else frozenset()
        if said & LEAVING or (said & WRITING and only_acknowledges(exchange, body) and not only_moves(exchange)):
            return "write"
        return "beacon" if is_beacon(call, exchange.request, exchange, body) else "read"
    if is_beacon(call, exchange.request, exchange, body):
        return "beacon"
    if stated := graphql_role(call):
        return stated
    if call.method in ("PUT", "PATCH", "DELETE") or is_redirect(exchange):
        return "write"
    # A search that is only acknowledged was stored, for a later read to answer. An empty answer found nothing.
    stored = only_acknowledges(exchange, body) and (body or not exchange.response or exchange.response.status != 200)
    if looks_like_search(call) and not (deliberate and stored):
        return "read"
    return "write" if deliberate or sets_cookie else "read"


def only_moves(exchange: Exchange) -> bool:
    """Whether a request did nothing: it got no answer, a permanent redirect, or one to a login page."""
    response = exchange.response
    if response is None:
        return True
    to_login = vocabulary.LOGIN_ADDRESS.search(header(response.headers, "location"))
    return response.status in (301, 308) or to_login is not None


def ends_session(exchange: Exchange) -> bool:
    """Whether the answer deletes a session's cookie that the request had."""
    sent = cookies_of(exchange.request)
    deleted = (name for name, value in cookies_after(exchange).items() if not value)
    return any(sent.get(name) and vocabulary.SESSION_NAMES.search(name) for name in deleted)


def may_act(exchange: Exchange, body: bytes) -> bool:
    """Whether a GET was answered as an action is, and not as a page is."""
    return (only_acknowledges(exchange, body) and not only_moves(exchange)) or ends_session(exchange)


def is_about_session(call: Call) -> bool:
    """Whether a write only logs in or out."""
    return any(map(vocabulary.is_password_field, call.fields)) or bool(words(call) & LEAVING)


def sweeps(call: Call) -> bool:
    """Whether a write cannot change places with any other."""
    password = any(map(vocabulary.is_password_field, call.fields))
    return password or call.method == "DELETE" or bool(words(call) & SWEEPING)


def record_place(one: Call, other: Call) -> int | None:
    """Where the paths differ, if the calls do the same to two records: 1 for `PUT /notes/3` and `PUT /notes/8`."""
    if (one.method, one.origin, len(one.path)) != (other.method, other.origin, len(other.path)):
        return None
    differing = [place for place, pair in enumerate(zip(one.path, other.path, strict=True)) if pair[0] != pair[1]]
    if len(differing) != 1 or one.fields.keys() != other.fields.keys():
        return None
    return differing[0] if differing[0] in record_places(one) else None


def record_places(call: Call) -> range:
    """Where a path may name a record: not first, nor last in a POST, since /cart/add and /cart/remove end in verbs."""
    return range(1, len(call.path) - 1 if call.method == "POST" else len(call.path))
