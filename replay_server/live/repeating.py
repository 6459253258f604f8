"""Repeating a demonstration's steps on the live site, where an overlay may be there on some visits and not on others.

A step that only closed an overlay is left out if the overlay is absent. An overlay that the demonstration never met is
closed with Escape, or else with one of its buttons. Nothing is chosen by its words.
"""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import orjson

from recorder.browser.action_errors import Covered
from recorder.browser.devices import Impossible
from recorder.browser.devtools import DevToolsError
from recorder.browser.locate import Absent, locate
from recorder.browser.observe import Node, read_dom
from recorder.browser.page_scripts import source
from recorder.capture import LiveVisit
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.live.expecting import require_answers
from replay_server.requests import roles
from replay_server.requests.fields import Call, parse
from storage.records.demonstration import TYPING_STEPS, Element, KeyEvent, Step
from storage.records.http import Exchange, Request

log = logging.getLogger(__name__)

AIMED_STEPS = ("click", "text_input", "change")
DIALOG_ROLES = ("dialog", "alertdialog")
BUTTON_LIMIT = 5  # of one overlay that are tried
FADE_MS = 400
DEBOUNCE_MS = 600  # a field may wait this long before it asks for suggestions, or hands its text to its form


class Repeater:
    """Performs the steps of the demonstration `home` in a live visit."""

    def __init__(self, live: LiveVisit, index: Index, home: str) -> None:
        self._live = live
        self._index = index
        self._recorded = index.recording.steps.get(home, ())
        self._timeline = index.timelines[home]
        self._consent = Consent(index)
        self._answered_page = ""  # the page on which a step last clicked or pressed something
        self._has_tried_a_button = False
        self._sealed_page: str | None = None
        self._admit = live.tap.admit
        live.tap.admit = self._admit_unless_an_overlays

    async def repeat(self, place: int, step: Step, quiet_ms: float = 0) -> str:
        """`step` is the recorded step at `place`, perhaps with other values. Returns why it failed, or ""."""
        is_as_recorded = place < len(self._recorded) and step == self._recorded[place]
        if is_as_recorded and self._may_be_left_out(place) and await self._stays_absent(step):
            log.debug("Leaving out step %d, which closed an overlay that this visit does not have", place)
            return ""
        if step.kind in AIMED_STEPS and step.element and not self._was_covered(place):
            await self._uncover(step)
        if step.kind in TYPING_STEPS and not self._is_followed_by_typing(place):
            quiet_ms = max(quiet_ms, DEBOUNCE_MS)
        page = self._page()
        error = await self._live.repeat(step, quiet_ms)
        if step.kind in ("click", "press", "change") and not self._only_closed_an_overlay(place):
            self._answered_page = page
        require_answers(self._live)
        return error

    def _is_followed_by_typing(self, place: int) -> bool:
        return any(each.kind in TYPING_STEPS for each in self._recorded[place + 1 : place + 2])

    # An overlay that only the demonstration had.

    def _may_be_left_out(self, place: int) -> bool:
        """The page behind an overlay may still have been loading. A click that wrote nothing can go all the same."""
        has_written = any(write.step == place for write in self._timeline.writes)
        return self._only_closed_an_overlay(place, needs_loaded_page=has_written)

    def _only_closed_an_overlay(self, place: int, needs_loaded_page: bool = True) -> bool:
        """Whether a click took its own element off a page, which if loaded already had what the next step used."""
        steps = self._recorded
        following = next((each for each in steps[place + 1 :] if each.element), None)
        if following is None or following.element is None or (clicked := steps[place].element) is None:
            return False
        if steps[place].kind != "click" or steps[place].url != following.url:
            return False
        before, after = self._dom(steps[place]), self._dom(following)
        button = _like(clicked, before)
        is_gone = not any(node["visible"] for node in _like(clicked, after))
        if not button or not is_gone or (needs_loaded_page and not _like(following.element, before)):
            return False
        in_dialog = any(node["role"] in DIALOG_ROLES for node in _ancestors(button[0], before))
        uncovered = sum(node["covered"] for node in before) > sum(node["covered"] for node in after)
        return in_dialog or uncovered

    def _was_covered(self, place: int) -> bool:
        """A script can fill a field under an overlay, which a later step then deals with."""
        step = self._recorded[place]
        if step.kind == "click" or step.element is None:
            return False
        return any(node["covered"] for node in _like(step.element, self._dom(step)))

    def _dom(self, step: Step) -> list[Node]:
        return list(orjson.loads(self._index.blob(step.dom))) if step.dom else []

    async def _stays_absent(self, step: Step) -> bool:
        """An overlay is often put up a moment after its page, so this looks twice."""
        if await self._is_present(step):
            return False
        await self._live.driver.do([])
        return not await self._is_present(step)

    async def _is_present(self, step: Step) -> bool:
        try:
            await locate(self._live.driver.window.tab, step)
        except Absent:
            return False
        except (Impossible, DevToolsError):
            pass  # repeating the step will say what is wrong
        return True

    # An overlay that only this visit has.

    async def _uncover(self, step: Step) -> None:
        if not await self._buttons_over(step):
            return
        log.debug("Pressing Escape, because an overlay covers a step's element")
        with self._writes_refused():
            await self._live.driver.do([KeyEvent("Escape")], FADE_MS)
        tried: set[str] = set()
        # A message on a WebSocket cannot be held back, so with one open, no click is sure not to write.
        while len(tried) < BUTTON_LIMIT and not self._live.tap.has_socket:
            buttons = [each for each in await self._buttons_over(step) if each["uid"] not in tried]
            if self._answered_page == self._page():
                # It may be a question about what a step did, and its answer could go out with a later write.
                buttons = [each for each in buttons if _is_wordless(each)]
            if not buttons:
                return
            button = max(buttons, key=_is_wordless)
            tried.add(button["uid"])
            self._has_tried_a_button = True
            log.debug("Clicking button %d of an overlay, while every write is refused", len(tried))
            await self._live.watcher.snapshot()
            with self._writes_refused():
                await self._live.driver.do([Step("click", uid=button["uid"])], FADE_MS)

    async def _buttons_over(self, step: Step) -> list[Node]:
        """The buttons of the overlay that covers the step's element, if one does."""
        window = self._live.driver.window
        with suppress(Impossible, DevToolsError):
            target = await locate(window.tab, step)
            with suppress(Covered):
                await target.point()
                return []
            dom = (await read_dom(window, with_attributes=True)).dom
            await window.tab.evaluate(target.frame.own_world, source("layers"))
            buttons = [node for node in dom if _could_close(node, dom)]
            for layer in await target.ask("layersOver"):
                if inside := [each for each in buttons if any(node["uid"] == layer for node in _ancestors(each, dom))]:
                    return inside
        return []

    def _page(self) -> str:
        """What tells this load of the page from any other."""
        return self._live.driver.window.tab.main.own_world

    @contextmanager
    def _writes_refused(self) -> Iterator[None]:
        self._sealed_page = self._live.driver.window.tab.main.url.partition("#")[0]
        try:
            yield
        finally:
            self._sealed_page = None

    async def _admit_unless_an_overlays(self, request: Request) -> bool:
        """A button's write may also come later, so from then on only writes like the demonstration's go out."""
        if self._has_tried_a_button or self._sealed_page is not None:
            call, page = parse(request), self._sealed_page
            if page is not None and roles.opens_page(request) and (request.method, request.url) != ("GET", page):
                return False
            if self._consent.is_needed_for(call, request) and (page is not None or not self._is_demonstrated(call)):
                return self._refuse(request)
        return self._admit is None or await self._admit(request)

    def _is_demonstrated(self, call: Call) -> bool:
        """Whether the demonstration sent this to the same endpoint, or with the same fields to another record's."""
        alike = (each.call for each in self._timeline.entries if each.call.method == call.method)
        sent = _field_names(call)
        return any(each.endpoint == call.endpoint or (sent and _field_names(each) == sent) for each in alike)

    def _refuse(self, request: Request) -> bool:
        """Stores it as unanswered, so that a replay does not take it for a write that left the recording."""
        tap, now = self._live.tap, time.time()
        tap.store(tap.attribute(Exchange(request, None, now, now, fault="no response")))
        return False


