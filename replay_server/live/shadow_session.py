"""A session on the live site that follows an episode, so that it can be asked what the recording lacks.

The episode's browser has the recording's cookies and tokens. The shadow has the live site's. It catches up by sending
the episode's pages and writes again, in their order.
"""

import asyncio
import logging
import re
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from replay_server.episodes.cookie_jar import CookieJar, with_cookies
from replay_server.episodes.episode import Episode
from replay_server.episodes.relaying import Relayed
from replay_server.episodes.served import Served
from replay_server.index.entries import Entry, Timeline
from replay_server.live import counterparts
from replay_server.live.keeping import Fetch
from replay_server.live.relays import LiveSite
from replay_server.live.site_client import NotRelayed, SiteClient
from replay_server.matching.matching import Asked
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_of
from replay_server.requests.fields import plain_value
from storage.records.http import Request, header

log = logging.getLogger(__name__)

ANSWER_SECONDS = 30
OWN = "own"  # in place of a twin: the episode was served this very session's answer
LOOKBACK = 200  # earlier responses in which a value is sought
LONG_ID = re.compile(r"(?=[\w-]*\d)[\w-]{6,}")
ANOTHER_ANSWER = "the live site no longer answers this episode's earlier requests as the recording does"


class Unfit(NotRelayed):
    """The live site does not stand as the recording did."""


