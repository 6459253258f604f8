"""The Gymnasium environment that `gymnasium.make` builds from a bundle or its path, and the one for asyncio."""

import os
from abc import ABC
from typing import Any

from wobrec.bundle import Bundle, as_bundle
from wobrec.envs.single import AsyncEnvironment, SyncEnvironment

__all__ = ["AsyncEnvironment", "Environment"]


class Environment(SyncEnvironment[Bundle], ABC):
    """A bundle's tasks, one an episode: `Environment("flights.wob")` is `wobrec.load("flights.wob").env()`."""

    def __init__(self, bundle: Bundle | str | os.PathLike[str], render_mode: str | None = None, **options: Any) -> None:
        super().__init__(as_bundle(bundle), render_mode, **options)

    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        """This class adds only the opening of a path, so `isinstance(bundle.env(), Environment)` is true as well."""
        if cls is Environment and issubclass(other, SyncEnvironment):
            return True
        return NotImplemented
