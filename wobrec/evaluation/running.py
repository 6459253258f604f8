"""Playing an agent's episodes, here or on a cluster."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import orjson

from recorder.browser.action_text import as_text
from recorder.browser.devices import Impossible
from recorder.browser.observe import encode
from recorder.demonstration.steps import steps_from
from recorder.loop import run
from replay_server.requests.keys import digest
from storage.errors import first_line
from storage.files.local import sha256_of
from storage.records.tasks import Task
from task_builder.models.client import ModelFailed
from task_builder.parallel import share_out, spread
from wobrec.agents import NAMES, Agent, AgentKind, agent_kind
from wobrec.bundle import Bundle
from wobrec.envs.actions import as_actions
from wobrec.envs.core import MAX_STEPS, USUAL_PARTS, EnvironmentCore, Observation
from wobrec.evaluation.trajectories import Moment, Played, Run, RunFolder, Trajectory

log = logging.getLogger(__name__)

ACTION_CHARACTERS = 300  # kept of something that the agent gave and that is no action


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


def run_of(plan: EvaluationPlan, kind: AgentKind) -> Run:
    """The record of a run that is about to begin. Raises if the split has no tasks."""
    plan.bundle.split(plan.split)
    settings: list[object] = [plan.agent, kind.label, plan.split, list(plan.seeds), plan.max_steps]
    checkpoint = Path(plan.agent)
    if plan.agent not in NAMES and checkpoint.exists():  # further training changes the weights under the same name
        files = [checkpoint] if checkpoint.is_file() else sorted(checkpoint.glob("*.safetensors"))
        settings.append([sha256_of(file) for file in files])
    key = digest(plan.bundle.files.manifest.files, *settings)
    return Run(key, str(plan.bundle.path), plan.agent, kind.label)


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
    cores = [EnvironmentCore(plan.bundle, plan.split, parts, plan.max_steps) for _ in range(min(jobs, len(episodes)))]

    threads = ThreadPoolExecutor(jobs)  # agents may block

    async def play(core: EnvironmentCore, episode: PlannedEpisode) -> None:
        keep(await _play(plan.bundle, core, kind, plan.bundle.task(episode.task), episode.seed, threads))

    try:
        await share_out(episodes, [partial(play, core) for core in cores])
    finally:
        threads.shutdown(wait=False)
        for core in cores:
            await core.aclose()


async def _play(
    bundle: Bundle, core: EnvironmentCore, kind: AgentKind, task: Task, seed: int, threads: ThreadPoolExecutor
) -> Trajectory:
    """Plays one episode until it ends, or the agent gives up or raises."""
    in_thread = partial(asyncio.get_running_loop().run_in_executor, threads)
    observation, info = await core.reset(task, seed)
    query = observation["query"]
    moments: list[Moment] = []
    reward = 0.0
    ended = False
    agent: Agent | None = None
    agent_error = None
    while not ended:
        seen = _seen(observation)
        earlier_misses = len(info["misses"])
        try:
            agent = agent or cast(Agent, await in_thread(kind.make, bundle, task, seed))
            action = await in_thread(agent.act, observation)
        except ModelFailed:
            raise
        except Exception as error:  # one bad episode must not cost the run
            log.debug("The agent raised %s in task %s", type(error).__name__, task.id)
            agent_error = f"{type(error).__name__}: {first_line(error)}"
            break
        if action is None:
            log.debug("The agent gave up on task %s after %d steps", task.id, len(moments))
            break
        seen = _with_action(seen, action, observation)
        observation, reward, terminated, truncated, info = await core.step(action)
        misses = tuple(f"{miss['method']} {miss['url']}" for miss in info["misses"][earlier_misses:] if miss["needed"])
        moments.append(replace(seen, reward=reward, error=observation["error"], misses=misses))
        ended = terminated or truncated
    played = Played(
        task=task.id,
        site=task.site,
        template=task.template,
        query=query,
        seed=seed,
        reward=reward,
        success=info["success"],
        steps=len(moments),
        missed=any(miss["needed"] for miss in info["misses"]),
        lost=info.get("lost"),
        agent_error=agent_error,
        judged_by=info.get("judged_by"),
    )
    moments.append(_seen(observation))
    if not played.success:  # only a success can become a demonstration, which is what needs the DOM
        moments = [replace(each, dom="") for each in moments]
    return Trajectory(played, tuple(moments), tuple(core.misses()))


def _seen(observation: Observation) -> Moment:
    return Moment(observation["url"], encode(observation["screenshot"]), orjson.dumps(observation["dom"]).decode())


def _with_action(seen: Moment, action: Any, observation: Observation) -> Moment:
    try:
        steps = tuple(steps_from(as_actions(action), observation["dom"]))
        text = "\n".join(as_text(step) or str(step) for step in steps)
    except Impossible:
        return replace(seen, action=repr(action)[:ACTION_CHARACTERS])
    return replace(seen, steps=steps, action=text or "noop()")
