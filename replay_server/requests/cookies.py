"""Cookies in requests and responses."""

import re

from storage.records.http import Exchange, Request, header


def cookies_of(request: Request) -> dict[str, str]:
    pairs = (pair.strip().partition("=") for pair in header(request.headers, "cookie").split(";") if pair.strip())
    return {name: value for name, _, value in pairs}


def cookies_set(exchange: Exchange) -> dict[str, str]:
    lines = (
        (value for name, value in exchange.response.headers if name.lower() == "set-cookie")
        if exchange.response
        else ()
    )
    return {name.strip(): value for name, _, value in (line.partition(";")[0].partition("=") for line in lines)}


def is_preference(value: str) -> bool:
    """Short and readable, as a language or a currency is, and an id or a time is not."""
    return len(value) <= 40 and not re.search(r"\d{6}|(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{8}", value)