class ShadowSession:
    """Follows what an episode has been served since it last started, and has come as far as `place` in that list.

    It `is_current` until the site is reset or gets another owner. `writes` counts those of the episode's that it has
    made. `fetches` has its traffic that is yet to be kept. Apart from those, it sees stand-ins and no secrets.
    """

    def __init__(self, site: LiveSite, client: SiteClient, episode: Episode, is_current: Callable[[], bool]) -> None:
        self.is_current = is_current
        self.first_place = self.place = episode.restarted_at
        self.writes = 0
        self.fetches: list[Fetch] = []
        self.lender: Timeline | None = None
        self.borrowed_writes: Sequence[Entry] = ()
        self._site = site
        self._client = client
        self._served = episode.served
        self._starting_cookies = {(each["name"], each.get("value")) for each in episode.visit.conditions.cookies}
        self._jar = CookieJar()
        self._twins: dict[int, str] = {}  # by place, the text of the live answer to the same request, or OWN
        self._repeated: dict[Entry, str] = {}
        self._text_at = lru_cache(LOOKBACK)(self._served_text)

    @property
    def is_before_write(self) -> bool:
        return self._served[self.place].is_write and self.place not in self._twins

    def borrow(self, lender: Timeline, writes: int, place: int) -> None:
        """Go on from this place in a recorded visit's own session, whose first `writes` are the episode's."""
        self.lender, self.borrowed_writes = lender, lender.writes[:writes]
        self.writes, self.place = writes, place
        self._twins = dict.fromkeys(range(place), OWN)
        for entry in lender.entries:
            self._jar.note_sent(entry.exchange.request)
            if entry.exchange.response:
                self._jar.note_given(entry.exchange.request.url, entry.exchange.response.headers)

    def note_own(self, place: int, is_write: bool) -> None:
        """The episode is served this session's own answer at this place, so that needs no repeating."""
        self._twins[place] = OWN
        if is_write:
            self.writes += 1

    async def follow(self) -> None:
        """Take the next thing that the episode was served, and send it too if it can bear on the session."""
        if self.is_before_write:
            await self._repeat(self.place)
            self.writes += 1
        elif self.place not in self._twins and self._shapes_session(self._served[self.place]):
            await self._repeat(self.place)
        self.place += 1

    async def send(self, asked: Asked, before: int | None = None, is_kept: bool = True) -> Relayed:
        """The site's answer to one of the episode's requests, which came `before` this place or after them all."""
        request = await self._with_live_values(asked, len(self._served) if before is None else before)
        request = self._site.revealed(self._with_live_cookies(request))
        await self._site.politeness.wait_turn(request)
        started = time.time()
        try:
            answer = await asyncio.wait_for(self._client.send(request), ANSWER_SECONDS)
        except TimeoutError:
            raise NotRelayed(f"the live site did not answer within {ANSWER_SECONDS} seconds") from None
        self._jar.note_given(request.url, self._site.hidden_headers(answer.headers))
        if is_kept and answer.rest is None and self.is_current():
            self.fetches.append(Fetch(request, answer, started, time.time()))
        return answer

    async def read(self, asked: Asked, before: int | None = None, is_kept: bool = True) -> Relayed:
        """Like `send`, for our own use: with stand-ins, and of a stream only the start."""
        answer = await self.send(asked, before, is_kept)
        if answer.rest:
            await answer.rest.aclose()
        return Relayed(answer.status, self._site.hidden_headers(answer.headers), self._site.secrets.hide(answer.body))

    def _shapes_session(self, served: Served) -> bool:
        """A page or a redirect may leave a mark in the session, and so may whatever sets a cookie."""
        is_page = roles.is_navigation(served.asked.request)
        has_effect = is_page or bool(header(served.headers, "set-cookie") or header(served.headers, "location"))
        return has_effect and self._can_read_again(served)

    def _can_read_again(self, served: Served) -> bool:
        entry = served.entry
        if entry and (entry.role == "beacon" or entry.long_poll or entry.exchange.messages or entry.exchange.fault):
            return False
        is_own = self._site.is_own(served.asked.request.url)
        return served.status < 400 and is_own and not self._site.needs_consent(served.asked)

    async def _repeat(self, place: int) -> None:
        served = self._served[place]
        is_plain_read = not served.is_write and served.status == 200
        if is_plain_read and served.entry in self._repeated:
            self._twins[place] = self._repeated[served.entry]
            return
        answer = await self.read(served.asked, before=place)
        url = served.asked.request.url
        if _outcome(url, answer) != _outcome(url, served):
            log.debug(
                "The live site answered %s with %d, not %d", served.asked.reduced.key, answer.status, served.status
            )
            raise Unfit(ANOTHER_ANSWER)
        self._twins[place] = counterparts.text_of(answer.headers, answer.body)
        if is_plain_read and served.entry:
            self._repeated[served.entry] = self._twins[place]

    async def _with_live_values(self, asked: Asked, before: int) -> Request:
        """Tokens are replaced, and so are the ids that writes were answered with. Any other value names content."""
        found = {}
        for value, is_token in counterparts.carried_by(asked):
            places = (each for each in self._places_before(before) if is_token or self._served[each].is_write)
            issuers = [each for each in places if counterparts.has_value(self._text_at(each), value)]
            # A write's answer also quotes what was there before it, and what it was sent.
            if issuers and (is_token or not self._was_known(value, issuers[0])):
                found[value] = await self._counterpart(value, issuers[::-1])
        return counterparts.with_values(asked.request, {old: new for old, new in found.items() if old != new})

    def _places_before(self, end: int) -> list[int]:
        """The latest responses, and every write's, since a login's token may be used for long after."""
        places = range(self.first_place, end)
        return [place for place in places if place >= end - LOOKBACK or self._served[place].is_write]

    def _was_known(self, value: str, place: int) -> bool:
        earlier = self._places_before(place)
        was_sent = value in map(plain_value, self._served[place].asked.call.fields.values())
        return was_sent or any(counterparts.has_value(self._text_at(each), value) for each in earlier)

    async def _counterpart(self, value: str, issuers: Sequence[int]) -> str:
        for place in issuers:
            if place not in self._twins and self._can_read_again(self._served[place]):
                await self._repeat(place)
            twin = self._twins.get(place)
            if twin == OWN:
                return value
            if twin and (found := counterparts.counterpart(value, self._text_at(place), twin)):
                return found
        if any(place in self._twins for place in issuers):
            raise NotRelayed("it carries a value that the recording issued, and the live site's own was not found")
        return value

    def _served_text(self, place: int) -> str:
        served = self._served[place]
        is_asset = served.entry is not None and served.entry.role == "asset"
        return counterparts.text_of(served.headers, b"" if is_asset else served.body())

    def _with_live_cookies(self, request: Request) -> Request:
        """What the browser was given makes way for the live session's cookies. What its pages made, stays."""
        issued = set()
        for served in self._served:
            for line in (value for name, value in served.headers if name.lower() == "set-cookie"):
                name, _, value = line.partition(";")[0].partition("=")
                issued.add((name.strip(), value))
        own = {name: value for name, value in cookies_of(request).items() if (name, value) not in issued}
        made_by_pages = {name: value for name, value in own.items() if (name, value) not in self._starting_cookies}
        return with_cookies(request, own | self._jar.cookies_for(request.url) | made_by_pages)


def _outcome(url: str, answer: Relayed | Served) -> tuple[int, str]:
    """A response's status, and the path that it leads to without any long id."""
    location = header(answer.headers, "location")
    status = 200 if answer.status == 206 else answer.status
    return status, LONG_ID.sub("", urlsplit(urljoin(url, location)).path) if location else ""
