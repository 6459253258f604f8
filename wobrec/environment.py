"""The Gymnasium environment, and its asyncio twin."""

import os
import weakref
from typing import Any, Self

import gymnasium
from gymnasium.utils import seeding

from recorder.loop import run, run_async, submit
from storage.errors import WobrecError
from wobrec.bundle import Bundle
from wobrec.envs.core import EnvironmentCore, Info, Observation, Transition
from wobrec.envs.spaces import Actions, observation_space

SCREENS_READ = 20  # sites, so that making an environment does not read a large bundle through


def as_bundle(bundle: Bundle | str | os.PathLike[str]) -> Bundle:
    return bundle if isinstance(bundle, Bundle) else Bundle(bundle)


def spaces_of(seat: EnvironmentCore) -> tuple[gymnasium.spaces.Dict, Actions]:
    sites: set[str] = set()
    screens: set[tuple[int, int]] = set()
    for task in seat.tasks:
        sites.add(task.site)
        if len(sites) > SCREENS_READ:
            break
        screens.add(seat.bundle.screen(task))
    unread = {(0, 0)} if len(sites) > SCREENS_READ else set()
    return observation_space(seat.parts, screens | unread), Actions(
        min(w for w, _ in screens), min(h for _, h in screens)
    )


def check_render_mode(render_mode: str | None, seat: EnvironmentCore) -> None:
    if render_mode not in (None, "rgb_array") or (render_mode and "screenshot" not in seat.parts):
        raise WobrecError('The only render mode is "rgb_array", and it needs "screenshot" to be observed.')


def close_when_dropped(owner: object, seat: EnvironmentCore) -> None:
    process = os.getpid()
    finalizer = weakref.finalize(owner, lambda: os.getpid() == process and submit(seat.aclose()))
    finalizer.atexit = False  # Chromium ends with the process anyway


class Environment(gymnasium.Env[Observation, Any]):
    """A bundle's tasks, one an episode.

    `reset(seed=, options={"task": ID})` starts a task, or one drawn by the seed. `step` takes a list of `KeyEvent`,
    `PointerEvent` and `Step`, or steps as text. The reward comes with the last step, and `info["success"]` says
    whether the task was solved. `observe` names the parts of an observation: screenshot, dom, axtree, html, marks.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, bundle: Bundle | str | os.PathLike[str], render_mode: str | None = None, **options: Any) -> None:
        self._seat = EnvironmentCore(as_bundle(bundle), **options)
        check_render_mode(render_mode, self._seat)
        self.render_mode = render_mode
        self.observation_space, self.action_space = spaces_of(self._seat)
        self._screenshot: Any = None
        close_when_dropped(self, self._seat)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        observation, info = run(self._seat.reset(*self._seat.choose(self.np_random, seed, options)))
        self._screenshot = observation.get("screenshot")
        return observation, info

    def step(self, action: Any) -> Transition:
        transition = run(self._seat.step(action))
        self._screenshot = transition[0].get("screenshot")
        return transition

    def render(self) -> Any:
        return self._screenshot if self.render_mode else None

    def close(self) -> None:
        run(self._seat.aclose())


class AsyncEnvironment:
    """`Environment` for asyncio: any number of them can be awaited at once, in any event loop."""

    def __init__(self, bundle: Bundle, **options: Any) -> None:
        self._seat = EnvironmentCore(bundle, **options)
        self._random = seeding.np_random()[0]
        close_when_dropped(self, self._seat)

    async def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        if seed is not None:
            self._random = seeding.np_random(seed)[0]
        return await run_async(self._seat.reset(*self._seat.choose(self._random, seed, options)))

    async def step(self, action: Any) -> Transition:
        return await run_async(self._seat.step(action))

    async def close(self) -> None:
        await run_async(self._seat.aclose())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
