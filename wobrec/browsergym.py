"""A bundle's tasks as BrowserGym tasks. Needs the `browsergym` extra.

names = wobrec.browsergym.register("flights.wob")
env = gymnasium.make(f"browsergym/{names[0]}")
"""

import os
from functools import partial
from typing import Any

import gymnasium
from browsergym.core import _get_global_playwright
from browsergym.core.env import BrowserEnv
from browsergym.core.task import AbstractBrowserTask

from recorder.browser.chromium import find_chromium
from recorder.browser.launch import OFFLINE_FLAGS
from wobrec.bundle import Bundle
from wobrec.environment import as_bundle
from wobrec.hosting import HostedEpisode

OWNED_OPTIONS = ("viewport", "locale", "timezone_id")  # BrowserGym takes these from the task


class BundleTask(AbstractBrowserTask):
    """A message to the user is the answer."""

    def __init__(self, seed: int | None, episode: HostedEpisode) -> None:
        super().__init__(seed)
        self._episode = episode
        self.slow_mo = 0
        for name in OWNED_OPTIONS:
            setattr(self, name, episode.context_options[name])

    def setup(self, page: Any) -> tuple[str, dict[str, Any]]:
        return self._episode.begin(page), {}

    def validate(self, page: Any, chat_messages: list[dict[str, Any]]) -> tuple[float, bool, str, dict[str, Any]]:
        answered = len(chat_messages) > 1 and chat_messages[-1]["role"] == "assistant"
        score = self._episode.score(chat_messages[-1]["message"] if answered else None, page)
        return score["reward"] if score["done"] else 0.0, score["done"], "", score

    def teardown(self) -> None:
        self._episode.close()


class BundleEnv(BrowserEnv):
    _episode: HostedEpisode

    def __init__(self, bundle: Bundle, task_id: str, **options: Any) -> None:
        super().__init__(lambda seed: BundleTask(seed, self._episode), **options)
        self._host = partial(bundle.host, task_id)

    def reset(self, seed: int | None = None, **options: Any) -> Any:
        self._episode = episode = self._host(seed or 0)
        own = {name: value for name, value in episode.context_options.items() if name not in OWNED_OPTIONS}
        self.pw_context_kwargs: dict[str, Any] = self.pw_context_kwargs | own
        chromium = _get_global_playwright().chromium
        usual = chromium.launch

        # BrowserGym has no option for Chromium's flags, nor for the program of its chat window.
        def launch(args: list[str] | None = None, **given: Any) -> Any:
            given.setdefault("executable_path", str(find_chromium(given.get("headless", True))))
            return usual(args=[*(args or ()), *OFFLINE_FLAGS, *episode.chromium_args], **given)

        chromium.launch = launch
        try:
            return super().reset(seed=seed, **options)
        finally:
            del chromium.launch


def register(bundle: Bundle | str | os.PathLike[str]) -> list[str]:
    """Returns the task names, as AgentLab takes them. Gymnasium knows each as "browsergym/NAME"."""
    opened = as_bundle(bundle)
    for task in opened.tasks:
        gymnasium.register(f"browsergym/wobrec.{task.id}", partial(BundleEnv, opened, task.id), nondeterministic=True)
    return [f"wobrec.{task.id}" for task in opened.tasks]
