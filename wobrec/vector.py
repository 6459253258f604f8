"""The vector environment, and how `gymnasium.make_vec` builds one from a bundle or its path."""

import os
from typing import Any

from wobrec.bundle import Bundle, as_bundle
from wobrec.envs.batched import VectorEnvironment
from wobrec.envs.core import MAX_STEPS

__all__ = ["VectorEnvironment", "make_vector"]


def make_vector(
    bundle: Bundle | str | os.PathLike[str],
    num_envs: int = 1,
    max_episode_steps: int | None = None,
    disable_env_checker: bool | None = None,
    **options: Any,
) -> VectorEnvironment[Bundle]:
    """What `gymnasium.make_vec` calls. It also passes on the two arguments that `gymnasium.make` keeps for itself."""
    if max_episode_steps is not None and max_episode_steps > 0:  # -1 is Gymnasium's "no limit"
        options["max_steps"] = min(max_episode_steps, options.get("max_steps", MAX_STEPS))
    return VectorEnvironment(as_bundle(bundle), num_envs, **options)
