"""Reading past interim responses, such as 103 Early Hints, to the final one.

mitmproxy does so for HTTP/2. Over HTTP/1.1 it takes the first status line for the answer, and has no hook for this.
"""

import re

from mitmproxy.proxy import events, layer
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http._http1 import Http1Client

INTERIM_STATUS = re.compile(rb"HTTP/1\.\d 1(?!01)\d\d")  # 101 is final: another protocol follows it


class _FinalResponseClient(Http1Client):
    def read_headers(self, event: events.ConnectionEvent) -> layer.CommandGenerator[None]:
        while isinstance(event, events.DataReceived) and INTERIM_STATUS.match(bytes(self.buf)):
            if self.buf.maybe_extract_lines() is None:
                return  # the rest of its headers is still to come
        yield from super().read_headers(event)


def skip_interim_responses() -> None:
    """Make mitmproxy use our HTTP/1 client, in this whole process."""
    vars(http)["Http1Client"] = _FinalResponseClient
