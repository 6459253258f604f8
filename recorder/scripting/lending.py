"""Answering a script's calls for a browser, a context and pages with our one window.

The logic is written once, as coroutines, for both of Playwright's APIs. With the synchronous one they never suspend.
"""

import inspect
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any
from urllib.parse import urljoin

from playwright import async_api

from recorder.browser.devtools import BrowserLost
from recorder.browser.settle import LiveSettler
from recorder.browser.stored_state import restore_state
from recorder.browser.window import Window
from recorder.loop import run
from recorder.scripting.guard import APIS, connect, replaced
from recorder.scripting.options import CONTEXT_SETTERS, MEDIA, Options, conditions_for, unhonoured
from storage.records.recording import Conditions

NAVIGATION_TIMEOUT_MS = 30_000
CLOSING_QUIET_MS = 250
Method = Callable[..., Coroutine[Any, Any, Any]]


@dataclass(frozen=True)
class Loan:
    """A window for a script, with its relay's address, the visit's URL, and the seconds that an action may take."""

    window: Window
    address: str
    url: str
    timeout: float

    def set_timeouts(self, context: Any) -> None:
        context.set_default_timeout(self.timeout * 1000)
        context.set_default_navigation_timeout(max(self.timeout * 1000, NAVIGATION_TIMEOUT_MS))