def _field_names(call: Call) -> set[str]:
    return {name for name in call.fields if not name.startswith(("path.", "header."))}


def _like(element: Element, dom: Sequence[Node]) -> list[Node]:
    """The nodes of an observation that have the element's tag and its name, or else its text."""
    same_tag = [node for node in dom if node["tag"] == element.tag]
    if element.name:
        return [node for node in same_tag if node["name"] == element.name]
    return [node for node in same_tag if not node["name"] and node["text"] in ("", element.text)]


def _ancestors(node: Node, dom: Sequence[Node]) -> Iterator[Node]:
    """The node itself, and those around it. A parent comes before its children in an observation."""
    wanted = node["uid"]
    for each in reversed(dom):
        if each["uid"] == wanted:
            yield each
            wanted = each["parent"]


def _could_close(node: Node, dom: Sequence[Node]) -> bool:
    """A button in sight that neither leads elsewhere nor hands in a form that has something to fill in."""
    attributes = node.get("attributes", {})
    stays = attributes.get("href", "#").startswith(("#", "javascript:"))
    if node["role"] not in ("button", "link") or not stays or not node["visible"] or node["covered"]:
        return False
    form = next((each for each in _ancestors(node, dom) if each["tag"] == "form"), None)
    if form is None or attributes.get("type") == "button" or node["role"] == "link":
        return True
    return not any("editable" in each["state"] and form in _ancestors(each, dom) for each in dom)


def _is_wordless(button: Node) -> bool:
    """A cross or an icon, which in any language only closes. A label for screen readers is not shown."""
    shown = button["text"] if "aria-label" in button.get("attributes", {}) else button["name"]
    return not any(letter.isalpha() for letter in shown)
