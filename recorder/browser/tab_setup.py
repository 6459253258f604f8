"""The DevTools calls that prepare a new tab before its first page runs."""

from typing import NamedTuple

from recorder.browser.devtools import Json
from recorder.browser.page_scripts import WORLD, source
from storage.records.recording import Conditions

BINDING = "wobrecReport"  # the function through which `watch.js` reports
OWN_SCRIPTS = ("elements", "closed_roots", "flow", "observe", "find", "calendar", "act", "scroll", "answers")
LIVE_SCRIPTS = ("watch", "explore")
REPORTED_BODY_LIMIT = 2**16  # while recording, `unsent` needs the bodies of requests


class Call(NamedTuple):
    method: str
    params: Json


def event_calls(watched: bool) -> list[Call]:
    """Ask for the events that a window follows. Chromium is to keep no responses for us."""
    body_limit = REPORTED_BODY_LIMIT if watched else 1
    calls = [
        Call("Page.enable", {"enableFileChooserOpenedEvent": True}),
        Call("Runtime.enable", {}),
        Call("Inspector.enable", {}),
        Call("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": body_limit}),
        Call("Target.setAutoAttach", {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}),
    ]
    if watched:
        calls.append(Call("Runtime.addBinding", {"name": BINDING, "executionContextName": WORLD}))
    return calls


def emulation_calls(conditions: Conditions, default_user_agent: str) -> list[Call]:
    """Give the tab the visit's screen, browser, time zone and language."""
    screen = {
        "width": conditions.width,
        "height": conditions.height,
        "screenWidth": conditions.width,
        "screenHeight": conditions.height,
        "mobile": conditions.mobile,
        "deviceScaleFactor": 1,
    }
    agent = {"userAgent": conditions.user_agent or default_user_agent, "acceptLanguage": conditions.locale}
    calls = [
        Call("Emulation.setDeviceMetricsOverride", screen),
        Call("Emulation.setUserAgentOverride", agent),
        Call("Emulation.setTimezoneOverride", {"timezoneId": conditions.time_zone}),
        Call("Emulation.setLocaleOverride", {"locale": conditions.locale}),
        Call("Emulation.setFocusEmulationEnabled", {"enabled": True}),
    ]
    if conditions.mobile:
        calls.append(Call("Emulation.setTouchEmulationEnabled", {"enabled": True}))
    return calls


def script_calls(*, watched: bool, own_widgets: bool) -> list[Call]:
    """Put our scripts in every document. With `own_widgets`, Chromium's lists and pickers stay shut."""
    calls = []
    scripts = list(OWN_SCRIPTS)
    if own_widgets:
        calls.append(Call("Page.setInterceptFileChooserDialog", {"enabled": True}))
        scripts.append("widgets")
    if watched:
        scripts += LIVE_SCRIPTS
    params = {"source": source(*scripts), "worldName": WORLD, "runImmediately": True}
    return [*calls, Call("Page.addScriptToEvaluateOnNewDocument", params)]


def clock_call(frozen: bool) -> Call:
    """Replace the page's date and randomness, and on a frozen clock its timers too."""
    script = source("clock", "timers", "parsing") if frozen else source("clock")
    return Call("Page.addScriptToEvaluateOnNewDocument", {"source": script, "runImmediately": True})
