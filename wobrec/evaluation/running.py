"""Playing an agent's episodes, here or on a cluster."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from recorder.loop import run
from replay_server.requests.keys import digest
from storage.errors import WobrecError
from storage.files.local import sha256_of
from task_builder.parallel import share_out, spread
from task_builder.running.judge import Until
from wobrec.agents import NAMES, AgentKind, agent_kind
from wobrec.bundle import Bundle
from wobrec.envs.core import MAX_STEPS, USUAL_PARTS, EnvironmentCore
from wobrec.envs.live import LiveOptions
from wobrec.evaluation.playing import play
from wobrec.evaluation.trajectories import Played, Run, RunFolder, Trajectory

log = logging.getLogger(__name__)


class PlannedEpisode(NamedTuple):
    task: str
    seed: int


@dataclass(frozen=True)
class EvaluationPlan:
    """What to evaluate: one episode for each task of the split and each seed."""

    bundle: Bundle
    agent: str
    model: str | None = None
    split: str | None = None
    seeds: range = range(1)
    max_steps: int = MAX_STEPS
    until: Until = None
    hide_slots: bool = False
    live: LiveOptions = field(default_factory=LiveOptions)

    def check_cluster(self, ray: str | None) -> None:
        if ray and (self.live.allow_writes or self.live.reset):
            raise WobrecError(
                "Episodes that change the live site must take turns, which they cannot do across a cluster. "
                "Leave out --ray."
            )


def run_of(plan: EvaluationPlan, kind: AgentKind) -> Run:
    """The record of a run that is about to begin. Raises if the split has no tasks."""
    plan.bundle.split(plan.split)
    settings: list[object] = [plan.agent, kind.label, plan.split, list(plan.seeds), plan.max_steps]
    checkpoint = Path(plan.agent)
    if plan.agent not in NAMES and checkpoint.exists():  # further training changes the weights under the same name
        files = [checkpoint] if checkpoint.is_file() else sorted(checkpoint.glob("*.safetensors"))
        settings.append([sha256_of(file) for file in files])
    live = plan.live
    if plan.until or plan.hide_slots or live.live:  # otherwise a run of the first release has the same key
        # The reset command's text is left out, so that a run resumes once a broken one has been mended.
        settings.append([plan.until, plan.hide_slots, live.live, live.allow_writes, bool(live.reset)])
    key = digest(plan.bundle.files.manifest.files, *settings)
    return Run(
        key, str(plan.bundle.path), plan.agent, kind.label, until=plan.until, live=live.live, max_steps=plan.max_steps
    )


async def evaluate(
    plan: EvaluationPlan,
    kind: AgentKind,
    folder: RunFolder,
    jobs: int,
    ray: str | None,
    progress: Callable[[int, int], None],
) -> list[Played]:
    """Plays the episodes that the run begun in `folder` still lacks."""
    begun = folder.run
    assert begun
    episodes = [PlannedEpisode(task.id, seed) for task in plan.bundle.split(plan.split) for seed in plan.seeds]
    played = {each: known.played for each in episodes if (known := folder.get(*each))}

    def keep(*trajectories: Trajectory) -> None:
        for each in trajectories:
            folder.put(each)
            played[PlannedEpisode(each.played.task, each.played.seed)] = each.played
        progress(len(played), len(episodes))

    left = [each for each in episodes if each not in played]
    log.debug("The folder has %d of %d episodes; playing the others", len(played), len(episodes))
    if ray:
        await spread(ray, partial(_play_batch, plan), left, jobs, lambda batch: keep(*batch))
    else:
        await _play_all(plan, kind, left, jobs, keep)
    folder.note(replace(begun, finished=True))
    return [played[each] for each in episodes]


def _play_batch(plan: EvaluationPlan, episodes: Sequence[PlannedEpisode]) -> list[Trajectory]:
    """What a worker of the cluster runs."""
    trajectories: list[Trajectory] = []
    run(_play_all(plan, agent_kind(plan.agent, plan.model), episodes, 1, trajectories.append))
    return trajectories


async def _play_all(
    plan: EvaluationPlan,
    kind: AgentKind,
    episodes: Sequence[PlannedEpisode],
    jobs: int,
    keep: Callable[[Trajectory], None],
) -> None:
    parts = tuple(dict.fromkeys((*USUAL_PARTS, *kind.observe)))
    if plan.live.takes_site_alone:
        log.debug("Playing one episode at a time, since each has the live site to itself")
        jobs = 1
    cores = [
        EnvironmentCore(
            plan.bundle, plan.split, parts, plan.max_steps, plan.until, plan.hide_slots, **asdict(plan.live)
        )
        for _ in range(min(jobs, len(episodes)))
    ]
    threads = ThreadPoolExecutor(jobs)  # agents may block

    async def play_in(core: EnvironmentCore, episode: PlannedEpisode) -> None:
        keep(await play(plan.bundle, core, kind, plan.bundle.task(episode.task), episode.seed, threads))

    try:
        await share_out(episodes, [partial(play_in, core) for core in cores])
    finally:
        threads.shutdown(wait=False)
        for core in cores:
            await core.aclose()
