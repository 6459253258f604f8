"""A request as named fields, in which order and encoding no longer count.

`POST /cart?v=2` with the body `{"item": {"id": 7}}` has the fields `path.1` = "cart", `query.v` = "2" and
`json.item.id` = "=7". Stored tasks and misses hold these names and values, so their spelling must not change.
"""

import base64
import hashlib
import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from replay_server.requests import graphql_documents, multipart
from storage.records.compression import decompress
from storage.records.http import Headers, Request, header

Fields = dict[str, str]

# Beyond these limits a body or a query is matched whole, and not field by field.
DEPTH_LIMIT = 64
PART_LIMIT = 32
FIELD_LIMIT = 20_000
TEXT_LIMIT = 2**16  # a longer body of no known form is kept as a digest
BYTES_MARK = "\ufffd"  # starts a value that is not UTF-8. Each character after it is one byte: see `charsets`
JSON_STARTS = ("{", "[", "e")  # "e" begins an object in base64
DEFAULT_PORTS = {"http": ":80", "https": ":443"}
# Set by the browser or a proxy, or handled when a response is chosen. Any other header is the page's own doing.
AMBIENT_HEADERS = re.compile(
    r"accept(-.*)?|if-.*|sec-(?!websocket-protocol).*|proxy-.*|content-.*|x-forwarded-.*|x-browser-.*|x-client-data|"
    r"host|connection|keep-alive|cookie|referer|origin|user-agent|range|cache-control|pragma|priority|te|dnt|via|"
    r"upgrade-insecure-requests|transfer-encoding|expect|purpose|service-worker.*|save-data|ping-.*|http2-settings|"
    r"access-control-request-headers|available-dictionary|device-memory|dpr|viewport-width|rtt|downlink|ect|x-moz|alt-used"
)
# A packet type before the JSON, as in Socket.IO's `42["chat", "hello"]`.
FRAMED_JSON = re.compile(r"(\d+(?:/[^,]*,)?)([\[{].*)", re.DOTALL)
FORM_PAIRS = re.compile(rb"[\w.%\[\]-]+=[^&\s]*(&[\w.%\[\]-]+=[^&\s]*)*")


@dataclass(frozen=True, slots=True)
class Call:
    """A request as fields. Path segments are fields too: `path.1` and so on.

    `operation` tells apart the GraphQL or JSON-RPC calls that share one URL.
    """

    method: str
    origin: str
    path: tuple[str, ...]
    operation: str
    fields: Fields

    @property
    def endpoint(self) -> str:
        return endpoint_of(self.method, self.origin, self.path, self.operation)


@lru_cache(maxsize=4096)  # matching one request asks for it many times
def endpoint_of(method: str, origin: str, path: tuple[str, ...], operation: str) -> str:
    """The name by which rules and checks refer to a call, such as `POST https://shop.test/graphql#AddItem`."""
    escaped = (re.sub(r"[%/#\s]", lambda mark: f"%{ord(mark[0]):02X}", segment) for segment in path)
    return f"{method} {origin}/{'/'.join(escaped)}" + (f"#{operation}" if operation else "")


def parse(request: Request) -> Call:
    """The fields of a request's path, query and body, and of the headers that its page set."""
    parts = urlsplit(request.url)
    origin = f"{parts.scheme}://{parts.netloc.lower().removesuffix(DEFAULT_PORTS.get(parts.scheme, ''))}"
    path = tuple(text_of(_unquoted(segment)) for segment in parts.path.split("/")[1:]) or ("",)
    fields = {f"path.{place}": segment for place, segment in enumerate(path, 1)}
    _add_pairs(fields, "query", parts.query)
    for name, value in request.headers:
        field = _header_field(name)
        if field == "header.upgrade":
            if value.lower() != "h2c":  # an offer to go on in HTTP/2 asks for nothing different
                _add(fields, field, value.lower())
        elif field:
            _add(fields, field, value)
    if request.body:
        _add_body(fields, request.headers, request.body)
    return Call(request.method, origin, path, _operation(fields), fields)


def parse_message(socket: Call, data: bytes) -> Call:
    """A WebSocket message from the page, as a call with the method SEND."""
    fields = {name: value for name, value in socket.fields.items() if name.startswith("path.")}
    text = text_of(data)
    if framed := FRAMED_JSON.fullmatch(text):
        fields["frame"], text = framed.groups()
    if not _add_json_text(fields, "json", text, 0):
        fields["message"] = _without_json_parts(fields, text) if "\0" in text else text
    return Call("SEND", socket.origin, socket.path, _operation(fields), fields)


def _without_json_parts(fields: Fields, text: str) -> str:
    """Add the JSON objects inside a binary message as `part[0]` and so on, and return what is around them."""
    around: list[str] = []
    position = searched = 0
    while (start := text.find('{"', searched)) >= 0 and len(around) < PART_LIMIT:
        try:
            end = json.JSONDecoder().raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            break
        searched = end
        if _add_json_text(fields, f"part[{len(around)}]", text[start:end], 0):
            around.append(text[position:start])
            position = end
    return "{json}".join([*around, text[position:]])


@lru_cache(maxsize=4096)
def leaf(field: str) -> str:
    """The last name in a field's path: `city` for `json.variables.city[0]`."""
    return re.split(r"[.:]", re.sub(r"\[\d+\]|#\d+", "", field))[-1]


def plain_value(value: str) -> str:
    """Without the mark that tells JSON's 40 from its "40"."""
    return value.removeprefix("=")


