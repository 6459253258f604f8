"""Following a session's cookies from its traffic."""

import time
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlsplit

from werkzeug.http import parse_date

from replay_server.requests.cookies import cookies_of, has_expired
from storage.records.http import Headers, Request, header, without


class _Scope(NamedTuple):
    """Where a cookie is sent. A `domain` that starts with a dot has its subdomains too."""

    name: str
    domain: str
    path: str

    def covers(self, url: str) -> bool:
        parts = urlsplit(url)
        host, path = parts.hostname or "", parts.path or "/"
        has_host = f".{host}".endswith(self.domain) if self.domain.startswith(".") else host == self.domain
        return has_host and f"{path}/".startswith(self.path.rstrip("/") + "/")


class CookieJar:
    """The cookies that responses have set, and those that requests show a page to have made."""

    def __init__(self) -> None:
        self._values: dict[_Scope, str] = {}

    def cookies_for(self, url: str) -> dict[str, str]:
        """Of two with one name, that with the longer path counts."""
        scopes = sorted((scope for scope in self._values if scope.covers(url)), key=lambda scope: len(scope.path))
        return {scope.name: self._values[scope] for scope in scopes}

    def note_sent(self, request: Request) -> None:
        """A request does not say where else its cookies go, so a new one is taken to be for its whole host."""
        for name, value in cookies_of(request).items():
            known = [scope for scope in self._values if scope.name == name and scope.covers(request.url)]
            if value not in (self._values[scope] for scope in known):
                for scope in known or [_Scope(name, urlsplit(request.url).hostname or "", "/")]:
                    self._values[scope] = value

    def note_given(self, url: str, headers: Headers) -> None:
        parts = urlsplit(url)
        for line in (value for name, value in headers if name.lower() == "set-cookie"):
            (name, _, value), *others = (piece.strip().partition("=") for piece in line.split(";"))
            attributes = {key.lower(): text for key, _, text in others}
            domain = attributes.get("domain", "").lstrip(".").lower()
            path = attributes.get("path") or parts.path.rpartition("/")[0] or "/"
            scope = _Scope(name.strip(), f".{domain}" if domain else parts.hostname or "", path)
            if not scope._replace(path="/").covers(url):
                continue  # a browser takes no cookie for another host
            self._values.pop(scope._replace(domain=parts.hostname or ""), None)  # where `note_sent` may have put it
            if has_expired(line, _issued_at(headers)):
                self._values.pop(scope, None)
            else:
                self._values[scope] = value


def _issued_at(headers: Headers) -> float:
    """The response's own date, since it may be a recorded one."""
    issued = parse_date(header(headers, "date"))
    return issued.timestamp() if issued else time.time()


def with_cookies(request: Request, cookies: dict[str, str]) -> Request:
    """The request with these cookies in place of its own."""
    line = "; ".join(f"{name}={value}" for name, value in cookies.items())
    return replace(request, headers=without(request.headers, {"cookie"}) + ((("Cookie", line),) if line else ()))
