"""Running an agent over a bundle's tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from storage.errors import unknown
from storage.tasks import Task
from task_builder.arena import share_out
from wobrec.agents import AGENTS
from wobrec.bundle import Bundle
from wobrec.episodes import Seat


@dataclass(frozen=True)
class Played:
    """One episode. `missed` says that the page needed something unrecorded, and `lost` why it crashed or hung."""

    task: str
    seed: int
    reward: float
    success: bool
    steps: int
    missed: bool
    lost: str | None


async def evaluate(
    bundle: Bundle, agent: str, split: str | None, seeds: range, jobs: int, progress: Callable[[int, int], None]
) -> list[Played]:
    if agent not in AGENTS:
        raise unknown("agent", agent, AGENTS, ", ".join(AGENTS))
    episodes = [(task, seed) for task in bundle.split(split) for seed in seeds]
    seats = [Seat(bundle, split, observe=("dom",)) for _ in range(min(jobs, len(episodes)))]
    played: dict[tuple[str, int], Played] = {}

    async def play(seat: Seat, episode: tuple[Task, int]) -> None:
        task, seed = episode
        player, steps, reward, ended = AGENTS[agent](bundle, task, seed), 0, 0.0, False
        observation, info = await seat.reset(task, seed)
        while not ended and (action := player.act(observation)) is not None:
            observation, reward, terminated, truncated, info = await seat.step(action)
            steps, ended = steps + 1, terminated or truncated
        missed = any(miss["needed"] for miss in info["misses"])
        played[task.id, seed] = Played(task.id, seed, reward, info["success"], steps, missed, info.get("lost"))
        progress(len(played), len(episodes))

    try:
        await share_out(episodes, [partial(play, seat) for seat in seats])
    finally:
        for seat in seats:
            await seat.aclose()
    return [played[task.id, seed] for task, seed in episodes]