class _Launched:
    """What `launch` returns. There is no real browser yet, because the window waits for the context's options."""

    def __init__(self, lender: "Lender", api: ModuleType, options: Options) -> None:
        self.new_context = _for_api(api, lambda **given: lender.new_context(options | given))
        self.new_page = _for_api(api, lambda **given: lender.new_lone_page(options | given))
        self.close = _for_api(api, lambda **_: lender.close_context())
        self._lender = lender

    @property
    def contexts(self) -> list[Any]:
        return [self._lender.context] if self._lender.is_open else []

    def is_connected(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        if self._lender.context is None:
            raise AttributeError(f"browser.{name} is there only after browser.new_context() or browser.new_page().")
        return getattr(self._lender.context.browser, name)

    def __enter__(self) -> "_Launched":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> "_Launched":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Lender:
    """Serves one run of a script. `borrow` is given the first context's options, and returns the window."""

    def __init__(self, borrow: Callable[[Options], Loan], warn: Callable[[str], None]) -> None:
        self.context: Any = None
        self.is_open = False
        self._borrow = borrow
        self._warn = warn
        self._loan: Loan
        self._options: Options = {}
        self._default_state: Conditions
        self._chromium: Any = None
        self._connected_by: Any = None
        self._usual: dict[tuple[type, str], Any] = {}  # Playwright's own methods, by class and name
        self._blank_page: Any = None  # open, and not yet handed to the script
        self._last_page: Any = None  # closed by the script, and kept open so that the visit can look at it
        self._lone_page: Any = None  # from browser.new_page(), so that its context ends with it
        self._has_navigated = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Put our methods in the place of Playwright's."""
        with ExitStack() as changes:
            for api in APIS:
                for kind, name, method in self._methods(api):
                    self._usual[kind, name] = getattr(kind, name)
                    changes.enter_context(replaced(kind, name, _for_api(api, method)))
                for other in ("firefox", "webkit"):
                    changes.enter_context(replaced(api.Playwright, other, self._chromium_for(other)))
            yield

    def _methods(self, api: ModuleType) -> list[tuple[type, str, Method]]:
        """Each class and method name to replace, with its replacement."""

        async def launch(chromium: Any, **options: Any) -> _Launched:
            self._chromium = chromium
            return _Launched(self, api, options)

        no_har = self._ignoring("route_from_har is ignored, so that requests are recorded or replayed by wobrec.")
        return [
            (api.BrowserType, "launch", launch),
            (api.BrowserType, "launch_persistent_context", self._launch_persistent_context),
            (api.Browser, "new_context", lambda _browser, **options: self.new_context(options)),
            (api.Browser, "new_page", lambda _browser, **options: self.new_lone_page(options)),
            (api.Browser, "close", lambda _browser, **_: self.close_context()),
            (api.BrowserContext, "close", lambda _context, **_: self.close_context()),
            (api.BrowserContext, "new_page", lambda _context: self._new_page()),
            (api.BrowserContext, "storage_state", self._storage_state),
            (api.BrowserContext, "route_from_har", no_har),
            (api.Page, "route_from_har", no_har),
            (api.Page, "pause", self._ignoring("page.pause is ignored, because a script runs with no display.")),
            (api.Page, "goto", self._goto),
            (api.Page, "close", self._close_page),
        ]

    def _chromium_for(self, name: str) -> property:
        def chromium(playwright: Any) -> Any:
            self._warn(f"The script names {name}, but it runs in Chromium.")
            return playwright.chromium

        return property(chromium)

    def _ignoring(self, warning: str) -> Method:
        async def ignore(*_arguments: object, **_options: object) -> None:
            self._warn(warning)

        return ignore

    async def _as_usual(self, target: Any, name: str, /, *arguments: Any, **options: Any) -> Any:
        """Call the method of Playwright's that we replaced."""
        return await _result(self._usual[type(target), name](target, *arguments, **options))

    async def _launch_persistent_context(self, chromium: Any, user_data_dir: object, **options: Any) -> Any:
        self._chromium = chromium
        if user_data_dir:
            self._warn(f"The profile {user_data_dir} is neither read nor written. To log in, use --storage-state.")
        return await self.new_context(options)

    async def new_context(self, options: Options) -> Any:
        """The first context borrows the window. A later one gets the same window, emptied."""
        if self.is_open:
            raise RuntimeError(
                "A visit has one browser context at a time. Close the first, or open a tab with context.new_page()."
            )
        options = {name: value for name, value in options.items() if value is not None}
        is_first = self.context is None
        if is_first:
            self._loan = self._borrow(options)
            self._default_state = self._loan.window.conditions
            if "storage_state" in options:  # that state is this context's alone
                self._default_state = replace(self._default_state, cookies=(), origins=())
        elif options.get("proxy") != self._options.get("proxy"):
            raise RuntimeError("A visit goes through one proxy. Give every context the same one.")
        elif self._connected_by is self._chromium:
            await self._disconnect()
        self._options = options
        for warning in unhonoured(options, self._loan.window.conditions):
            self._warn(warning)
        if not is_first:
            self._warn("The script's contexts or tests share one visit. For tasks, capture each journey by itself.")
            run(_start_afresh(self._loan.window, conditions_for(options, self._default_state)))
        await self._connect()
        return self.context

    async def _connect(self) -> None:
        browser = await _result(connect(self._chromium, self._loan.address))
        self.context = browser.contexts[0]
        self._connected_by = self._chromium
        self.is_open = True
        self._blank_page = self.context.pages[-1]
        self._last_page = None
        self._lone_page = None
        self._loan.set_timeouts(self.context)
        for option, setter in CONTEXT_SETTERS.items():
            if option in self._options and hasattr(self.context, setter):
                await _result(getattr(self.context, setter)(self._options[option]))
            elif option in self._options:
                self._warn(f"The script's {option} option is ignored. A newer Playwright can set it.")
        await self._emulate_media(self._blank_page)

    async def _disconnect(self) -> None:
        """Drops the routes, listeners and scripts that the script gave its last context. The window stays."""
        await self._as_usual(self.context.browser, "close")

    async def close_context(self) -> None:
        if self.is_open:
            self.is_open = False
            await self._settle()

    async def _settle(self) -> None:
        """Lets the requests of the last action finish, as they did while a person recorded the script."""
        with suppress(BrowserLost):
            run(LiveSettler(self._loan.window).settle(CLOSING_QUIET_MS))

    async def new_lone_page(self, options: Options) -> Any:
        await self.new_context(options)
        self._lone_page = await self._new_page()
        return self._lone_page

    async def _new_page(self) -> Any:
        page, self._blank_page = self._blank_page, None
        if page is None or page.url != "about:blank" or page is self._last_page:
            page = await self._as_usual(self.context, "new_page")
            await self._emulate_media(page)
        if self._last_page:
            await self._as_usual(self._last_page, "close")
            self._last_page = None
        return page

    async def _emulate_media(self, page: Any) -> None:
        if media := {name: self._options[name] for name in MEDIA if name in self._options}:
            await _result(page.emulate_media(**media))

    async def _close_page(self, page: Any, **options: Any) -> None:
        if page is self._lone_page:
            await self.close_context()
            return
        await self._settle()
        if self.context.pages == [page]:
            self._last_page = page
        else:
            await self._as_usual(page, "close", **options)

    async def _goto(self, page: Any, url: str, **options: Any) -> Any:
        start = self._loan.url
        if "://" not in url:
            url = urljoin(self._options.get("base_url", start), url)
        if not self._has_navigated and url.rstrip("/") != start.rstrip("/"):
            self._warn(f"The script starts at {url}, but the visit's address is {start}.")
        self._has_navigated = True
        return await self._as_usual(page, "goto", url, **options)

    async def _storage_state(self, context: Any, **options: Any) -> Any:
        await self._settle()
        # Playwright reads each origin's storage in a tab of its own, which is no part of the demonstration.
        with replaced(self._loan.window, "watchers", []):
            return await self._as_usual(context, "storage_state", **options)


async def _start_afresh(window: Window, conditions: Conditions) -> None:
    """Leaves the window with one blank tab, and only the cookies and storage of these conditions."""
    call = window.browser.connection.call
    old_tabs = list(window.tabs)
    tab = await window.new_tab()
    for old in old_tabs:
        await call("Target.closeTarget", targetId=old.target)
    while len(window.tabs) > 1:
        await window.next_change(0.05)
    await call("Storage.clearCookies", browserContextId=window.context)
    for origin in window.origins:
        await tab.call("Storage.clearDataForOrigin", origin=origin, storageTypes="all")
    await restore_state(tab, window.context, conditions)


async def _result(returned: Any) -> Any:
    return await returned if inspect.isawaitable(returned) else returned


def _for_api(api: ModuleType, method: Method) -> Callable[..., Any]:
    """The method as a plain function, which for the synchronous API also runs it to its end."""

    def call(*arguments: Any, **options: Any) -> Any:
        work = method(*arguments, **options)
        if api is async_api:
            return work
        try:
            work.send(None)
        except StopIteration as finished:
            return finished.value
        raise RuntimeError("A script must keep to one of Playwright's two APIs, synchronous or asynchronous.")

    return call
