"""Working out what to record next in one state. It reads the recording and the browser's notes, and sends nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from replay_server.index.index import Index
from replay_server.live.exploring.account import Account
from replay_server.live.exploring.browsing import CONTROL_LIMIT, Seen
from replay_server.live.exploring.caution import Caution
from replay_server.live.exploring.errands import Errand, Errands, Template
from replay_server.live.exploring.frontier import Frontier, Lead
from replay_server.live.exploring.keeping import Keeper
from replay_server.live.exploring.moves import Move, Wanted, form_moves, link_moves, searches, words_in
from replay_server.live.exploring.pages import Link, Page, address
from replay_server.live.exploring.reader import Requests
from replay_server.requests import roles
from replay_server.requests.fields import parse
from replay_server.requests.rewriting import with_field
from storage.records.http import Exchange, Request, header, media_type

PAGING_CHANCE = 0.7  # that an agent which has turned a page turns the next too
LEAST_CHANCE = 1e-5  # at which paging ends
CONTROL_CHANCE = 0.3
TYPED_SEARCHES = 30  # that are typed into one box in the browser


@dataclass
class Scope:
    """How far to go: `depth` moves from the seeds. Unless it is `links_only`, there are searches, lists and paging too.

    `notes` has what the browser has seen, by the name of its errand. An errand that is there is not run again.
    """

    depth: int
    links_only: bool = False
    wanted: Wanted = field(default_factory=Wanted)
    notes: dict[str, Seen] = field(default_factory=dict)


@dataclass(frozen=True)
class Fetch:
    """A request to send. A page's has its `lead`, and a file's has none."""

    request: Request
    lead: Lead | None = None


class Survey:
    """Walks from the seeds through the pages that are recorded, and stops at those that are not."""

    def __init__(
        self, index: Index, keeper: Keeper, requests: Requests, caution: Caution, account: Account, scope: Scope
    ) -> None:
        self.frontier = Frontier()
        self.errands = Errands(scope.notes)
        self._index = index
        self._keeper = keeper
        self._requests = requests
        self._caution = caution
        self._account = account
        self._scope = scope
        self._templates: dict[str, Template] = defaultdict(Template)
        self._moves: dict[str, list[Move]] = {}
        self._examined: set[str] = set()  # the pages whose files and errands have been queued
        self._left_out: set[str] = set()
        self._files: list[Fetch] = []
        self._known_files: set[str] = set()
        self._has_tried_a_link = False
        self._needs_clicks = False

    def seed(self, url: str, chance: float) -> None:
        if url := address(url, ""):
            self._add(Lead(url, chances={0: chance}))

    def next_batch(self, size: int) -> list[Fetch]:
        """The likeliest requests that have no recording. There are none while an urgent errand waits."""
        self._finish_known_errands()
        batch, self._files = self._files[:size], self._files[size:]
        keys: set[str] = set()
        twins = []
        while self.frontier and len(batch) < size and not self._is_held_up():
            lead = self.frontier.pop()
            request = self._requests.for_page(lead.url, lead.referer)
            if lead.url in self._left_out:
                continue
            if exchange := self._keeper.recorded(request):
                self._go_through(lead, exchange)
                self._finish_known_errands()
            elif reason := self._caution.against(request):
                self._leave_out(lead.url, reason)
            elif (key := self._keeper.key_of(request)) in keys:
                twins.append(lead)
            else:
                keys.add(key)
                batch.append(Fetch(request, lead))
        for lead in twins:
            self.frontier.add(lead)
        return batch

    def put_back(self, batch: Iterable[Fetch]) -> None:
        for fetch in batch:
            if fetch.lead:
                self.frontier.add(fetch.lead)
            elif not self._caution.against(fetch.request):
                self._files.append(fetch)

    def note_fetched(self, batch: Iterable[Fetch]) -> None:
        """Go on from the pages of a batch that were kept."""
        for lead, request in ((each.lead, each.request) for each in batch if each.lead):
            if exchange := self._keeper.recorded(request):
                self._go_through(lead, exchange)
            else:
                self._left_out.add(lead.url)

    def next_errand(self) -> Errand | None:
        self._finish_known_errands()
        return self.errands.peek()

    def _is_held_up(self) -> bool:
        errand = self.errands.peek()
        return errand is not None and errand.is_urgent

    def _add(self, lead: Lead) -> None:
        if lead.url in self._examined and lead.moves >= self._scope.depth:
            return
        if self._requests.knows(lead.url):
            self.frontier.add(lead)
        else:
            self._account.skip(lead.url, "it is on another site")

    def _leave_out(self, url: str, reason: str) -> None:
        self._left_out.add(url)
        self._account.skip(url, reason)

    # Pages that are recorded.

    def _go_through(self, lead: Lead, exchange: Exchange) -> None:
        if exchange.response is None:
            return
        if roles.is_redirect(exchange):
            target = address(lead.url, header(exchange.response.headers, "location"))
            # Each redirect costs a little of the chance, so that a loop of them ends.
            chances = {moves: chance * 0.9 for moves, chance in lead.chances.items()}
            if target and (lead.url not in self._examined or lead.chance > LEAST_CHANCE):
                self._add(replace(lead, url=target, chances=chances))
            self._examined.add(lead.url)
        elif lead.url in self._moves:
            self._spread(lead, self._moves[lead.url])
        elif page := self._page_of(lead.url, exchange):
            self._examine(lead, page)

    def _page_of(self, url: str, exchange: Exchange | None = None) -> Page | None:
        exchange = exchange or self._keeper.recorded(self._requests.for_page(url))
        if exchange is None or exchange.response is None or "html" not in media_type(exchange.response.headers):
            return None
        return Page(url, exchange.response.headers, self._index.body(exchange))

    def _examine(self, lead: Lead, page: Page) -> None:
        template = self._templates[page.template]
        goes_on = lead.moves < self._scope.depth
        is_sample = goes_on and (lead.moves == 0 or not template.looks)
        if is_sample and self.errands.add(Errand("look", lead, template, lead.chance, is_urgent=True)):
            return
        if lead.url not in self._examined:
            self._examined.add(lead.url)
            self._queue_files(page, lead.url)
            self.errands.add(Errand("look", lead, template, lead.chance))
            # Looking at a view after "#" loads no new document either, so as a rule it does what its link would.
            if self._needs_clicks and lead.referer and "#" not in lead.url:
                self.errands.add(Errand("follow", lead, template, lead.chance))
        if goes_on:
            moves = self._moves[lead.url] = self._moves_from(lead, page, template)
            self.errands.add(Errand("controls", lead, template, lead.chance * _control_chance(page, moves)))
            self._spread(lead, moves)

    def _queue_files(self, page: Page, referer: str) -> None:
        for url, kind in page.files():
            if url not in self._known_files and self._requests.knows(url):
                self._known_files.add(url)
                request = self._requests.for_file(url, kind, referer)
                if not self._keeper.recorded(request) and not self._caution.against(request):
                    self._files.append(Fetch(request))

    def _moves_from(self, lead: Lead, page: Page, template: Template) -> list[Move]:
        written = self._followed(page.links(), lead.url)
        if seen := self._scope.notes.get(f"look {lead.url}"):
            places = {link.url: link.place for link in written}
            shown = [replace(link, place=places.get(link.url, "")) for link in self._followed(seen.shown, lead.url)]
            in_sight = {link.url for link in shown}
            others = {link.url: link for link in (*self._followed(seen.hidden, lead.url), *written)}
            hidden = [link for url, link in others.items() if url not in in_sight]
        else:
            shown = [link for link in written if link.place not in template.hidden_places]
            hidden = [link for link in written if link.place in template.hidden_places]
        moves = link_moves(shown, hidden, self._scope.wanted)
        if not self._scope.links_only and lead.moves <= 1:
            page_words = words_in(link.text for link in shown) if lead.moves == 0 else []
            moves += form_moves(page.forms(), self._scope.wanted, page_words)
        return moves

    def _followed(self, links: Iterable[Link], here: str) -> list[Link]:
        """The links that may be followed. An address that one link shows to be risky is left out under any label."""
        followed = []
        for link in (each for each in links if each.url != here):
            if reason := self._caution.against_link(link):
                self._leave_out(link.url, reason)
            else:
                followed.append(link)
        return followed

    def _spread(self, lead: Lead, moves: Iterable[Move], cost: int = 1) -> None:
        """Pass a page's chances on to the pages that its moves lead to. Each takes `cost` moves of an agent's."""
        for move in moves:
            if self._turns_the_page(lead, move):
                chances = {made: chance * PAGING_CHANCE for made, chance in lead.chances.items()}
            else:
                chances = {made + cost: chance * move.chance for made, chance in lead.chances.items()}
            if within := {made: chance for made, chance in chances.items() if made <= self._scope.depth}:
                self._add(Lead(move.url, lead.url, move.link, within))

    def _turns_the_page(self, lead: Lead, move: Move) -> bool:
        """Whether the link that led to this page is there again, and leads to the same address with other numbers."""
        if self._scope.links_only or not move.link or move.link != lead.link or lead.chance < LEAST_CHANCE:
            return False
        here, there = (re.sub(r"\d+", "#", urlsplit(url).path) for url in (lead.url, move.url))
        return here == there and move.url not in self._examined

    # What the browser has seen.

    def _finish_known_errands(self) -> None:
        while errand := self.errands.peek():
            if errand.name in self._scope.notes:
                self.errands.pop()
                self._note_seen(errand, self._scope.notes[errand.name])
            elif errand.is_needless:
                self.errands.pop()
            else:
                return

    def _note_seen(self, errand: Errand, seen: Seen) -> None:
        lead = errand.lead
        page = self._page_of(lead.url)
        written = page.links() if page else []
        known = {link.url for link in written} | {move.url for move in self._moves.get(lead.url, ())}
        added = self._followed((link for link in seen.shown if link.url not in known), lead.url)
        if errand.kind == "look":
            errand.template.learn(written, seen)
            # A router may ignore a change of address between two views of one kind, where it would not ignore a link.
            if "#" in lead.url and lead.referer and not seen.data:
                self.errands.add(Errand("follow", lead, errand.template, lead.chance))
        if errand.kind == "look" and errand.is_urgent:
            self._queue_after_sample(errand, seen)
            self.frontier.add(lead)
        elif errand.kind == "search":
            self._note_search(errand, seen)
        elif errand.kind == "follow" and errand.is_urgent:
            self._needs_clicks = seen.stays and bool(set(seen.data) - {lead.url})
        elif errand.kind == "controls":
            errand.template.has_active_controls = errand.template.has_active_controls or bool(seen.data)
            added += self._followed((link for link in seen.hidden if link.url not in known), lead.url)
            self._spread(lead, link_moves(added, (), self._scope.wanted), cost=2)
        else:
            self._spread(lead, link_moves(added, (), self._scope.wanted))

    def _queue_after_sample(self, errand: Errand, seen: Seen) -> None:
        lead, template = errand.lead, errand.template
        links = (each.url for each in self._followed(seen.shown, lead.url) if self._requests.knows(each.url))
        allowed = (url for url in links if not self._caution.against(self._requests.for_page(url)))
        if not self._has_tried_a_link and (url := next(allowed, None)):
            self._has_tried_a_link = True
            self.errands.add(Errand("follow", Lead(url, lead.url), template, lead.chance, is_urgent=True))
        if seen.has_box and lead.moves == 0 and not self._scope.links_only:
            for text, _ in self._searches_on(lead.url)[:1]:
                self.errands.add(Errand("search", lead, template, lead.chance, text))

    def _searches_on(self, url: str) -> list[tuple[str, float]]:
        seen = self._scope.notes[f"look {url}"]
        return searches(self._scope.wanted, words_in(link.text for link in seen.shown))

    def _note_search(self, errand: Errand, seen: Seen) -> None:
        """One search shows how the others are sent. They need the browser only if its scripts fetch their results."""
        lead, texts = errand.lead, self._searches_on(errand.lead.url)
        if not seen.shown or errand.text != texts[0][0]:
            return
        results = Request("GET", seen.shown[0].url)
        field_name = next((name for name, value in parse(results).fields.items() if value == errand.text), "")
        others = ((with_field(results, field_name, text), chance) for text, chance in texts)
        self._spread(lead, [Move(request.url, chance) for request, chance in others if request])
        if seen.data:
            for text, chance in texts[:TYPED_SEARCHES]:
                self.errands.add(Errand("search", lead, errand.template, lead.chance * chance, text))


def _control_chance(page: Page, moves: Iterable[Move]) -> float:
    """The rank of a page's controls among the browser's errands, as a share of the page's own.

    In a single-page application only the browser can record what a link leads to, and each control costs it as much
    as a link does. Elsewhere the links are fetched without it, so the controls are its main work.
    """
    links_need_browser = any("#" in move.url for move in moves) or not page.links()
    return CONTROL_CHANCE / CONTROL_LIMIT if links_need_browser else CONTROL_CHANCE
