"""Bringing what is known about a site up to date after it has gained a visit."""

import logging
from collections.abc import Iterable
from dataclasses import replace

from recorder.browser.launch import Browser
from replay_server.browser.session import offline_browser
from replay_server.index.index import Index
from replay_server.learning.calibration import calibrate, unneeded_answers
from replay_server.learning.effects import learn_effects
from replay_server.learning.hidden_writes import hidden_writes, selecting_cookies
from replay_server.learning.reports import reports_in
from replay_server.learning.tokens import find_tokens
from replay_server.learning.traffic_noise import without_demonstration
from storage.records.recording import Learned, Noise, Recording
from storage.workspace import Workspace

log = logging.getLogger(__name__)

TOKEN_ROUNDS = 3  # a token's place is a request, which may itself carry a token


def with_evidence(recording: Recording, noise: Iterable[Noise] = (), unneeded: Iterable[str] = ()) -> Index:
    """The recording with everything that can be learned without a browser. Each finding builds on those before."""
    known = recording.learned
    learned = Learned(tuple(sorted({*known.noise, *noise})), unneeded=tuple(sorted({*known.unneeded, *unneeded})))
    index = Index(replace(recording, learned=learned))

    found = {each for timeline in index.timelines.values() for each in without_demonstration(index, timeline)}
    learned = replace(learned, noise=tuple(sorted({*learned.noise, *found})))
    index = _reindexed(index, learned)
    # Tokens are found by the state in which they were issued, and then change the fields that effects name.
    learned = replace(learned, effects=learn_effects(index))
    index = _reindexed(index, learned)

    for _ in range(TOKEN_ROUNDS):
        tokens = find_tokens(index)
        if tokens == learned.tokens:
            break
        learned = replace(learned, tokens=tokens)
        index = _reindexed(index, learned)

    if learned.tokens:
        learned = replace(learned, effects=learn_effects(index))
        index = _reindexed(index, learned)
    learned = replace(learned, writes=tuple(sorted(hidden_writes(index))))
    index = _reindexed(index, learned)

    learned = replace(learned, cookies=tuple(sorted(selecting_cookies(index))))
    log.debug(
        "%s has %d noisy fields, %d tokens, %d hidden writes and %d cookies that select a response",
        recording.name,
        len(learned.noise),
        len(learned.tokens),
        len(learned.writes),
        len(learned.cookies),
    )
    return _reindexed(index, learned)


def _reindexed(index: Index, learned: Learned) -> Index:
    return index if learned == index.recording.learned else Index(replace(index.recording, learned=learned))


async def learn(
    workspace: Workspace, site: str, calibrated: Iterable[str] = (), noise: Iterable[Noise] = ()
) -> Learned:
    """Learn from a site's recording, and calibrate the named visits. `noise` has been found elsewhere.

    What needs no browser is stored first, in case there is none.
    """
    index = _update(workspace, site, noise)
    if visits := list(calibrated):
        async with offline_browser() as browser:
            for visit in visits:
                unneeded = await _unneeded_in(browser, index, visit)
                if unneeded:
                    index = _update(workspace, site, unneeded=unneeded)
                if found := await calibrate(browser, index, visit):
                    index = _update(workspace, site, found)
    return index.recording.learned


async def _unneeded_in(browser: Browser, index: Index, visit: str) -> set[str]:
    """The reports of a visit whose answers the page can do without."""
    timeline = index.timelines[visit]
    if timeline.visit.witnessing is None or not timeline.visit.witnessing.was_asked:
        return set()
    untried = reports_in(index, timeline).keys() - set(index.recording.learned.unneeded)
    if not untried:
        return set()
    # If they were in the state, withholding them would itself keep the later responses from being served.
    return await unneeded_answers(browser, with_evidence(index.recording, unneeded=untried), visit, untried)


def _update(workspace: Workspace, site: str, noise: Iterable[Noise] = (), unneeded: Iterable[str] = ()) -> Index:
    """Reads the site afresh, since another capture may have added visits and noise during a calibration."""
    with workspace.editing(site):
        index = with_evidence(workspace.recording(site), noise, unneeded)
        workspace.put_learned(site, index.recording.learned)
    return index
