"""The public name of `HostedEpisode`, an episode for an agent that brings its own browser."""

from wobrec.envs.hosted import HostedEpisode

__all__ = ["HostedEpisode"]
