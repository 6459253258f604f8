"""mitmproxy's flows, live or from a file."""

from collections.abc import Iterator
from typing import BinaryIO

from mitmproxy import exceptions, http, io, websocket

from storage.formats.source import CutOff, Source, ascii_host
from storage.records.compression import decompress
from storage.records.http import Exchange, Fault, Headers, Message, Request, Response, header, without

PROXY_HEADERS = frozenset({"proxy-authorization", "proxy-connection"})


def response_headers(message: http.Message) -> Headers:
    return tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in message.headers.fields)


def request_of(flow: http.HTTPFlow) -> Request:
    request = flow.request
    headers = without(response_headers(request), PROXY_HEADERS)
    return Request(request.method, _url(request), headers, request.raw_content or b"")


def _url(request: http.Request) -> str:
    """The URL as the client sent it. mitmproxy's own decodes a punycode host, and drops an IPv6 address's brackets."""
    sent = request.data.authority.decode("latin-1")
    if request.method == "CONNECT":
        return sent
    host_header = header(response_headers(request), "host")
    authority = (sent or host_header) if request.is_http2 or request.is_http3 else host_header
    if not authority:
        host = f"[{request.host}]" if ":" in request.host else ascii_host(request.host)
        authority = f"{host}:{request.port}"
    authority = authority.removesuffix(":443" if request.scheme == "https" else ":80")
    path = "" if request.path == "*" else request.data.path.decode("latin-1")
    return f"{request.scheme}://{authority}{path}"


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
    request = request_of(flow)
    answer = flow.response
    started = flow.request.timestamp_start
    if answer is None:
        return Exchange(request, None, started, started, fault="no response")
    headers, body = decompress(response_headers(answer), answer.raw_content or b"")
    fault: Fault | None = None
    if flow.error:
        fault = "incomplete"
    elif answer.raw_content is None:
        fault = "no body"
    messages: tuple[Message, ...] = ()
    if flow.websocket:
        messages, body = socket_messages(flow.websocket)
        fault = "open"
    response = Response(answer.status_code, headers, source.blobs.put(body))
    return Exchange(request, response, started, answer.timestamp_start, messages, fault, protocol=answer.http_version)
