"""Playing an agent's episodes, here or on a cluster."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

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

Episode = tuple[str, int]


@dataclass(frozen=True)
class EvaluationPlan:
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
    episodes = [(task.id, seed) for task in plan.bundle.split(plan.split) for seed in plan.seeds]
    played = {each: known.played for each in episodes if (known := folder.get(*each))}

    def keep(*trajectories: Trajectory) -> None:
        for each in trajectories:
            folder.put(each)
            played[each.played.task, each.played.seed] = each.played
        progress(len(played), len(episodes))

    left = [each for each in episodes if each not in played]
    if ray:
        await spread(ray, partial(_play_batch, plan), left, jobs, lambda batch: keep(*batch))
    else:
        await _play_all(plan, kind, left, jobs, keep)
    folder.note(replace(begun, finished=True))
    return [played[each] for each in episodes]


def _play_batch(plan: EvaluationPlan, episodes: Sequence[Episode]) -> list[Trajectory]:
    trajectories: list[Trajectory] = []
    run(_play_all(plan, agent_kind(plan.agent, plan.model), episodes, 1, trajectories.append))
    return trajectories


async def _play_all(
    plan: EvaluationPlan, kind: AgentKind, episodes: Sequence[Episode], jobs: int, keep: Callable[[Trajectory], None]
) -> None:
    parts = tuple(dict.fromkeys((*USUAL_PARTS, *kind.observe)))
    cores = [EnvironmentCore(plan.bundle, plan.split, parts, plan.max_steps) for _ in range(min(jobs, len(episodes)))]

    threads = ThreadPoolExecutor(jobs)  # agents may block

    async def play(core: EnvironmentCore, episode: Episode) -> None:
        keep(await _play(plan.bundle, core, kind, plan.bundle.task(episode[0]), episode[1], threads))

    try:
        await share_out(episodes, [partial(play, core) for core in cores])
    finally:
        threads.shutdown(wait=False)
        for core in cores:
            await core.aclose()


async def _play(
    bundle: Bundle, core: EnvironmentCore, kind: AgentKind, task: Task, seed: int, threads: ThreadPoolExecutor
) -> Trajectory:
    apart = partial(asyncio.get_running_loop().run_in_executor, threads)
    observation, info = await core.reset(task, seed)
    query, moments, reward, ended, failure = observation["query"], list[Moment](), 0.0, False, None
    agent: Agent | None = None
    while not ended:
        seen, known = _seen(observation), len(info["misses"])
        try:
            agent = agent or cast(Agent, await apart(kind.make, bundle, task, seed))
            action = await apart(agent.act, observation)
        except ModelFailed:
            raise
        except Exception as error:  # one bad episode must not cost the run
            action, failure = None, f"{type(error).__name__}: {first_line(error)}"
        if action is None:
            break
        seen = _with_action(seen, action, observation)
        observation, reward, terminated, truncated, info = await core.step(action)
        misses = tuple(f"{miss['method']} {miss['url']}" for miss in info["misses"][known:] if miss["needed"])
        moments.append(replace(seen, reward=reward, error=observation["error"], misses=misses))
        ended = terminated or truncated
    missed = any(miss["needed"] for miss in info["misses"])
    played = Played(task.id, task.site, task.template, query, seed, reward, info["success"], len(moments), missed)
    played = replace(played, lost=info.get("lost"), agent_error=failure, judged_by=info.get("judged_by"))
    kept = (each if played.success else replace(each, dom="") for each in (*moments, _seen(observation)))
    return Trajectory(played, tuple(kept), tuple(core.misses()))


def _seen(observation: Observation) -> Moment:
    return Moment(observation["url"], encode(observation["screenshot"]), orjson.dumps(observation["dom"]).decode())


def _with_action(seen: Moment, action: Any, observation: Observation) -> Moment:
    with suppress(Impossible):
        steps = tuple(steps_from(as_actions(action), observation["dom"]))
        return replace(seen, steps=steps, action="\n".join(as_text(step) or str(step) for step in steps) or "noop()")
    return replace(seen, action=repr(action)[:300])
