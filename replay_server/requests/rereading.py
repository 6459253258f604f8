"""Telling the reads that may be sent again from those that act, or that work only once."""

import re

from replay_server.requests import roles
from replay_server.requests.fields import Call, leaf
from replay_server.requests.risky_links import is_risky_link
from replay_server.requests.rules import Rules
from replay_server.requests.vocabulary import FORGERY_NAMES, WRITING
from storage.records.http import Exchange, header, media_type

FILLED_EDITOR = re.compile(rb"<textarea\b[^>]*>\s*[^<\s]|contenteditable", re.IGNORECASE)


def can_be_read_again(call: Call, exchange: Exchange, body: bytes, rules: Rules, deliberate: bool = True) -> bool:
    """Whether it is a page or data with no sign of acting. `deliberate` is false if the page sent it by itself."""
    response = exchange.response
    if call.method in ("HEAD", "OPTIONS") or not roles.is_safe_by_protocol(call):
        return False
    if exchange.fault or exchange.messages or roles.is_plain_file(exchange):
        return False
    if not response or response.status != 200 or roles.ends_session(exchange):
        return False
    is_text = any(word in media_type(response.headers) for word in ("text", "json", "xml"))
    downloaded = header(response.headers, "content-disposition").startswith("attachment")
    signed = any(name.startswith("query.") and FORGERY_NAMES.search(leaf(name)) for name in call.fields)
    said = roles.words(call) & WRITING
    if said == {"edit"} and _is_plain_form_or_list(call, exchange, body):
        said = frozenset()
    sounds_active = said or is_risky_link(rules, exchange.request.url)
    acknowledged = deliberate and roles.only_acknowledges(exchange, body)
    return is_text and not (downloaded or signed or sounds_active or acknowledged)


def _is_plain_form_or_list(call: Call, exchange: Exchange, body: bytes) -> bool:
    """Many sites keep their lists and forms under "edit". It is opening a text for editing that may take a lock."""
    is_page = exchange.response is not None and "html" in media_type(exchange.response.headers)
    return is_page and not roles.selectors(call) and not FILLED_EDITOR.search(body)
