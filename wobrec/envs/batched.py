"""Several environments that step at once, sharing browsers and one replay index."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from typing import Any, Generic, Self, cast

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from recorder.loop import run
from storage.errors import WobrecError
from wobrec.contents import AnyBundle
from wobrec.envs.branching import BranchingCore
from wobrec.envs.core import Info, Observation, Transition
from wobrec.envs.single import SyncEnvironment
from wobrec.envs.spaces import spaces_of


class VectorEnvironment(VectorEnv[Observation, Any, Any], Generic[AnyBundle]):
    """As in Gymnasium, an episode that ended is reset by the next step, which ignores its action.

    `options={"task": ...}` takes one id, or one for each environment, and also holds for those resets. So do "step"
    and "snapshot".
    `options={"reset_mask": ...}` resets only the environments that it marks True.
    With `autoreset=False`, one that has ended waits for a reset. It repeats its last step's results, with no reward.
    """

    metadata = SyncEnvironment.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self, bundle: AnyBundle, count: int, render_mode: str | None = None, autoreset: bool = True, **options: Any
    ) -> None:
        if count < 1:
            raise WobrecError("A vector environment needs a count of at least 1.")
        self.bundle = bundle
        self.num_envs = count
        self._autoreset = autoreset
        if not autoreset:
            self.metadata = self.metadata | {"autoreset_mode": AutoresetMode.DISABLED}
        self._cores = [BranchingCore(bundle, **options) for _ in range(count)]
        if count > 1 and self._cores[0].episodes.options.takes_site_alone:
            raise WobrecError(
                'With live="only", an episode that may write or reset has the site to itself, so several cannot step '
                'at once. Use one environment, or live="fill".'
            )
        self._randoms = [seeding.np_random()[0] for _ in range(count)]
        self._starts: list[dict[str, Any]] = [{} for _ in range(count)]  # the options of each one's last reset
        self._latest: dict[int, Transition] = {}
        self._cores[0].check_render_mode(render_mode)
        self.render_mode = render_mode
        self.single_observation_space, self.single_action_space = spaces_of(self._cores[0])
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        for core in self._cores:
            core.close_when_dropped(self)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        options = options or {}
        places = self._places_to_reset(options.get("reset_mask"))
        if not isinstance(seed, Sequence):
            seed = [None if seed is None else int(seed) + place for place in range(self.num_envs)]
        seeds = self._one_each(seed, "seeds")
        each = {name: self._for_each(options.get(name), f"{name}s") for name in ("task", "step", "snapshot")}
        for place in places:
            self._starts[place] = {name: values[place] for name, values in each.items()}
            if seeds[place] is not None:
                self._randoms[place] = seeding.np_random(seeds[place])[0]
        infos = self._together({place: self._reset(place, seeds[place]) for place in places})
        return self._observations(), infos

    def step(self, actions: Sequence[Any]) -> tuple[Observation, Any, Any, Any, Info]:
        actions = self._one_each(actions, "actions")
        infos = self._together({place: self._step(place, action) for place, action in enumerate(actions)})
        _, rewards, terminated, truncated, _ = zip(*self._in_order(), strict=True)
        return self._observations(), np.array(rewards), np.array(terminated), np.array(truncated), infos

    def snapshot(self) -> list[dict[str, Any] | None]:
        """A snapshot of each environment, or None where no episode is running."""
        return [run(core.snapshot()) if core.is_running else None for core in self._cores]

    def restore(self, saved: dict[str, Any] | Sequence[dict[str, Any] | None]) -> tuple[Observation, Info]:
        """Takes one snapshot for all, or one for each environment. One that is given None stays as it is."""
        snapshots = self._for_each(saved, "snapshots")
        return self.reset(options={"snapshot": snapshots, "reset_mask": [each is not None for each in snapshots]})

    def render(self) -> tuple[Any, ...]:
        if not self.render_mode or not self._latest:
            return (None,) * self.num_envs
        return tuple(each.observation["screenshot"] for each in self._in_order())

    def close_extras(self, **_: Any) -> None:
        for core in self._cores:
            run(core.aclose())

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

    def _for_each(self, given: object, what: str) -> Sequence[Any]:
        """A list has an item for each environment, and anything else is for all of them."""
        return self._one_each(given, what) if isinstance(given, list | tuple) else [given] * self.num_envs

    def _places_to_reset(self, reset_mask: object) -> list[int]:
        if reset_mask is None:
            return list(range(self.num_envs))
        mask = np.asarray(reset_mask)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise WobrecError(f'Give "reset_mask" {self.num_envs} booleans, one for each environment.')
        if len(self._latest) < self.num_envs and not mask.all():
            raise WobrecError('The first reset starts every environment. Leave "reset_mask" out of it.')
        return [place for place in range(self.num_envs) if mask[place]]

    async def _reset(self, place: int, seed: int | None) -> Transition:
        observation, info = await self._cores[place].begin(self._randoms[place], seed, self._starts[place])
        return Transition(observation, reward=0.0, terminated=False, truncated=False, info=info)

    async def _step(self, place: int, action: object) -> Transition:
        latest = self._latest.get(place)
        if latest and (latest.terminated or latest.truncated):
            return await self._reset(place, None) if self._autoreset else latest._replace(reward=0.0)
        return await self._cores[place].step(action)

    def _together(self, work: Mapping[int, Coroutine[Any, Any, Transition]]) -> Info:
        """Runs the work of some environments at once, keeps their transitions, and returns their infos as a batch."""

        async def gathered() -> list[Transition | BaseException]:
            # One that fails must not leave the others at work behind the caller's back.
            return await asyncio.gather(*work.values(), return_exceptions=True)

        infos: Info = {}
        failures = []
        for place, outcome in zip(work, run(gathered()), strict=True):
            if isinstance(outcome, BaseException):
                failures.append(outcome)
            else:
                self._latest[place] = outcome
                infos = self._add_info(infos, outcome.info, place)
        if failures:
            raise failures[0]
        return infos

    def _in_order(self) -> list[Transition]:
        return [self._latest[place] for place in range(self.num_envs)]

    def _observations(self) -> Observation:
        space = self.single_observation_space
        empty: Any = create_empty_array(space, self.num_envs)
        batch: Any = concatenate(space, [each.observation for each in self._in_order()], empty)
        return cast(Observation, batch)
