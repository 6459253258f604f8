"""Recording a visit: a watched window behind a port of the capture proxy."""

import logging
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from recorder.browser.driver import HUNG_SECONDS, Driver
from recorder.browser.launch import Browser, launch
from recorder.browser.patience import WAIT_SECONDS, Expected, Patience, TimedRequests
from recorder.browser.settle import LiveSettler
from recorder.browser.window import Window, opened
from recorder.demonstration.watcher import Watcher
from recorder.proxy.address_filter import AddressFilter
from recorder.proxy.flow_recorder import Admit, Tap
from recorder.proxy.server import CaptureProxy
from recorder.proxy.unsent import Unsent
from recorder.trust import Trust
from storage.errors import WobrecError
from storage.records.demonstration import Step
from storage.records.http import Request
from storage.records.recording import Conditions, Visit, VisitKind
from storage.workspace import DEVICE_NAME, Workspace

log = logging.getLogger(__name__)

# A name reserved for local use, an IPv4 or IPv6 address, or a name with no dot.
LOCAL_HOST = re.compile(r"localhost|.*\.(localhost|local|test)|[\d.]+|[\da-f:]*:[\da-f:]*|[^.]+")


def complete_url(given: str) -> str:
    """A URL with no scheme gets https, or http if its host is local."""
    text = given.strip()
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        host = parts.hostname or ""
        port = parts.port  # raises if it is no number
    except ValueError:
        host = ""
    if not host or " " in host or parts.scheme not in ("", "http", "https"):
        raise WobrecError(f'"{given}" is not a web address. Give one such as https://example.com/.')
    likely_scheme = "http" if LOCAL_HOST.fullmatch(host) and port != 443 else "https"
    return parts._replace(scheme=parts.scheme or likely_scheme, path=parts.path or "/").geturl()


def name_for(url: str) -> str:
    """A site's name from its address: "shop.test-8000" for http://www.shop.test:8000/."""
    host = urlsplit(url).netloc.rpartition("@")[2].removeprefix("www.")
    name = re.sub(r"[^\w.-]+", "-", host).strip("-.")
    return f"site-{name}" if DEVICE_NAME.fullmatch(name) else name


@dataclass
class LiveVisit:
    """A visit that is being recorded: `tap` has its traffic, and `watcher` its demonstration.

    `patience` decides how long its requests are waited for.
    """

    visit: Visit
    tap: Tap
    driver: Driver
    watcher: Watcher
    patience: Patience

    async def repeat(self, step: Step, quiet_ms: float = 0) -> str:
        return await repeat_watched(self.driver, self.watcher, step, quiet_ms)


async def repeat_watched(driver: Driver, watcher: Watcher, step: Step, quiet_ms: float = 0) -> str:
    """Perform a step on the live site, and record it as a script's would be."""
    await watcher.snapshot()
    with watcher.expecting(step):
        return await driver.repeat(step, quiet_ms)


def unreachable(tap: Tap) -> WobrecError | None:
    """The error to give if the site has answered nothing at all."""
    if not tap.failures or tap.count > len(tap.failures):
        return None
    failure = tap.failures[0]
    url, cause = failure.url, failure.cause
    if failure.is_untrusted:
        return WobrecError(f"{url} is not trusted: {cause}. Pass its authority with --ca-file, or use --insecure.")
    return WobrecError(f"Cannot reach {url}: {cause.rstrip('.')}. Check the address, and that the site is up.")


@dataclass
class CaptureSession:
    """A capture proxy and a browser, in which any number of visits can be recorded at once.

    `wait` is the most seconds that a visit waits for one request.
    """

    workspace: Workspace
    proxy: CaptureProxy
    browser: Browser
    wait: float = WAIT_SECONDS

    @asynccontextmanager
    async def visit(
        self,
        site: str,
        kind: VisitKind,
        url: str,
        conditions: Conditions,
        admit: Admit | None = None,
        address_filter: AddressFilter | None = None,
        by: str = "",
        expected: Expected | None = None,
    ) -> AsyncIterator[LiveVisit]:
        """A visit that ends in a user's error, or records nothing, is dropped. One that is interrupted is kept.

        A visit that is driven from afar, `by` a worker or a model, is given an address filter. One that repeats a
        demonstration is told which requests are `expected`.
        """
        conditions = replace(conditions, clock=time.time(), user_agent=conditions.user_agent or self.browser.user_agent)
        workspace = self.workspace
        visit = workspace.add_visit(site, kind, url, conditions, by)
        patience = Patience(self.wait, expected)
        tap = tap_for(workspace, visit, admit and _untimed(admit, patience))
        tap.wait_seconds = max(tap.wait_seconds, patience.limit)
        tap.address_filter = address_filter
        window = Window(self.browser, conditions, clock=None, watched=True, streamed=address_filter is not None)
        window.requests = TimedRequests(patience, lambda frame: any(tab.main.id == frame for tab in window.tabs))
        try:
            async with self.proxy.tapped(tap), opened(window, tap.port):
                watcher = Watcher(window, workspace, visit)
                unsent = Unsent()
                tap.attribute = watcher.attribute
                window.on_request = unsent.note
                patience.steps = lambda: watcher.reader.steps
                settler = LiveSettler(window, patience.limit)
                driver = Driver(window, settler)
                driver.hung_seconds = HUNG_SECONDS + settler.longest
                try:
                    yield LiveVisit(visit, tap, driver, watcher, patience)
                    await watcher.close()
                finally:
                    watcher.stop()
                    await self.proxy.seal(tap)
                if not window.has_had_workers:  # a service worker may answer a request by itself
                    workspace.add_exchanges(visit, map(watcher.attribute, unsent.exchanges(tap.arrived)))
            if error := unreachable(tap):
                raise error
            if not tap.count:
                raise WobrecError(
                    "Nothing was recorded, because no page was opened. A script starts with page.goto(url)."
                )
        except WobrecError as error:
            is_users_own_browsing = kind == "window" and not by
            site_has_answered = tap.count > len(tap.failures)
            if not (is_users_own_browsing and site_has_answered):  # that is work which cannot be run again
                log.debug("Discarding visit %s, which ended in %s", visit.id, type(error).__name__)
                workspace.discard_visit(visit)
            if by:
                raise error from None
            raise unreachable(tap) or error from None
        workspace.finish_visit(replace(workspace.visit(visit.id) or visit, last=watcher.last))


def _untimed(admit: Admit, patience: Patience) -> Admit:
    """The time for which `admit` delays a request does not count against the site."""

    async def admit_untimed(request: Request) -> bool:
        with patience.holding(request.url):
            return await admit(request)

    return admit_untimed


def tap_for(workspace: Workspace, visit: Visit, admit: Admit | None = None) -> Tap:
    """A tap that stores its exchanges in this visit."""
    return Tap(workspace.blobs, lambda exchange: workspace.add_exchanges(visit, [exchange]), admit)


def capture_proxy(workspace: Workspace, trust: Trust) -> CaptureProxy:
    return CaptureProxy(workspace.folder / "certificates", trust)


@asynccontextmanager
async def capture_session(
    workspace: Workspace, trust: Trust, headless: bool = True, wait: float = WAIT_SECONDS
) -> AsyncIterator[CaptureSession]:
    async with capture_proxy(workspace, trust) as proxy, launch(proxy.key_hash, headless=headless) as browser:
        yield CaptureSession(workspace, proxy, browser, wait)
