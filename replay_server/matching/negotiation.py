"""Whether a recorded response suits a request's `Accept`, `Range`, cookies and whatever else `Vary` names."""

import re
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from werkzeug.http import parse_accept_header

from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.matching.ranges import holds_range
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_of, is_preference
from storage.records.http import Difference, Request, Response, header, media_type


def objections(request: Request, entry: Entry, index: Index) -> list[Difference]:
    """The headers and cookies of a request for which the entry's response would be the wrong one."""
    recorded, response = entry.exchange.request, entry.exchange.response
    if response is None:
        return []
    varies = header(response.headers, "vary").lower()
    unsuited = [] if holds_range(request, recorded, response) else ["range"]
    if entry.role != "asset" and not _accepts(request, recorded, response, varies):
        unsuited.append("accept")
    for name, gist in (("accept-language", _language), ("user-agent", _device), ("referer", str)):
        if name not in varies:
            continue
        sent, known = header(request.headers, name), header(recorded.headers, name)
        if sent and known and gist(sent) not in (gist(known), ""):
            unsuited.append(name)
    if "origin" in re.split(r"[\s,]+", varies) and not _suits_origin(request, entry, index):
        unsuited.append("origin")
    found = [
        Difference(f"header.{name}", header(request.headers, name) or None, header(recorded.headers, name) or None)
        for name in unsuited
    ]
    if entry.role != "asset" and ("cookie" in varies or index.recording.learned.cookies):
        found += _cookie_objections(request, recorded, "cookie" in varies, index)
    ignoring = [rule for rule in index.rules.about(entry.call) if rule.verb == "ignore"] if found else []
    return [each for each in found if not any(rule.names(each.field) for rule in ignoring)]


def may_lead_elsewhere(request: Request, entry: Entry) -> Difference | None:
    """A write that led back to the page which had sent it, and that another page sends now.

    The site may return to whichever page sends it, or may always go to that one. The recording does not show which.
    """
    recorded = entry.exchange.request
    sent, known = header(request.headers, "referer"), header(recorded.headers, "referer")
    if not entry.exchange.response or not roles.is_redirect(entry.exchange) or not sent:
        return None
    if urljoin(recorded.url, header(entry.exchange.response.headers, "location")) != known:
        return None
    page = urlsplit(known).path
    is_named = page == urlsplit(recorded.url).path or not {page, known}.isdisjoint(entry.call.fields.values())
    return None if is_named or page == urlsplit(sent).path else Difference("header.referer", sent, known)


def _suits_origin(request: Request, entry: Entry, index: Index) -> bool:
    if _foreign_origin(request) == _foreign_origin(entry.exchange.request):
        return True
    if header(request.headers, "origin") or "Mozilla" in header(request.headers, "user-agent"):
        return False
    # A tool such as curl has no origin. It gets a page's response, unless one was recorded for no origin.
    recorded = index.by_key[entry.key]
    alike = (each for visit in recorded.lenders() for each in recorded[visit])
    return all(_foreign_origin(each.exchange.request) for each in alike)


def _foreign_origin(request: Request) -> str:
    """The `Origin` of a cross-origin request. Browsers differ in when they name a request's own, so that is none."""
    origin, target = header(request.headers, "origin"), urlsplit(request.url)
    return "" if origin == f"{target.scheme}://{target.netloc}" else origin


def _accepts(request: Request, recorded: Request, response: Response, varies: str) -> bool:
    """Whether the request wants the type that was served, or the same as the recorded request wanted."""
    sent, known = header(request.headers, "accept"), header(recorded.headers, "accept")
    if sent == known or sent in ("", "*/*"):
        return True
    favourite, kind = _favourite(sent), media_type(response.headers)
    if favourite in (kind, _favourite(known), kind.partition("/")[0] + "/*"):
        return True
    return known in ("", "*/*") and "*/*" in sent and not re.search(r"accept(,|$)", varies)


@lru_cache(maxsize=1024)
def _favourite(accept: str) -> str:
    """What an `Accept` or `Accept-Language` header prefers most, without its parameters."""
    best = parse_accept_header(accept).best or ""
    return best.partition(";")[0].lower()


def _language(accepted: str) -> str:
    return _favourite(accepted).partition("-")[0]


def _device(user_agent: str) -> str:
    """The kind of browser, or "" for a tool, which takes a page made for either."""
    if "Mozilla" not in user_agent:
        return ""
    return "mobile" if "Mobile" in user_agent else "desktop"


def _cookie_objections(request: Request, recorded: Request, varies: bool, index: Index) -> list[Difference]:
    """State stands in for the server's cookies. What is compared are preferences, such as a currency."""
    sent, known = cookies_of(request), cookies_of(recorded)
    selecting = set(index.recording.learned.cookies)
    if varies:
        for name, value in sent.items():
            made_by_page = name not in index.issued_cookies and is_preference(value)
            if made_by_page and (name in known or name not in index.known_cookies):
                selecting.add(name)
    return [
        Difference(f"cookie.{name}", sent.get(name), known.get(name))
        for name in sorted(selecting)
        if sent.get(name) != known.get(name)
    ]
