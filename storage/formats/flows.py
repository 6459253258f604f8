"""mitmproxy's flows, live or from a file."""

from collections.abc import Iterator
from typing import BinaryIO

from mitmproxy import exceptions, http, io, websocket

from storage.compression import decompress
from storage.formats.source import CutOff, Source
from storage.traffic import Exchange, Fault, Headers, Message, Request, Response, without

PROXY_HEADERS = frozenset({"proxy-authorization", "proxy-connection"})


def response_headers(message: http.Message) -> Headers:
    return tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in message.headers.fields)


def request_of(flow: http.HTTPFlow) -> Request:
    request = flow.request
    url = request.pretty_url.encode(errors="surrogateescape").decode("latin-1")
    return Request(request.method, url, without(response_headers(request), PROXY_HEADERS), request.raw_content or b"")


def socket_messages(socket: websocket.WebSocketData) -> tuple[tuple[Message, ...], bytes]:
    sent = list(socket.messages)
    messages = tuple(Message(each.timestamp, len(each.content), each.from_client, not each.is_text) for each in sent)
    return messages, b"".join(each.content for each in sent)


def read_flows(file: BinaryIO, source: Source) -> Iterator[Exchange]:
    try:
        for flow in io.FlowReader(file).stream():
            if isinstance(flow, http.HTTPFlow) and flow.request.method != "CONNECT":
                yield _exchange(flow, source)
    except (exceptions.FlowReadException, IndexError, KeyError) as error:
        raise CutOff(str(error)) from None


def _exchange(flow: http.HTTPFlow, source: Source) -> Exchange:
    request, answer, started = request_of(flow), flow.response, flow.request.timestamp_start
    if answer is None:
        return Exchange(request, None, started, started, fault="no response")
    headers, body = decompress(response_headers(answer), answer.raw_content or b"")
    fault: Fault | None = "incomplete" if flow.error else "no body" if answer.raw_content is None else None
    messages: tuple[Message, ...] = ()
    if flow.websocket:
        (messages, body), fault = socket_messages(flow.websocket), "open"
    response = Response(answer.status_code, headers, source.blobs.put(body))
    return Exchange(request, response, started, answer.timestamp_start, messages, fault, protocol=answer.http_version)
