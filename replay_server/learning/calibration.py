"""Calibration: running a visit again offline with other clocks and seeds, to see which fields are noise."""

import logging
from collections import defaultdict
from collections.abc import Container, Sequence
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
from replay_server.index.effects import action_of
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.learning.calibration_episode import CalibrationEpisode
from replay_server.learning.noise import CalibrationRun, Suspect, carries_input, plainly_carried, suspects
from replay_server.requests.typed_values import ENTERING, another_value
from storage.records.demonstration import Step
from storage.records.recording import Conditions, Noise

log = logging.getLogger(__name__)

# The two runs differ in all of these. They keep different paces so that durations show up as noise too.
SHIFTS = (7.013, 23.529)  # seconds
SEEDS = (1000, 1001)
PACES_MS = (100, 137)
PAGE_LIMIT = 8  # pages that are loaded for a visit with no demonstration
PROBE_LIMIT = 8  # runs with a changed input, after which clicks are no longer changed
WITHHOLDING_LIMIT = 6  # runs in which one action is withheld
FINAL_WAIT_MS = 2000
MIDNIGHT_MARGIN_SECONDS = 120
DAY_SECONDS = 86_400


async def calibrate(browser: Browser, index: Index, visit_id: str) -> set[Noise]:
    """The noise in a visit's requests: what changes with the clock and the seed, and carries no input."""
    timeline = index.timelines[visit_id]
    steps = index.recording.steps.get(visit_id) or _page_loads(timeline)
    if not steps:
        return set()
    first = await _run_again(browser, index, timeline, steps, run=0)
    if all(sighting.exact for sighting in first.sightings.values()):
        log.debug("Visit %s sent the same under another clock and seed, so it has no new noise", visit_id)
        return set()
    second = await _run_again(browser, index, timeline, steps, run=1)
    found = suspects(index, timeline, first, second)
    carriers = await _carriers(browser, index, timeline, steps, first, found)
    log.debug(
        "Visit %s has %d changing fields, and %d are kept because they carry input", visit_id, len(found), len(carriers)
    )
    return {each.noise for each in found if (each.noise.endpoint, each.noise.field) not in carriers}


async def unneeded_answers(browser: Browser, index: Index, visit_id: str, actions: set[str]) -> set[str]:
    """The actions without whose answers the demonstration goes the same way. All are tried together first."""
    timeline, steps = index.timelines[visit_id], index.recording.steps.get(visit_id, ())
    if not steps:
        return set()
    usual = await _run_again(browser, index, timeline, steps, run=0)

    async def can_do_without(withheld: set[str]) -> bool:
        run = await _run_again(browser, index, timeline, steps, run=0, withheld=withheld)
        caused = {each for each in usual.sightings if each.deliberate and each.role in ("read", "write")}
        missing = {str(action_of(each.call, each.reduced)) for each in caused - run.sightings.keys()} - actions
        return not missing and (run.steps_done, run.last_text) == (usual.steps_done, usual.last_text)

    if await can_do_without(actions):
        return actions
    singly = sorted(actions)[:WITHHOLDING_LIMIT] if len(actions) > 1 else []
    unneeded = {action for action in singly if await can_do_without({action})}
    log.debug("Visit %s can do without the answers to %d of %d reports", visit_id, len(unneeded), len(actions))
    return unneeded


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
    carriers = set()
    altered_runs = 0
    for place, step in reversed(list(enumerate(steps))):
        exposed = [
            each
            for each in doubtful
            if place <= usual.sightings[each.entry].step and not plainly_carried(step, each.entry, noisy[each.entry])
        ]
        if not exposed or step.kind not in (*ENTERING, "click", "pick_date"):
            continue
        if step.kind == "click" and altered_runs >= PROBE_LIMIT:
            continue
        altered_runs += 1
        last = max(usual.sightings[each.entry].step for each in exposed)
        probed = await _run_again(browser, index, timeline, steps[: last + 1], run=0, altered=place)
        unsent = [each for each in exposed if each.entry not in probed.sightings]
        kept = [each for each in unsent if step.kind in ENTERING and each.entry.page == _page_of(timeline, place)]
        if changed := [each for each in exposed if each not in unsent and _may_carry(each, usual, probed, noisy)]:
            # On a busy machine a page may draw its random numbers in another order, which changes an id just the same.
            control = await _run_again(browser, index, timeline, steps[: last + 1], run=0)
            probed = await _run_again(browser, index, timeline, steps[: last + 1], run=0, altered=place)
            kept += [each for each in changed if _may_carry(each, control, probed, noisy)]
        carriers |= {(each.noise.endpoint, each.noise.field) for each in kept}
    return carriers


def _may_carry(suspect: Suspect, usual: CalibrationRun, probed: CalibrationRun, noisy: dict[Entry, set[str]]) -> bool:
    """False only if both runs sent its request, and the field did not carry their difference."""
    one, other = usual.sightings.get(suspect.entry), probed.sightings.get(suspect.entry)
    return one is None or other is None or carries_input(suspect, one, other, noisy[suspect.entry])


def _page_of(timeline: Timeline, step: int) -> int:
    return max((entry.page for entry in timeline.entries if entry.step is not None and entry.step <= step), default=0)


async def _run_again(
    browser: Browser,
    index: Index,
    timeline: Timeline,
    steps: Sequence[Step],
    run: int,
    altered: int | None = None,
    withheld: Container[str] = (),
) -> CalibrationRun:
    """Repeat the steps offline, as run 0 or 1. The step at the place `altered` gets another input.

    The actions that are `withheld` are answered with a miss.
    """
    episode = CalibrationEpisode(index, timeline.visit.id, loose=altered is not None, withheld=withheld)
    steps_done, last_text = 0, ""
    clock = clock_for(episode, seed=SEEDS[run], frozen=True, shift=_shift(timeline.visit.conditions, run))
    start = clock.now / 1000
    drawn: list[str] = []
    with suppress(BrowserLost):
        async with offline_session(browser, episode, clock) as driver:
            for place, step in enumerate(steps):
                episode.step = place
                taken = await _altered(driver, step) if place == altered else step
                failed = await driver.repeat(taken, PACES_MS[run])
                drawn += await _drawn(driver)
                if failed and step.kind not in OPTIONAL_STEPS:
                    log.debug("Calibration of visit %s stopped at step %d, which failed", timeline.visit.id, place)
                    break
                steps_done += 1
            await driver.do([], FINAL_WAIT_MS)
            drawn += await _drawn(driver)
            with suppress(DevToolsError):
                tab = driver.window.tab
                last_text = await tab.evaluate(tab.main.page_world, "document.body?.innerText") or ""
    return CalibrationRun(episode.sightings, " ".join(drawn), (start, clock.now / 1000), steps_done, last_text)


def _shift(conditions: Conditions, run: int) -> float:
    """How far a run's clock is moved. It never crosses midnight, since a date taken from it is a real value."""
    now = datetime.fromtimestamp(conditions.clock, ZoneInfo(conditions.time_zone))
    near_local_midnight = (now + timedelta(seconds=MIDNIGHT_MARGIN_SECONDS)).date() != now.date()
    near_utc_midnight = conditions.clock % DAY_SECONDS > DAY_SECONDS - MIDNIGHT_MARGIN_SECONDS
    return -SHIFTS[run] if near_local_midnight or near_utc_midnight else SHIFTS[run]


async def _drawn(driver: OfflineDriver) -> list[str]:
    """The random values that the open page's frames have drawn."""
    tab = driver.window.tab
    drawn: list[str] = []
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
