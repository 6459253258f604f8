"""Performing raw events and steps on a window's front tab."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin, urlsplit

from recorder.browser.devices import BUTTONS, Devices, Impossible
from recorder.browser.locate import Absent, Located, frames_for, locate
from recorder.browser.overlay import Action
from recorder.browser.scrolling import ListSearch, scroll
from recorder.browser.uploads import file_input, files_named
from recorder.browser.window import TAB_LIMIT, Window
from storage.records import codec
from storage.records.demonstration import KeyEvent, PointerEvent, Step

log = logging.getLogger(__name__)

DRAG_MOVES = 5  # pages see a drag only if the pointer moves on the way
MONTH_LIMIT = 36  # how far a calendar is paged in search of a day


class Actor:
    """`settle` is called where one step takes several reactions. `by_place` is for pages whose words have changed."""

    def __init__(self, window: Window, settle: Callable[[], Awaitable[object]]) -> None:
        self.devices = Devices(window)
        self.by_place = False
        self._window = window
        self._settle = settle
        self._follows_scroll = False  # the last step that worked was one
        self._searched_for: Step | None = None

    async def send(self, action: Action, clicks: int = 1) -> None:
        """Give the page one action, whoever it comes from. A raw event is only queued: see `Devices.flush`."""
        if isinstance(action, PointerEvent):
            self.devices.pointer(action, clicks)
        elif isinstance(action, KeyEvent):
            self.devices.key(action)
        else:
            await self._perform(action)

    async def _perform(self, step: Step) -> None:
        """Each kind of step has the method of its name, such as `_click`. Those with none leave the page alone."""
        performer: Callable[[Step], Awaitable[None]] | None = getattr(self, f"_{step.kind}", None)
        if performer:
            await performer(step)
            self._follows_scroll = step.kind == "scroll"
        await self.devices.flush()

    async def _target(self, step: Step) -> Located:
        try:
            return await locate(self._window.tab, step, self.by_place)
        except Absent:
            # Menus that open on hover hide the target until the pointer has come the recorded way.
            for x, y in step.approach:
                with suppress(Impossible):
                    self.devices.pointer(PointerEvent(x, y))
                    await self.devices.flush()
                    await self._settle()
                    log.debug("The target is absent, so looking again with the pointer at (%g, %g)", x, y)
                    return await locate(self._window.tab, step, self.by_place)
            if found := await self._search_list(step):
                return found
            raise

    async def _search_list(self, step: Step) -> Located | None:
        """A row with a new value, or one that the demonstration scrolled to, may not be drawn yet."""
        element = step.element
        if step.uid is not None or element is None or not (element.sought or self._follows_scroll):
            return None
        if step is self._searched_for:  # a step is tried several times, and one search is enough
            return None
        search = ListSearch(self._window, self._settle, element)
        found = await search.run()
        if search.has_scrolled and not found:
            self._searched_for = step
        return found

    async def _ask_target(self, step: Step, function: str, *arguments: object) -> Any:
        target = await self._target(step)
        return await target.ask(function, *arguments)

    async def _point(self, step: Step) -> tuple[float, float] | None:
        """Where to put the pointer. An option of a closed list has no place: it is chosen, and this gives None."""
        place = None if step.x is None or step.y is None else (step.x, step.y)
        if place and step.uid is None and step.element is None:
            return place
        target = await self._target(step)
        point = await target.point(place)
        if point is None:
            await target.ask("change", "")
        return point

    def _click_at(self, x: float, y: float, button: str = "left", count: int = 1) -> None:
        if button not in BUTTONS or not 1 <= count <= 3:
            raise Impossible(f"A click takes a button of {', '.join(BUTTONS)}, and a count of 1 to 3.")
        for clicks in range(1, count + 1):
            self.devices.pointer(PointerEvent(x, y, BUTTONS[button]), clicks)
            self.devices.pointer(PointerEvent(x, y), clicks)

    async def _click(self, step: Step) -> None:
        if point := await self._point(step):
            self._click_at(*point, step.button, step.count)

    async def _hover(self, step: Step) -> None:
        if point := await self._point(step):
            self.devices.pointer(PointerEvent(*point))

    async def _drag(self, step: Step) -> None:
        if point := await self._point(step):
            x, y = point
            try:
                for move in range(DRAG_MOVES + 1):
                    x, y = point[0] + step.dx * move / DRAG_MOVES, point[1] + step.dy * move / DRAG_MOVES
                    self.devices.pointer(PointerEvent(x, y, buttons=1))
                    await self.devices.flush()
            except Impossible:
                x, y = point
                raise
            finally:
                self.devices.pointer(PointerEvent(x, y))

    async def _text_input(self, step: Step) -> None:
        target = await self._target(step)
        if edit := step.edit:
            head, tail = step.value[: edit.start], step.value[edit.end :]
            field = await target.ask("prepareEdit", head, edit.removed, tail)
        else:
            field = await target.ask("prepareTyping", step.value)
        if field.get("done"):
            return
        if field.get("pressEnd"):
            self.devices.press("End")
            for _ in range(field["erase"]):
                self.devices.press("Backspace")
        if not step.typed:
            if not field["empty"]:
                self.devices.press("Delete")
        elif step.element and not step.pasted:
            self.devices.type(step.typed)
        else:
            self.devices.paste(step.typed)

    async def _type(self, step: Step) -> None:
        await self._focus(step)
        if step.pasted and step.value:
            self.devices.paste(step.value)
        else:
            self.devices.type(step.value)

    async def _press(self, step: Step) -> None:
        await self._focus(step)
        self.devices.press(step.value)

    async def _focus(self, step: Step) -> None:
        if step.uid is not None:
            await self._ask_target(step, "focus")
        elif step.element:
            with suppress(Impossible):  # keys go to whatever has the focus, as they did when recorded
                await self._ask_target(step, "focus")

    async def _change(self, step: Step) -> None:
        await self._ask_target(step, "change", step.value)

    async def _submit(self, step: Step) -> None:
        answer = await self._ask_target(step, "submit")
        if answer.get("enter"):  # a text field submits as it would for a person
            self.devices.press("Enter")

    async def _upload(self, step: Step) -> None:
        uploads = step.uploads or files_named(self._window, step.value)
        field = await file_input(self._window.tab, step, self.by_place)
        await field.ask("upload", [codec.plain(upload) for upload in uploads])

    async def _pick_date(self, step: Step) -> None:
        """Page the site's own calendar towards the day, and click it. A month seen twice means the end."""
        tab = self._window.tab
        if not step.element:
            raise Impossible("pick_date repeats a recorded step. Click the day instead.")
        shown = set()
        for _ in range(MONTH_LIMIT):
            frame = next(iter(frames_for(tab, step.element)), tab.main)
            found = await tab.ask(frame, "findDay", step.element.tag, step.value)
            if not found:
                break
            point = await Located(tab, frame, found["uid"], "The calendar's control").point()
            if not point or found.get("showing") in shown:
                break
            shown.add(found.get("showing"))
            self._click_at(*point)
            if found["day"]:
                return
            await self.devices.flush()
            await self._settle()
        raise Absent(f"The calendar does not offer {step.value}.")

    async def _scroll(self, step: Step) -> None:
        """With no target, under the pointer. If nothing moves there, in the middle of the screen."""
        if step.uid is not None:
            await self._ask_target(step, "scrollFrom", step.dx, step.dy)
            return
        conditions = self._window.conditions
        points = [(conditions.width / 2, conditions.height / 2)]
        if step.x is not None and step.y is not None:
            points = [(step.x, step.y)]
        elif self.devices.position:
            points.insert(0, self.devices.position)
        await scroll(self._window, points, step.dx, step.dy)

    async def _load(self, step: Step) -> None:
        tab = self._window.tab
        try:
            url = urljoin(tab.main.url, step.value)
        except ValueError:
            url = ""
        if urlsplit(url).scheme not in ("http", "https"):
            raise Impossible(f'"{step.value}" is not an http or https URL.')
        tab.navigate("Page.navigate", url=url)

    async def _reload(self, _step: Step) -> None:
        self._window.tab.navigate("Page.reload")

    async def _back(self, _step: Step) -> None:
        await self._travel(-1)

    async def _forward(self, _step: Step) -> None:
        await self._travel(1)

    async def _travel(self, direction: int) -> None:
        tab = self._window.tab
        history = await tab.call("Page.getNavigationHistory")
        place = history["currentIndex"] + direction
        if not 0 <= place < len(history["entries"]) or history["entries"][place]["url"] == "about:blank":
            raise Impossible(f"There is no page to go {'back' if direction < 0 else 'forward'} to.")
        self._window.on_history_move(True)
        tab.navigate("Page.navigateToHistoryEntry", entryId=history["entries"][place]["id"])

    async def _new_tab(self, step: Step) -> None:
        if len(self._window.tabs) >= TAB_LIMIT:
            raise Impossible(f"{TAB_LIMIT} tabs are open. Close one first.")
        await self._window.new_tab()
        if step.value:
            await self._load(step)

    async def _switch_tab(self, step: Step) -> None:
        tabs = self._window.tabs
        if not 0 <= step.tab < len(tabs):
            raise Impossible(f"There is no tab {step.tab}; the open ones are 0 to {len(tabs) - 1}.")
        self._window.switch_to(tabs[step.tab])

    async def _close_tab(self, _step: Step) -> None:
        window, tab = self._window, self._window.tab
        if len(window.tabs) == 1:
            raise Impossible("The last tab cannot be closed.")
        await window.browser.connection.call("Target.closeTarget", targetId=tab.target)
        while tab in window.tabs:
            await window.next_change(0.05)

    async def _dialog(self, step: Step) -> None:
        tab = self._window.tab
        if not tab.dialog:
            raise Absent("No dialog is open.")
        if step.value not in ("accept", "dismiss"):
            raise Impossible("A dialog takes 'accept' or 'dismiss'.")
        tab.dialog = None
        await tab.call("Page.handleJavaScriptDialog", accept=step.value == "accept", promptText=step.label)
