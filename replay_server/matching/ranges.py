"""Byte ranges: which bytes a request asks for, and whether a recorded response holds them."""

from dataclasses import dataclass, replace

from werkzeug.http import parse_content_range_header, parse_range_header

from storage.records.http import Request, Response, header, without


@dataclass(frozen=True, slots=True)
class ByteRange:
    """Bytes `first` to `last`, both included, of a resource of `total` bytes."""

    first: int
    last: int
    total: int

    @classmethod
    def whole(cls, total: int) -> "ByteRange":
        return cls(0, total - 1, total)


def stored_range(response: Response) -> ByteRange | None:
    """What a partial response holds, if it is one range of a known total."""
    stated = parse_content_range_header(header(response.headers, "content-range")) if response.status == 206 else None
    if stated is None or stated.units != "bytes" or stated.start is None or not stated.stop or not stated.length:
        return None
    return ByteRange(stated.start, stated.stop - 1, stated.length)


def asked_range(request: Request, total: int) -> ByteRange | None:
    """The one range that a request asks for. None if it asks for several or for none, or its header is invalid."""
    asked = parse_range_header(header(request.headers, "range"))
    if asked is None or asked.units != "bytes" or len(asked.ranges) != 1:
        return None
    start, stop = asked.ranges[0]
    if start < 0:  # counted from the end
        start = max(0, total + start)
    return ByteRange(start, min(stop or total, total) - 1, total)


def holds_range(request: Request, recorded: Request, response: Response) -> bool:
    """Whether the bytes that `request` asks for can be cut from the response to `recorded`."""
    if response.status not in (206, 416):
        return True
    request = without_void_range(request, recorded, response)
    if header(request.headers, "range") == header(recorded.headers, "range"):
        return True
    stored = stored_range(response)
    if stored is None:
        return False
    asked = asked_range(request, stored.total) or ByteRange.whole(stored.total)
    open_ended = header(request.headers, "range").endswith("-")
    return stored.first <= asked.first <= stored.last and (open_ended or asked.last <= stored.last)


def without_void_range(request: Request, recorded: Request, response: Response) -> Request:
    """The request without its `Range`, where `If-Range` names another version or a HEAD is answered from a GET."""
    if not header(request.headers, "range"):
        return request
    if request.method == recorded.method and _meets_if_range(request, recorded, response):
        return request
    return replace(request, headers=without(request.headers, {"range"}))


def _meets_if_range(request: Request, recorded: Request, response: Response) -> bool:
    validator = header(request.headers, "if-range")
    if not validator:
        return True
    if response.status in (206, 416) and validator == header(recorded.headers, "if-range"):
        return True  # the site itself accepted it
    if validator.startswith("W/"):
        return False  # a weak tag does not promise the same bytes
    return validator in (header(response.headers, "etag"), header(response.headers, "last-modified"))
