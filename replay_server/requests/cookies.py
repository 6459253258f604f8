"""Cookies in requests and responses."""

import re
from collections.abc import Iterator

from werkzeug.http import parse_date

from storage.records.http import Exchange, Request, header

PREFERENCE_LENGTH = 40
# Six digits in a row, or eight characters that mix letters and digits.
ID_OR_TIME = re.compile(r"\d{6}|(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{8}")
MAX_AGE = re.compile(r";\s*max-age\s*=\s*(-?\d{1,20})\s*(;|$)", re.IGNORECASE)
EXPIRES = re.compile(r";\s*expires\s*=([^;]*)", re.IGNORECASE)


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


def cookies_after(exchange: Exchange) -> dict[str, str]:
    """The cookies that the response set, as the browser then has them. One that it deleted or emptied is ""."""
    return {
        name: "" if value.strip() in ("", '""') or has_expired(line, exchange.answered) else value
        for name, value, line in set_cookie_lines(exchange)
    }


def has_expired(line: str, now: float) -> bool:
    """Whether a Set-Cookie line has a browser drop its cookie. `Max-Age` outranks `Expires`."""
    if max_age := MAX_AGE.search(line):
        return int(max_age[1]) <= 0
    expires = EXPIRES.search(line)
    expiry = parse_date(expires[1].strip()) if expires else None
    return expiry is not None and expiry.timestamp() <= now


def changes_cookies(exchange: Exchange) -> bool:
    """Whether the response sets a cookie, or deletes one that the browser had. Some sites delete one on every page."""
    had = cookies_of(exchange.request)
    return any(value or had.get(name) for name, value in cookies_after(exchange).items())


def is_preference(value: str) -> bool:
    """Whether a value is short and readable, as a language or a currency is, and an id or a time is not."""
    return len(value) <= PREFERENCE_LENGTH and not ID_OR_TIME.search(value)
