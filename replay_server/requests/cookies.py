"""Cookies in requests and responses."""

import re
from collections.abc import Iterator

from storage.records.http import Exchange, Request, header

PREFERENCE_LENGTH = 40
# Six digits in a row, or eight characters that mix letters and digits.
ID_OR_TIME = re.compile(r"\d{6}|(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{8}")
DELETING = re.compile(r";\s*max-age=(0|-\d+)\s*(;|$)", re.IGNORECASE)


def cookies_of(request: Request) -> dict[str, str]:
    """The cookies that a request sent, with their values as they were written."""
    pairs = (pair.strip().partition("=") for pair in header(request.headers, "cookie").split(";") if pair.strip())
    return {name: value for name, _, value in pairs}


def set_cookie_lines(exchange: Exchange) -> Iterator[tuple[str, str, str]]:
    """The name, the value and the whole line of each Set-Cookie header of the response."""
    for header_name, line in exchange.response.headers if exchange.response else ():
        if header_name.lower() == "set-cookie":
            name, _, value = line.partition(";")[0].partition("=")
            yield name.strip(), value, line


def cookies_set(exchange: Exchange) -> dict[str, str]:
    """The cookies that the response set, without their attributes."""
    return {name: value for name, value, _ in set_cookie_lines(exchange)}


def changes_cookies(exchange: Exchange) -> bool:
    """Whether the response sets a cookie, or deletes one that the browser had. Some sites delete one on every page."""
    had = cookies_of(exchange.request)
    return any(not DELETING.search(line) or name in had for name, _, line in set_cookie_lines(exchange))


def is_preference(value: str) -> bool:
    """Whether a value is short and readable, as a language or a currency is, and an id or a time is not."""
    return len(value) <= PREFERENCE_LENGTH and not ID_OR_TIME.search(value)
