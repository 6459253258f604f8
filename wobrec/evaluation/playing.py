"""Plays one episode with an agent, and writes down what it saw, thought and did."""

import asyncio
import logging
import time
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import orjson

from recorder.browser.action_text import as_text
from recorder.browser.devices import Impossible
from recorder.browser.observe import encode
from recorder.demonstration.steps import steps_from
from storage.errors import first_line
from storage.records.demonstration import Step
from storage.records.tasks import Task
from task_builder.checks.base import check_of
from task_builder.models.errors import ModelFailed, Unreadable
from wobrec.agents import Agent, AgentKind
from wobrec.bundle import Bundle
from wobrec.envs.actions import as_actions
from wobrec.envs.core import NOT_DECLARED, EnvironmentCore, Info, Observation
from wobrec.evaluation.acted_on import acted_on
from wobrec.evaluation.trajectories import Moment, Played, StoppedBy, Trajectory

log = logging.getLogger(__name__)

ACTION_CHARACTERS = 300  # kept of something that the agent gave and that is no action
REASONING_CHARACTERS = 20_000  # kept for one step


class _Choice(NamedTuple):
    """What an agent made of an observation. `action` is None if it gave up, or raised `error`."""

    action: Any
    moment: Moment
    error: str | None


class _Player:
    """Makes an episode's agent when it is first needed, and asks it for actions. Its methods may block."""

    def __init__(self, bundle: Bundle, kind: AgentKind, task: Task, seed: int) -> None:
        self._make = partial(kind.make, bundle, task, seed)
        self._agent: Agent | None = None

    def choose(self, observation: Observation) -> _Choice:
        seen = _seen(observation)
        action = error = None
        prompt_before = completion_before = 0
        began = time.monotonic()
        try:
            if self._agent is None:
                self._agent = self._make()
            prompt_before, completion_before = self._tokens()
            action = self._agent.act(observation)
        except ModelFailed:
            raise
        except Unreadable as unreadable:
            log.debug("The model gave no usable reply")
            error = _storable(str(unreadable))
        except Exception as raised:  # one bad episode must not cost the run
            log.debug("The agent raised %s", type(raised).__name__)
            error = _storable(f"{type(raised).__name__}: {first_line(raised)}")
        prompt, completion = self._tokens()
        reasoning = self._told("reasoning")
        moment = replace(
            seen,
            reasoning=_storable(reasoning[:REASONING_CHARACTERS]) if isinstance(reasoning, str) else "",
            prompt_tokens=max(0, prompt - prompt_before),
            completion_tokens=max(0, completion - completion_before),
            seconds=time.monotonic() - began,
        )
        return _Choice(action, moment if action is None else _with_action(moment, action, observation), error)

    def _tokens(self) -> tuple[int, int]:
        match self._told("tokens"):
            case {"prompt": int(prompt), "completion": int(completion)}:
                return prompt, completion
        return 0, 0

    def _told(self, attribute: str) -> object:
        """An optional attribute of the agent. A user's class may have one of that name for its own purposes."""
        try:
            return getattr(self._agent, attribute, None)
        except Exception:
            return None


async def play(
    bundle: Bundle, core: EnvironmentCore, kind: AgentKind, task: Task, seed: int, threads: Executor
) -> Trajectory:
    """Plays one episode until it ends, or the agent gives up or raises."""
    player = _Player(bundle, kind, task, seed)
    observation, info = await core.reset(task, seed)
    began = time.monotonic()  # after the reset, which may have waited for its turn at a live site
    query = observation["query"]
    moments: list[Moment] = []
    reward = 0.0
    stopped_by: StoppedBy | None = None
    while stopped_by is None:
        choice = await asyncio.get_running_loop().run_in_executor(threads, player.choose, observation)
        if choice.action is None:
            log.debug("The agent stopped in task %s after %d steps", task.id, len(moments))
            moments.append(choice.moment)
            stopped_by = "agent_error" if choice.error else "gave_up"
            info = await _with_verdict(core, info)
            break
        earlier_misses = len(info["misses"])
        observation, reward, terminated, truncated, info = await core.step(choice.action)
        misses = tuple(f"{miss['method']} {miss['url']}" for miss in info["misses"][earlier_misses:] if miss["needed"])
        moments.append(replace(choice.moment, reward=reward, error=observation["error"], misses=misses))
        if terminated or truncated:
            stopped_by = _what_ended(choice.moment, terminated, info)
            moments.append(_seen(observation))
    played = Played(
        task=task.id,
        site=task.site,
        template=task.template,
        query=query,
        seed=seed,
        reward=reward,
        success=info["success"],
        steps=len(moments) - 1,
        missed=any(miss["needed"] for miss in info["misses"]),
        lost=info.get("lost"),
        agent_error=choice.error,
        judged_by=info.get("judged_by"),
        stopped_by=stopped_by,
        undecided=info["undecided"] and not choice.error,
        explanation=_storable(info["explanation"]),
        repeatable=info.get("repeatable", True),
        made_by_page=check_of(task).page_protocol is not None,
        prompt_tokens=sum(each.prompt_tokens for each in moments),
        completion_tokens=sum(each.completion_tokens for each in moments),
        seconds=time.monotonic() - began,
    )
    if not played.success:  # only a success can become a demonstration, which is what needs the DOM
        moments = [replace(each, dom="") for each in moments]
    return Trajectory(played, tuple(moments), tuple(core.misses()))


async def _with_verdict(core: EnvironmentCore, info: Info) -> Info:
    """Ends an episode that the agent has left, to learn what was amiss. The agent earns nothing by it."""
    final = (await core.step(Step("done"))).info
    explanation = NOT_DECLARED if final["success"] else final["explanation"]
    return info | {"explanation": explanation, "undecided": final["undecided"]}


def _what_ended(last: Moment, terminated: bool, info: Info) -> StoppedBy:
    if not terminated:
        return "crash" if info.get("lost") else "step_limit"
    called_it_infeasible = any(step.kind == "infeasible" for step in last.steps)
    return "gave_up" if called_it_infeasible and not info["success"] else "verdict"


def _seen(observation: Observation) -> Moment:
    return Moment(observation["url"], encode(observation["screenshot"]), orjson.dumps(observation["dom"]).decode())


def _with_action(seen: Moment, action: Any, observation: Observation) -> Moment:
    try:
        steps = tuple(steps_from(as_actions(action), observation["dom"]))
        text = "\n".join(as_text(step) or str(step) for step in steps)
    except Impossible:
        return replace(seen, action=repr(action)[:ACTION_CHARACTERS])
    return replace(seen, steps=steps, action=text or "noop()", acted_on=acted_on(steps, observation["dom"]))


def _storable(text: str) -> str:
    """The text without any half of a surrogate pair, which a JSON file cannot hold."""
    return text.encode(errors="replace").decode()
