"""The part of exploring that needs a browser: what a page's scripts add to it, its menus, and its search boxes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from recorder.browser.devtools import Json
from recorder.capture import LiveVisit
from recorder.demonstration.steps import element_of
from replay_server.live.exploring.account import Account
from replay_server.live.exploring.caution import Caution
from replay_server.live.exploring.pages import Link, acts, address, element_from, label_of, link_of
from replay_server.requests.vocabulary import BUTTON_WRITING, says
from storage.records.demonstration import Step

CONTROL_LIMIT = 12  # menus, tabs and buttons that are tried on one page
OPTION_LIMIT = 6  # of one list
DEBOUNCE_MS = 700  # a field may wait this long before it asks for suggestions
DATA_TYPES = ("XHR", "Fetch")


@dataclass
class Seen:
    """What the browser found. `shown` and `hidden` are links, and `data` has what the page's scripts asked for.

    `has_box` says that the page has a search box, and `stays` that following a link loaded no new document.
    """

    shown: list[Link] = field(default_factory=list)
    hidden: list[Link] = field(default_factory=list)
    data: list[str] = field(default_factory=list)
    has_box: bool = False
    stays: bool = False
    has_failed: bool = False
    lacked_consent: bool = False  # a request was held back that a reset and consent might let through
    cut_short_after: int = 0  # so many uses of the page's controls, if the time ran out among them


class Browsing:
    """Whatever it clicks, the visit's `admit` has to keep writes from reaching the site. It lists its `steps`.

    Using the controls of a heavy page can take longer than a whole trip, so that is cut short at the `deadline`. It
    goes on from what an earlier trip saw, if `unfinished` has that under the page's address.
    """

    def __init__(
        self, live: LiveVisit, caution: Caution, account: Account, deadline: float, unfinished: dict[str, Seen]
    ) -> None:
        self.steps: list[Step] = []
        self._deadline = deadline
        self._unfinished = unfinished
        self._live = live
        self._driver = live.driver
        self._caution = caution
        self._account = account

    async def look(self, url: str) -> Seen:
        """Load a page, for what its scripts fetch and for the links that they make."""
        with self._noting_data() as seen:
            await self._load(url)
            await self._note_links(seen)
            seen.has_box = await self._ask("searchBox") is not None
        return seen

    async def follow(self, url: str, referer: str) -> Seen:
        """Reach a page by its link. A site's router may then fetch other things than loading the page does."""
        await self._load(referer)
        document = self._driver.window.tab.main.own_world
        with self._noting_data() as seen:
            if link := await self._ask("linkTo", url):
                await self._do([Step("click", element=element_of(link, frames=()))], 0)
                main = self._driver.window.tab.main
                seen.stays = main.own_world == document and address(main.url, "") != referer
                await self._note_links(seen)
        return seen

    async def use_controls(self, url: str) -> Seen:
        """Open the page's menus and tabs, press its plain buttons, choose from its lists, and try its links."""
        await self._load(url)
        steps = [step for control in (await self._ask("controls"))[:CONTROL_LIMIT] for step in self._uses_of(control)]
        earlier = self._unfinished.pop(url, Seen())
        seen = replace(earlier, cut_short_after=0)
        for used, step in enumerate(steps[earlier.cut_short_after :], start=earlier.cut_short_after + 1):
            tab = self._driver.window.tab
            document, here = tab.main.own_world, tab.main.url
            with self._noting_data() as caused:
                await self._do([Step("press", value="Escape"), step], 0)
            seen.data += caused.data
            is_on_page = self._driver.window.tab is tab and not tab.dialog
            if is_on_page and tab.main.own_world == document:
                await self._note_links(seen)
            elif is_on_page and (reached := address(tab.main.url, "")):
                seen.shown.append(Link(reached))
            if time.monotonic() > self._deadline:
                return replace(seen, cut_short_after=used)
            if not is_on_page or (tab.main.own_world, tab.main.url) != (document, here):
                await self._load(url)
        await self._click_scripted_links(url, seen)
        return seen

    async def _click_scripted_links(self, url: str, seen: Seen) -> None:
        """A script may take a link's click, and fetch a part of the page in place of the link's address."""
        here = Seen()
        await self._note_links(here)
        on_site = (link for link in here.shown if urlsplit(link.url).netloc == urlsplit(url).netloc)
        own = (link for link in on_site if "#" not in link.url)  # each view after "#" gets a look of its own
        risky = {link.url for link in here.shown if self._caution.against_link(link)}
        left = list(dict.fromkeys(link.url for link in own if link.url not in risky))
        for _ in range(CONTROL_LIMIT):
            if self._live.tap.has_socket:  # a message on it cannot be held back
                return
            with self._noting_data() as caused:
                taken = await self._ask("clickUntilTaken", left)
                if taken < 0:
                    return
                await self._driver.settler.settle()
            seen.data += caused.data
            left = left[taken + 1 :]
            await self._load(url)

    async def search(self, url: str, words: str) -> Seen:
        """Type into the page's search box and press Enter. The link that is `shown` first is where that led."""
        await self._load(url)
        with self._noting_data() as seen:
            if box := await self._ask("searchBox"):
                element = element_of(box, frames=())
                await self._do([Step("text_input", element=element, value=words)], DEBOUNCE_MS)
                await self._do([Step("press", element=element, value="Enter")], 0)
                if reached := address(self._driver.window.tab.main.url, ""):
                    seen.shown.append(Link(reached))
                await self._note_links(seen)
        return seen

    def _uses_of(self, control: Json) -> list[Step]:
        element, markup = element_of(control["element"], frames=()), element_from(control["markup"])
        label = label_of(markup)
        reason = "a script sends it as a write" if acts(markup) else self._caution.against_control(label)
        if not reason and not control["isMenu"]:
            if self._live.tap.has_socket:  # a message on it cannot be held back
                reason = "it may write over the page's WebSocket"
            elif any(says(label, word) for word in BUTTON_WRITING):
                reason = "its label has a word for changing something"
        if reason:
            self._account.skip(f'the control "{label[:60]}"', reason)
            return []
        if element.tag == "select":
            return [Step("change", element=element, value=value) for value in control["options"][:OPTION_LIMIT]]
        return [Step("click", element=element)]

    async def _load(self, url: str) -> None:
        """Load a page, after closing the dialogs and tabs that the last one left."""
        window = self._driver.window
        while window.tab.dialog or len(window.tabs) > 1:
            if dialog := window.tab.dialog:  # the answer to "Are you sure?" is no, unless it is about leaving
                closing = Step("dialog", value="accept" if dialog["type"] == "beforeunload" else "dismiss")
            else:
                closing = Step("close_tab")
            await self._do([closing], 0)
        # The files of one page are the next one's too, and the recording has them by then.
        await window.tab.call("Network.setCacheDisabled", cacheDisabled=False)
        await self._do([Step("load", value=url)], 0)

    async def _do(self, steps: list[Step], quiet_ms: float) -> None:
        for step in steps:
            self.steps.append(replace(step, at=time.time()))
            await self._driver.do([step], quiet_ms)

    async def _note_links(self, seen: Seen) -> None:
        shown, hidden = dict.fromkeys(seen.shown), dict.fromkeys(seen.hidden)
        for found in await self._ask("links"):
            if url := address(found["url"], found["url"]):
                link = replace(link_of(element_from(found["markup"]), url), text=found["text"], place="")
                (shown if found["isShown"] else hidden).setdefault(link)
        seen.shown, seen.hidden = list(shown), list(hidden)

    async def _ask(self, function: str, *arguments: object) -> Any:
        tab = self._driver.window.tab
        async with self._driver.watchdog():
            return await tab.ask(tab.main, function, *arguments)

    @contextmanager
    def _noting_data(self) -> Iterator[Seen]:
        window, seen = self._driver.window, Seen()
        listener = window.on_request

        def note(announced: Json) -> None:
            if announced.get("type") in DATA_TYPES:
                seen.data.append(announced["request"]["url"])

        window.on_request = note
        try:
            yield seen
        finally:
            window.on_request = listener
