"""Bringing what is known about a site up to date after it has gained a visit."""

from collections.abc import Iterable
from dataclasses import replace

from replay_server.browser.session import offline_browser
from replay_server.index.index import Index
from replay_server.learning.calibration import calibrate
from replay_server.learning.hidden_writes import hidden_writes, selecting_cookies
from replay_server.learning.noise import without_demonstration
from replay_server.learning.tokens import find_tokens
from storage.records.recording import Learned, Noise, Recording
from storage.workspace import Workspace

TOKEN_ROUNDS = 3  # a token's place is a request, which may itself carry a token


def with_evidence(recording: Recording, noise: Iterable[Noise] = ()) -> Index:
    """The recording with everything that can be learned without a browser."""

    def indexed(learned: Learned) -> Index:
        return Index(replace(recording, learned=learned)) if learned != index.recording.learned else index

    learned = Learned(tuple(sorted({*recording.learned.noise, *noise})))
    index = Index(replace(recording, learned=learned))
    known = {found for timeline in index.timelines.values() for found in without_demonstration(index, timeline)}
    index = indexed(learned := Learned(tuple(sorted({*learned.noise, *known}))))
    for _ in range(TOKEN_ROUNDS):
        before, index = index, indexed(learned := replace(learned, tokens=find_tokens(index)))
        if before is index:
            break
    index = indexed(learned := replace(learned, writes=tuple(sorted(hidden_writes(index)))))
    return indexed(replace(learned, cookies=tuple(sorted(selecting_cookies(index)))))


async def learn(workspace: Workspace, site: str, calibrated: Iterable[str] = ()) -> Learned:
    """Calibrates the named visits too. What needs no browser is stored first, in case there is none."""
    index = _update(workspace, site)
    if visits := list(calibrated):
        async with offline_browser() as browser:
            for visit in visits:
                if noise := await calibrate(browser, index, visit):
                    index = _update(workspace, site, noise)
    return index.recording.learned


def _update(workspace: Workspace, site: str, noise: Iterable[Noise] = ()) -> Index:
    """Reads the site afresh, since another capture may have added visits and noise during a calibration."""
    with workspace.editing(site):
        index = with_evidence(workspace.recording(site), noise)
        workspace.put_learned(site, index.recording.learned)
    return index
