"""Calibration: running a visit again offline with other clocks and seeds, to see which fields are noise."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from recorder.browser.devices import Impossible
from recorder.browser.devtools import BrowserLost, DevToolsError
from recorder.browser.driver import OPTIONAL_STEPS
from recorder.browser.launch import Browser
from recorder.browser.locate import locate
from recorder.demonstration.steps import element_of
from replay_server.browser.session import OfflineDriver, clock_for, offline_session
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.learning.calibration_episode import CalibrationEpisode
from replay_server.learning.noise import CalibrationRun, Suspect, carries_input, plainly_carried, suspects
from replay_server.requests.typed_values import ENTERING, another_value
from storage.records.demonstration import Step
from storage.records.recording import Conditions, Noise

SHIFTS = (7.013, 23.529)  # seconds
PAGE_LIMIT = 8
PROBE_LIMIT = 8
FINAL_WAIT_MS = 2000


async def calibrate(browser: Browser, index: Index, visit_id: str) -> set[Noise]:
    timeline = index.timelines[visit_id]
    steps = index.recording.steps.get(visit_id) or _page_loads(timeline)
    if not steps:
        return set()
    first = await _rehearse(browser, index, timeline, steps, 0)
    if all(sighting.exact for sighting in first.sightings.values()):
        return set()
    found = suspects(index, timeline, first, await _rehearse(browser, index, timeline, steps, 1))
    carriers = await _carriers(browser, index, timeline, steps, first, found)
    return {each.noise for each in found if (each.noise.endpoint, each.noise.field) not in carriers}


def _page_loads(timeline: Timeline) -> list[Step]:
    """Traffic with no demonstration is calibrated by loading its first pages."""
    pages = (each for each in timeline.entries if each.call.method == "GET" and not each.writes and each.role == "read")
    urls = [each.exchange.request.url for each in pages if each.servable and each.is_page]
    return [Step("load", value=url) for url in list(dict.fromkeys(urls))[:PAGE_LIMIT]]


async def _carriers(
    browser: Browser,
    index: Index,
    timeline: Timeline,
    steps: Sequence[Step],
    usual: CalibrationRun,
    found: list[Suspect],
) -> set[tuple[str, str]]:
    """The suspects that are the only carrier of some input, found by changing one input at a time."""
    noisy: dict[Entry, set[str]] = defaultdict(set)
    for each in found:
        noisy[each.entry] |= {each.noise.field, *each.entry.reduced.noise}
    doubtful = [each for each in found if not each.explained and each.entry.role != "beacon"]
    carriers, probes = set(), 0
    for place, step in reversed(list(enumerate(steps))):
        exposed = [
            each for each in doubtful
            if place <= usual.sightings[each.entry].step and not plainly_carried(step, each.entry, noisy[each.entry])
        ]  # fmt: skip
        if (
            not exposed
            or step.kind not in (*ENTERING, "click", "pick_date")
            or (probes >= PROBE_LIMIT and step.kind == "click")
        ):
            continue
        probes += 1
        last = max(usual.sightings[each.entry].step for each in exposed)
        probed = await _rehearse(browser, index, timeline, steps[: last + 1], 0, altered=place)
        for each in exposed:
            sighting = probed.sightings.get(each.entry)
            unknown = sighting is None and step.kind in ENTERING and each.entry.page == _page_of(timeline, place)
            if unknown or (sighting and carries_input(each, usual.sightings[each.entry], sighting, noisy[each.entry])):
                carriers.add((each.noise.endpoint, each.noise.field))
    return carriers


def _page_of(timeline: Timeline, step: int) -> int:
    return max((entry.page for entry in timeline.entries if entry.step is not None and entry.step <= step), default=0)


async def _rehearse(
    browser: Browser, index: Index, timeline: Timeline, steps: Sequence[Step], run: int, altered: int | None = None
) -> CalibrationRun:
    episode = CalibrationEpisode(index, timeline.visit.id, loose=altered is not None)
    clock = clock_for(episode, seed=1000 + run, frozen=True, shift=_shift(timeline.visit.conditions, run))
    start, drawn = clock.now / 1000, list[str]()
    with suppress(BrowserLost):
        async with offline_session(browser, episode, clock) as driver:
            for place, step in enumerate(steps):
                episode.step = place
                # The two runs keep different paces, so that durations show up as noise too.
                failed = await driver.repeat(await _altered(driver, step) if place == altered else step, 100 + 37 * run)
                drawn += await _drawn(driver)
                if failed and step.kind not in OPTIONAL_STEPS:
                    break
            await driver.do([], FINAL_WAIT_MS)
            drawn += await _drawn(driver)
    return CalibrationRun(episode.sightings, " ".join(drawn), (start, clock.now / 1000))


def _shift(conditions: Conditions, run: int) -> float:
    """By seconds, and never across midnight: a date worked out from the clock is a real value."""
    now = datetime.fromtimestamp(conditions.clock, ZoneInfo(conditions.time_zone))
    near_midnight = (now + timedelta(minutes=2)).date() != now.date() or conditions.clock % 86400 > 86280
    return SHIFTS[run] * (-1 if near_midnight else 1)


async def _drawn(driver: OfflineDriver) -> list[str]:
    tab, drawn = driver.window.tab, list[str]()
    for frame in tab.live_frames():
        with suppress(DevToolsError):
            drawn += await tab.evaluate(frame.page_world, "globalThis.__wobrecClock?.drawn()") or []
    return drawn


async def _altered(driver: OfflineDriver, step: Step) -> Step:
    """The step with another input. Text keeps its length, so that the page draws the same random numbers."""
    with suppress(Impossible, DevToolsError):
        if step.element and (step.kind in ("click", "pick_date") or step.element.tag == "select"):
            target = await locate(driver.window.tab, step)
            if step.kind == "change":
                return replace(step, value=(await target.ask("otherOption"))["value"])
            if other := await target.ask("alternativeTo"):
                described = await target.tab.ask(target.frame, "describeUid", other)
                return replace(step, kind="click", element=element_of(described, step.element.frames))
            return step
    return step.with_typed(another_value(step.typed)) if step.kind in ENTERING else step
