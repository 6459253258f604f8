"""Calibrating what the browser met only while exploring, such as a random id in the requests of another page.

An exploration's traffic belongs to no step, so the usual calibration does not see it. A few errands are therefore
kept as small demonstrations of their own, which are calibrated and then forgotten.
"""

import logging
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from replay_server.browser.session import offline_browser
from replay_server.index.index import Index
from replay_server.learning.calibration import calibrate
from replay_server.requests import roles
from replay_server.requests.fields import Call, parse
from storage.records.demonstration import Step
from storage.records.http import Exchange
from storage.records.recording import Noise, Visit
from storage.workspace import Workspace

log = logging.getLogger(__name__)

SAMPLE_LIMIT = 8
MAY_BE_NOISE = re.compile(r"(?=.*\d)\S{6,}")


@dataclass(frozen=True)
class _Sample:
    visit: Visit
    steps: Sequence[Step]
    exchanges: Sequence[Exchange]


@dataclass
class Samples:
    _samples: list[_Sample] = field(default_factory=list)
    _endpoints: set[str] = field(default_factory=set)

    def consider(self, visit: Visit, steps: Sequence[Step], exchanges: Sequence[Exchange]) -> None:
        """Keep an errand's steps as far as they led a script to a new endpoint, with a value that may be noise."""
        times = [step.at for step in steps]
        placed = [replace(each, step=bisect_right(times, each.started) - 1, visit=visit.id) for each in exchanges]
        placed = sorted((each for each in placed if each.step != -1), key=lambda each: each.started)
        last = None
        for exchange in placed:
            call = parse(exchange.request)
            if _may_have_noise(call, exchange) and (name := re.sub(r"\d+", "#", call.endpoint)) not in self._endpoints:
                self._endpoints.add(name)
                last = exchange.step
        if last is not None and len(self._samples) < SAMPLE_LIMIT:
            own = replace(visit, conditions=replace(visit.conditions, clock=times[0]), witnessing=None)
            self._samples.append(_Sample(own, steps[: last + 1], [each for each in placed if (each.step or 0) <= last]))

    async def noise(self, workspace: Workspace, site: str) -> set[Noise]:
        if not self._samples:
            return set()
        recording = workspace.recording(site)
        # The browser took the files that it had already from its cache, so a sample lacks those.
        files = {each.request.url: each for each in recording.exchanges if roles.is_asset(parse(each.request), each)}
        found: set[Noise] = set()
        async with offline_browser() as browser:
            for sample in self._samples:
                visit = sample.visit
                shared = [replace(each, visit=visit.id, step=None, witness=True) for each in files.values()]
                alone = replace(
                    recording, visits=[visit], exchanges=[*shared, *sample.exchanges], steps={visit.id: sample.steps}
                )
                found |= await calibrate(browser, Index(alone), visit.id)
        log.debug("%d errands of the browser showed %d noisy fields", len(self._samples), len(found))
        return found


def _may_have_noise(call: Call, exchange: Exchange) -> bool:
    request = exchange.request
    if not exchange.response or roles.is_navigation(request) or roles.is_asset(call, exchange):
        return False
    if roles.is_beacon(call, request):
        return False
    return any(MAY_BE_NOISE.fullmatch(value) for name, value in call.fields.items() if not name.startswith("path."))
