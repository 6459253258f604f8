"""Environments that play one episode at a time: the Gymnasium one, and the same for asyncio."""

import threading
from typing import Any, Generic, Self

import gymnasium
from gymnasium.utils import seeding

from recorder.loop import run, run_async
from wobrec.contents import AnyBundle
from wobrec.envs.branching import BranchingCore
from wobrec.envs.core import Info, Observation
from wobrec.envs.spaces import spaces_of

# Gymnasium's checker wants a plain tuple from `step`.
StepResult = tuple[Observation, float, bool, bool, Info]


class SyncEnvironment(gymnasium.Env[Observation, Any], Generic[AnyBundle]):
    """A bundle's tasks, one an episode.

    `reset(seed=, options={"task": ID})` starts a task, or one drawn by the seed. `step` takes a list of `KeyEvent`,
    `PointerEvent` and `Step`, or steps as text. The reward comes with the last step, and `info["success"]` says
    whether the task was solved. `observe` names the parts of an observation: screenshot, dom, axtree, html, marks.

    `options={"step": 3}` starts after three steps of the demonstration, and `{"snapshot": saved}` is `restore(saved)`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, bundle: AnyBundle, render_mode: str | None = None, **options: Any) -> None:
        self.bundle = bundle
        self._core = BranchingCore(bundle, **options)
        self._core.check_render_mode(render_mode)
        self.render_mode = render_mode
        self.observation_space, self.action_space = spaces_of(self._core)
        self._screenshot: Any = None
        self._core.close_when_dropped(self)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        observation, info = run(self._core.begin(self.np_random, seed, options, threading.get_ident()))
        self._screenshot = observation.get("screenshot")
        return observation, info

    def snapshot(self) -> dict[str, Any]:
        """The episode so far, as small data that JSON can hold."""
        return run(self._core.snapshot())

    def restore(self, saved: dict[str, Any]) -> tuple[Observation, Info]:
        """Goes on from a snapshot, which any process may have taken. Raises if the page is not as it was."""
        observation, info = run(self._core.restore(saved, threading.get_ident()))
        self._screenshot = observation.get("screenshot")
        return observation, info

    def step(self, action: Any) -> StepResult:
        transition = run(self._core.step(action))
        self._screenshot = transition.observation.get("screenshot")
        return (*transition,)

    def render(self) -> Any:
        return self._screenshot if self.render_mode else None

    def close(self) -> None:
        run(self._core.aclose())


class AsyncEnvironment(Generic[AnyBundle]):
    """The same environment for asyncio: any number of them can be awaited at once, in any event loop."""

    def __init__(self, bundle: AnyBundle, **options: Any) -> None:
        self.bundle = bundle
        self._core = BranchingCore(bundle, **options)
        self._random = seeding.np_random()[0]
        self._core.close_when_dropped(self)

    async def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        if seed is not None:
            self._random = seeding.np_random(seed)[0]
        return await run_async(self._core.begin(self._random, seed, options))

    async def snapshot(self) -> dict[str, Any]:
        return await run_async(self._core.snapshot())

    async def restore(self, saved: dict[str, Any]) -> tuple[Observation, Info]:
        return await run_async(self._core.restore(saved))

    async def step(self, action: Any) -> StepResult:
        transition = await run_async(self._core.step(action))
        return (*transition,)

    async def close(self) -> None:
        await run_async(self._core.aclose())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
