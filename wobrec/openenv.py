"""A bundle as an OpenEnv server, for remote trainers. Needs the `openenv` extra."""

import base64
import io
from collections.abc import Sequence
from functools import partial
from typing import Any

from fastapi.responses import JSONResponse
from openenv.core.env_server.http_server import create_fastapi_app
from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.types import Action, Observation, State
from PIL import Image

from storage.errors import WobrecError
from storage.records.demonstration import KeyEvent, PointerEvent
from wobrec.bundle import Bundle

NO_EPISODE = (
    "No episode has begun in this session. Reset and step over one WebSocket at /ws, as OpenEnv's clients do: "
    "each plain HTTP request gets a new environment."
)


class WebAction(Action):
    """Raw `events`, then steps as `text`. With neither, it waits."""

    text: str = ""
    events: tuple[KeyEvent | PointerEvent, ...] = ()


class WebObservation(Observation):
    """`page` is the Gymnasium observation, with pictures as base64 PNG."""

    page: dict[str, Any]
    info: dict[str, Any]
    truncated: bool = False


class BundleEnvironment(Environment):
    """One client's session: a Gymnasium environment in OpenEnv's terms."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, bundle: Bundle, observe: Sequence[str], **options: Any) -> None:
        super().__init__()
        self._env = bundle.env(observe=observe, **options)
        self._state = State()

    def reset(
        self,
        seed: int | None = None,
        episode_id: str | None = None,
        task: str | None = None,
        step: int | None = None,
        **_: Any,
    ) -> WebObservation:
        observation, info = self._env.reset(seed=seed, options={"task": task, "step": step})
        self._state = State(episode_id=episode_id or f"{info['task']}/{info['seed']}")
        return WebObservation(page=_portable(observation), info=_for_agent(info))

    def step(self, action: WebAction, timeout_s: float | None = None, **_: Any) -> WebObservation:
        if self._state.episode_id is None:
            raise WobrecError(NO_EPISODE)
        actions = [*action.events, action.text] if action.text else list(action.events)
        observation, reward, terminated, truncated, info = self._env.step(actions)
        self._state.step_count += 1
        return WebObservation(
            page=_portable(observation),
            info=_for_agent(info),
            reward=reward,
            done=terminated or truncated,
            truncated=truncated,
        )

    @property
    def state(self) -> State:
        return self._state

    def close(self) -> None:
        self._env.close()


def _for_agent(info: dict[str, Any]) -> dict[str, Any]:
    """Here `info` is a part of the observation, so it must not have the explanation, which names the target."""
    return {name: value for name, value in info.items() if name != "explanation"}


def _portable(observation: dict[str, Any]) -> dict[str, Any]:
    """The observation with its pictures as base64 PNG, which JSON can carry."""
    for name in observation.keys() & {"screenshot", "marks"}:
        png = io.BytesIO()
        Image.fromarray(observation[name]).save(png, "PNG", compress_level=1)
        observation[name] = base64.b64encode(png.getvalue()).decode()
    return observation


def create_app(bundle: Bundle, observe: Sequence[str], sessions: int, **options: Any) -> Any:
    """The ASGI application, for at most `sessions` clients at once. `options` are those of `bundle.env`."""
    bundle.env(observe=observe, **options).close()  # so that a bad option fails now, and not for each client
    app = create_fastapi_app(
        partial(BundleEnvironment, bundle, observe, **options), WebAction, WebObservation, sessions, env_name="wobrec"
    )
    app.add_exception_handler(WobrecError, _refuse)
    return app


def _refuse(_request: object, error: Exception) -> Any:
    """Over plain HTTP, OpenEnv would answer any error with a bare 500 and print its traceback."""
    return JSONResponse({"detail": str(error)}, status_code=400)
