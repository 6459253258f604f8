"""A loaded bundle, and the environments that it makes."""

import os
from typing import TYPE_CHECKING, Any

from wobrec.contents import BundleContents

# Each method imports its environment when it is called, so that a program that only reads tasks does not wait for
# Gymnasium and the browser's code. Nothing in `wobrec.envs` imports this module.
if TYPE_CHECKING:
    from wobrec.envs.batched import VectorEnvironment
    from wobrec.envs.hosted import HostedEpisode
    from wobrec.envs.single import AsyncEnvironment, SyncEnvironment


class Bundle(BundleContents):
    """Tasks, with the recordings and demonstrations behind them, and the environments in which to play them."""

    def __repr__(self) -> str:
        return f"<Bundle {self.path}: {len(self.tasks)} tasks>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process is sent the path, and opens the bundle for itself."""
        return Bundle, (self.path,)

    def env(self, **options: Any) -> "SyncEnvironment[Bundle]":
        """A Gymnasium environment. The options are `split`, `observe`, `max_steps`, `render_mode` and `until`.

        `hide_slots` keeps the template and the slots out of observations. With `live="fill"` or `live="only"` it uses
        the live site, as `allow_writes`, `reset`, `workspace` and `secrets` say.
        """
        from wobrec.envs.single import SyncEnvironment

        return SyncEnvironment(self, **options)

    def async_env(self, **options: Any) -> "AsyncEnvironment[Bundle]":
        """The same with `await env.reset()` and `await env.step()`."""
        from wobrec.envs.single import AsyncEnvironment

        return AsyncEnvironment(self, **options)

    def vector_env(self, count: int, **options: Any) -> "VectorEnvironment[Bundle]":
        """Several environments that step at once, in one browser."""
        from wobrec.envs.batched import VectorEnvironment

        return VectorEnvironment(self, count, **options)

    def host(self, task_id: str, seed: int = 0, port: int = 0, **options: Any) -> "HostedEpisode":
        """An episode for an agent that brings its own browser: a proxy address, and a score on request.

        The options are `until` and those for the live site, as in `env`.
        """
        from wobrec.envs.hosted import HostedEpisode

        return HostedEpisode(self, self.task(task_id), seed, port, **options)


def load(path: str | os.PathLike[str]) -> Bundle:
    """Open a bundle: a folder, a zip file or an `s3://` URL written by `wobrec export`."""
    return Bundle(path)


def as_bundle(bundle: Bundle | str | os.PathLike[str]) -> Bundle:
    """The bundle itself, or the one at this path."""
    return bundle if isinstance(bundle, Bundle) else Bundle(bundle)
