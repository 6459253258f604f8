"""Several environments that step at once, sharing one browser and one replay index."""

import asyncio
import os
from collections.abc import Coroutine, Iterable, Sequence
from typing import Any, Self

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from recorder.loop import run
from storage.errors import WobrecError
from wobrec.bundle import Bundle
from wobrec.environment import as_bundle, close_when_dropped, spaces_of
from wobrec.episodes import Info, Observation, Seat, Transition


class VectorEnvironment(VectorEnv[Observation, Any, Any]):
    """As in Gymnasium, an episode that ended is reset by the next step, which ignores its action.

    `options={"task": ...}` takes one id, or one for each environment, and also holds for those resets.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, bundle: Bundle, count: int, **options: Any) -> None:
        if count < 1:
            raise WobrecError("A vector environment needs a count of at least 1.")
        self.num_envs = count
        self._seats = [Seat(bundle, **options) for _ in range(count)]
        self._randoms = [seeding.np_random()[0] for _ in range(count)]
        self._tasks: Sequence[object] = [None] * count
        self._ended = [False] * count
        self.single_observation_space, self.single_action_space = spaces_of(self._seats[0])
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        for seat in self._seats:
            close_when_dropped(self, seat)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        places = range(self.num_envs)
        seeds = (
            seed if isinstance(seed, Sequence) else [None if seed is None else int(seed) + place for place in places]
        )
        task = (options or {}).get("task")
        self._tasks = self._one_each(task if isinstance(task, list | tuple) else [task] * self.num_envs, "tasks")
        for place, own in enumerate(self._one_each(seeds, "seeds")):
            self._randoms[place] = self._randoms[place] if own is None else seeding.np_random(own)[0]
        observation, *_, info = self._together(self._reset(place, seeds[place]) for place in places)
        return observation, info

    def step(self, actions: Sequence[Any]) -> tuple[Observation, Any, Any, Any, Info]:
        pairs = enumerate(self._one_each(actions, "actions"))
        return self._together(
            self._reset(place, None) if self._ended[place] else self._seats[place].step(action)
            for place, action in pairs
        )

    def close_extras(self, **_: Any) -> None:
        for seat in self._seats:
            run(seat.aclose())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        """Closing here could block the collector; `close_when_dropped` does it."""

    def _one_each(self, items: Sequence[Any], what: str) -> Sequence[Any]:
        if isinstance(items, str) or len(items) != self.num_envs:
            raise WobrecError(f"Give a list of {self.num_envs} {what}, one for each environment.")
        return items

    async def _reset(self, place: int, seed: int | None) -> Transition:
        seat = self._seats[place]
        observation, info = await seat.reset(*seat.choose(self._randoms[place], seed, {"task": self._tasks[place]}))
        return observation, 0.0, False, False, info

    def _together(self, work: Iterable[Coroutine[Any, Any, Transition]]) -> tuple[Observation, Any, Any, Any, Info]:
        async def gathered() -> list[Transition]:
            return await asyncio.gather(*work)

        observations, rewards, terminated, truncated, own_infos = zip(*run(gathered()), strict=True)
        self._ended = [done or cut for done, cut in zip(terminated, truncated, strict=True)]
        infos: Info = {}
        for place, info in enumerate(own_infos):
            infos = self._add_info(infos, info, place)
        space = self.single_observation_space
        empty: Any = create_empty_array(space, self.num_envs)
        batch: Any = concatenate(space, observations, empty)
        return batch, np.array(rewards), np.array(terminated), np.array(truncated), infos


def make_vector(bundle: Bundle | str | os.PathLike[str], num_envs: int = 1, **options: Any) -> VectorEnvironment:
    """What `gymnasium.make_vec` calls."""
    return VectorEnvironment(as_bundle(bundle), num_envs, **options)
