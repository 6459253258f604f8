"""A bundle's tasks as BrowserGym tasks. Needs the `browsergym` extra.

names = wobrec.browsergym.register("flights.wob")
env = gymnasium.make(f"browsergym/{names[0]}")
"""

import os
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium

from recorder.browser.chromium import find_chromium
from recorder.browser.launch import OFFLINE_FLAGS
from wobrec.bundle import Bundle, as_bundle
from wobrec.hosting import HostedEpisode

NOT_INSTALLED = """BrowserGym is not installed. In wobrec's folder, run: pip install ".[browsergym]"
From Python 3.13 that leaves it out, because it pins a greenlet that does not build there. Run this instead:
echo "greenlet>=3.1.1" | uv pip install --overrides - . browsergym-core"""

try:
    from browsergym.core import _get_global_playwright
    from browsergym.core.env import BrowserEnv
    from browsergym.core.task import AbstractBrowserTask
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(NOT_INSTALLED, name=missing.name) from missing

OWNED_OPTIONS = ("viewport", "locale", "timezone_id")  # BrowserGym takes these from the task
TASK_SETTINGS = (*OWNED_OPTIONS, "slow_mo", "timeout")


class BundleTask(AbstractBrowserTask):
    """One hosted episode as a BrowserGym task.

    A message to the user is the answer, except while a dialogue's instructor has more to ask.

    `task_kwargs` may set any of `TASK_SETTINGS`. Others are ignored with a warning, because an AgentLab experiment
    gives the same ones to the tasks of every benchmark.
    """

    def __init__(self, seed: int | None, episode: HostedEpisode, **task_kwargs: Any) -> None:
        super().__init__(seed)
        self._episode = episode
        self._messages_seen = 1  # BrowserGym opens the chat with a greeting in the agent's name
        self.slow_mo = 0
        for name in OWNED_OPTIONS:
            setattr(self, name, episode.context_options[name])
        for name, value in task_kwargs.items():
            if name in TASK_SETTINGS:
                setattr(self, name, value)
            else:
                warnings.warn(f'A wobrec task ignores "{name}". It takes: {", ".join(TASK_SETTINGS)}.', stacklevel=2)

    def setup(self, page: Any) -> tuple[str, dict[str, Any]]:
        query = self._episode.begin(page)
        # A dialogue's first line is the query, and others may follow it at once.
        return "\n".join([query, *(line["text"] for line in self._episode.chat[1:])]), {}

    def validate(self, page: Any, chat_messages: list[dict[str, Any]]) -> tuple[float, bool, str, dict[str, Any]]:
        # BrowserGym keeps every message, and asks after each action, so only one that is new belongs to this turn.
        news = chat_messages[self._messages_seen :]
        self._messages_seen = len(chat_messages)
        message = next((each["message"] for each in reversed(news) if each["role"] == "assistant"), None)
        if any(each["role"] == "infeasible" for each in news):
            message = "N/A"
        is_answer = not self._episode.awaits_instructions
        lines = self._episode.listen(message, page)
        score = self._episode.score(message if is_answer else None, page)
        del score["explanation"]  # it names the target, and an agent may be given the same task again
        if not score["done"]:
            # The verdict so far would tell the agent which of its guesses are right.
            score |= {"reward": 0.0, "undecided": False}
        return score["reward"], score["done"], "\n".join(lines), score

    def teardown(self) -> None:
        self._episode.close()


class BundleEnv(BrowserEnv):
    """BrowserGym's environment, with its browser pointed at a new hosted episode on each reset."""

    _episode: HostedEpisode

    def __init__(self, bundle: Bundle, task_id: str, hosting: dict[str, Any] | None = None, **options: Any) -> None:
        super().__init__(lambda seed, **task_kwargs: BundleTask(seed, self._episode, **task_kwargs), **options)
        self._host: Callable[[int], HostedEpisode] = lambda seed: bundle.host(task_id, seed, **(hosting or {}))

    def reset(self, seed: int | None = None, **options: Any) -> Any:
        if self.task:  # its episode may have the live site to itself
            self.task.teardown()
        self._episode = episode = self._host(seed or 0)
        own = {name: value for name, value in episode.context_options.items() if name not in OWNED_OPTIONS}
        self.pw_context_kwargs: dict[str, Any] = self.pw_context_kwargs | own
        chromium = _get_global_playwright().chromium
        usual_launch = chromium.launch

        # BrowserGym has no option for Chromium's flags, nor for the program of its chat window.
        def launch(args: list[str] | None = None, **given: Any) -> Any:
            given.setdefault("executable_path", str(find_chromium(given.get("headless", True))))
            return usual_launch(args=[*(args or ()), *OFFLINE_FLAGS, *episode.chromium_args], **given)

        chromium.launch = launch
        try:
            return super().reset(seed=seed, **options)
        finally:
            del chromium.launch


def register(bundle: Bundle | str | os.PathLike[str], **options: Any) -> list[str]:
    """Returns the task names, as AgentLab takes them. Gymnasium knows each as "browsergym/NAME".

    `options` are those of `bundle.host`, such as `until` and `live`.
    The names are known only in this process, so call it in each worker too. Calling it again is harmless.
    """
    opened = as_bundle(bundle)
    for task in opened.tasks:
        name = f"browsergym/wobrec.{task.id}"
        gymnasium.registry.pop(name, None)  # or Gymnasium warns of each task that is registered again
        gymnasium.register(name, partial(BundleEnv, opened, task.id, options), nondeterministic=True)
    return [f"wobrec.{task.id}" for task in opened.tasks]
