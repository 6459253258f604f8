"""Plays an episode for a model that sees only the screen."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import gymnasium
from pydantic import ValidationError

from recorder.browser.devices import Impossible
from recorder.browser.driver import STEP_MS
from recorder.browser.overlay import Action
from storage.errors import WobrecError
from storage.records.demonstration import Step
from wobrec.computer_use.display import Display, Size, scaled
from wobrec.envs.core import Info, Observation

Json = dict[str, Any]


class Computer(ABC):
    """`env` must observe the screenshot. The model sees it at `size`, or else as large as its API leaves unscaled.

    Each of the model's actions is a step of the episode, so `max_steps` also stops one that only looks.
    """

    observation: Observation
    info: Info

    def __init__(self, env: gymnasium.Env[Observation, Any], size: Size | None = None) -> None:
        if size is not None and (len(size) != 2 or not all(isinstance(side, int) and side > 0 for side in size)):
            raise WobrecError("Give the size as a width and a height in pixels, such as (1024, 768).")
        self.env = env
        self.reward = 0.0
        self.is_over = False
        self._size = size
        self._display: Display | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> str:
        """Starts an episode as `env.reset` does, and returns its query."""
        self.observation, self.info = self.env.reset(seed=seed, options=options)
        if "screenshot" not in self.observation:
            raise WobrecError('Computer use needs the screen. Add "screenshot" to the environment\'s observe=.')
        height, width, _ = self.observation["screenshot"].shape
        screen = (width, height)
        self._display = Display(screen, self._size or scaled(screen, min(1, self._largest_scale(screen))))
        self.reward = 0.0
        self.is_over = False
        return str(self.observation["query"])

    @property
    def display(self) -> Display:
        if self._display is None:
            raise WobrecError("No episode has begun. Call reset() on the computer first.")
        return self._display

    def screenshot(self) -> str:
        """The screen as the model sees it: a PNG in base64."""
        return self.display.picture(self.observation["screenshot"])

    def finish(self, text: str = "") -> float:
        """Ends the episode with the model's last message as its answer, unless it has ended. Returns the reward."""
        self._step([Step("done", value=text)])
        return self.reward

    @abstractmethod
    def _largest_scale(self, screen: Size) -> float:
        """Beyond it the API shrinks a picture, and the model's points no longer fit the one that was sent."""

    def _step(self, actions: list[Action]) -> str:
        """Returns why the actions were impossible, or "". With none, a moment passes."""
        if self.is_over:
            return "The episode is over."
        self.observation, reward, terminated, truncated, self.info = self.env.step(actions or [Step.wait(STEP_MS)])
        self.reward = float(reward)
        self.is_over = terminated or truncated
        return str(self.observation["error"])

    def _refuse(self, fault: Impossible | ValidationError) -> str:
        """Spends a step on an action that cannot be read, and returns what to tell the model."""
        self._step([])
        if isinstance(fault, Impossible):
            return str(fault)
        first = fault.errors()[0]
        return f"{'.'.join(map(str, first['loc'])) or 'The action'}: {first['msg']}."


def as_json(item: Any) -> Mapping[str, Any]:
    """An item of a response, whether it is plain JSON or an object of the vendor's package."""
    return item if isinstance(item, Mapping) else dict(item.model_dump(warnings=False))