@lru_cache(maxsize=4096)
def _header_field(name: str) -> str:
    return "" if AMBIENT_HEADERS.fullmatch(name.lower()) else f"header.{name.lower()}"


def _unquoted(text: str) -> bytes:
    return unquote_to_bytes(text.encode("latin-1", "replace"))


def text_of(data: bytes) -> str:
    """Distinct bytes give distinct text, in whatever charset the page used."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return BYTES_MARK + data.decode("latin-1")


def _add(fields: Fields, name: str, value: str, depth: int = 0) -> None:
    """Add one field, and the fields of any JSON inside it.

    A repeated name is numbered (`query.tag`, `query.tag#2`), because a site may give the order meaning.
    """
    if name in fields:
        counter = f"{name}#count"
        count = int(fields.get(counter, 1)) + 1
        fields[counter] = str(count)
        name = f"{name}#{count}"
    if value[:1] in JSON_STARTS and _add_json_text(fields, f"{name}:json", value, depth + 1):
        fields[name] = "{json}"
    elif name.endswith(".query"):
        fields[name] = graphql_documents.without_layout(value)
    else:
        fields[name] = value


def _name(text: str) -> str:
    # A name must not be able to pose as a path through other names.
    return re.sub(r"[\\.:#]|\[(?=\d)", r"\\\g<0>", text) if not text.isalnum() else text


def _add_pairs(fields: Fields, prefix: str, encoded: str) -> None:
    """Add the `name=value` pairs of a query or a form."""
    pairs = [pair for pair in encoded.split("&") if pair]
    if len(pairs) > FIELD_LIMIT:
        fields[prefix] = _digest(encoded.encode())
        return
    for pair in pairs:
        name, equals, value = pair.replace("+", " ").partition("=")
        if equals:
            _add(fields, f"{prefix}.{_name(text_of(_unquoted(name)))}", text_of(_unquoted(value)))
        else:
            _add(fields, prefix, text_of(_unquoted(name)))


def _add_json_text(fields: Fields, prefix: str, text: str, depth: int) -> bool:
    """Add the leaves of a JSON object or list, and say whether the text was one. If not, add nothing."""
    found: Fields = {}
    try:
        if text.startswith("eyJ"):  # base64 for the start of an object
            text = base64.b64decode(text.replace("-", "+").replace("_", "/") + "==", validate=False).decode()
        value = json.loads(text, parse_float=_Number, parse_int=_Number, parse_constant=_Number)
        if not isinstance(value, dict | list):
            return False
        _add_json(found, prefix, value, depth)
    except (ValueError, RecursionError):
        return False
    fields.update(found)
    return True


class _Number(str):
    """Kept as written, because a float would merge large ids."""


def _add_json(fields: Fields, name: str, value: Any, depth: int) -> None:
    """Add a value's leaves. All but strings start with "=", so that 40 and "40" differ."""
    if depth > DEPTH_LIMIT or len(fields) > FIELD_LIMIT:
        raise ValueError("too large to match by field")
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            _add_json(fields, f"{name}.{_name(key)}", inner, depth + 1)
    elif isinstance(value, list) and value:
        for place, inner in enumerate(value):
            _add_json(fields, f"{name}[{place}]", inner, depth + 1)
    elif isinstance(value, _Number):
        is_decimal = re.fullmatch(r"-?\d+\.\d+", value)
        fields[name] = "=" + (value.rstrip("0").rstrip(".") if is_decimal else value)
    elif isinstance(value, str):
        value = value.encode(errors="backslashreplace").decode()
        if value.startswith(("=", "\\")):  # escaped, so that a string cannot pose as a number
            value = "\\" + value
        _add(fields, name, value, depth)
    else:
        fields[name] = f"={json.dumps(value)}"


def _add_body(fields: Fields, headers: Headers, body: bytes) -> None:
    """Add a body by its real form. Pages often send JSON or a form under another `Content-Type`."""
    kind = header(headers, "content-type")
    _, body = decompress(headers, body)
    boundary = re.search(r'boundary="?([^";]+)', kind) if kind.lower().startswith("multipart/") else None
    if boundary and _add_parts(fields, body, boundary[1].encode("latin-1")):
        return
    if body.lstrip()[:1] in (b"{", b"[") and _add_json_text(fields, "json", text_of(body), 0):
        return
    if "x-www-form-urlencoded" in kind.lower() or (len(body) < TEXT_LIMIT and FORM_PAIRS.fullmatch(body)):
        _add_pairs(fields, "form", body.decode("latin-1"))
    elif "graphql" in kind:
        _add(fields, "json.query", text_of(body))
    else:
        fields["body"] = text_of(body) if len(body) <= TEXT_LIMIT else _digest(body)


def _add_parts(fields: Fields, body: bytes, boundary: bytes) -> bool:
    """Add a multipart body's parts, and say whether it could be read. An upload counts by its name and digest."""
    parts = multipart.parts_of(body, boundary, FIELD_LIMIT)
    if parts is None:
        return False
    for part in parts:
        value = text_of(part.content) if part.filename is None else f"{text_of(part.filename)} {_digest(part.content)}"
        _add(fields, f"form.{_name(text_of(part.name))}", value)
    return True


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def _operation(fields: Fields) -> str:
    """The GraphQL operation or JSON-RPC method that the fields name, or ""."""
    named = fields.get("json.operationName") or fields.get("query.operationName")
    if "json.jsonrpc" in fields:
        named = fields.get("json.method")
    if not named or named == "=null":
        named = graphql_documents.operation_name(fields.get("json.query", ""))
    return re.sub(r"\s", "_", named)
