"""Opening a bundle's episodes, offline or on the live site, as the caller's options say."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from replay_server.episodes.episode import Episode
from replay_server.episodes.relaying import LiveMode
from storage.errors import WobrecError
from storage.records.tasks import Task
from wobrec.contents import BundleContents

# The code that connects out, and the workspace's database, are imported only for a live episode.
if TYPE_CHECKING:
    from task_builder.privacy.exported_site import ExportedSite


@dataclass(frozen=True)
class LiveOptions:
    """How episodes may use the live site. `secrets` are the texts that the export was given as `--secret`."""

    live: LiveMode | None = None
    allow_writes: bool = False
    reset: str | None = None
    workspace: str | os.PathLike[str] | None = None
    secrets: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.live not in (None, "fill", "only"):
            raise WobrecError(f'live={self.live!r} is not known. Give live="fill" or live="only", or leave it out.')
        if not isinstance(self.allow_writes, bool):
            raise WobrecError("allow_writes is True or False.")
        if self.reset is not None and not (isinstance(self.reset, str) and self.reset.strip()):
            raise WobrecError('reset is a shell command, such as reset="docker compose restart shop".')
        if isinstance(self.secrets, str):
            raise WobrecError('secrets is a list of texts, such as secrets=["ada@example.org"].')
        if not self.live and (self.allow_writes or self.reset):
            raise WobrecError("--allow-writes and --reset are for the live site. Add --live (live=) with fill or only.")

    @property
    def takes_site_alone(self) -> bool:
        """Whether an episode has the site to itself from its start to its end."""
        return self.live == "only" and bool(self.allow_writes or self.reset)


class EpisodeSource:
    """Opens one episode after another. Each must be closed, and so must this."""

    def __init__(self, bundle: BundleContents, options: LiveOptions) -> None:
        self.options = options
        self._bundle = bundle
        self._resources = ExitStack()
        self._exported: ExportedSite | None = None

    async def open(self, task: Task, stepped: bool, blocked_thread: int | None = None) -> Episode:
        """`blocked_thread` is the id of a thread that can do nothing else until this returns."""
        options, index = self.options, self._bundle.index(task.site)
        if options.live is None:
            return Episode(index, task.visit, stepped)
        if options.live == "fill":
            raise WobrecError('live="fill" is not available. Use live="only".')

        from replay_server.live.live_only import open_live_only
        from replay_server.live.relays import LiveSite, NoSecrets

        exported = await asyncio.to_thread(self._exported_site, task.site)
        secrets = exported.secrets if exported else NoSecrets()
        site = LiveSite(index, options.allow_writes, options.reset, secrets)
        return await open_live_only(site, task.visit, stepped, blocked_thread)

    def close(self) -> None:
        self._exported = None
        self._resources.close()

    def _exported_site(self, name: str) -> "ExportedSite | None":
        """The site in the workspace, if there is one. Only the latest is kept open."""
        from task_builder.privacy.exported_site import ExportedSite, existing_workspace

        if self.options.workspace is not None and not (self._exported and self._exported.name == name):
            self.close()
            workspace = self._resources.enter_context(existing_workspace(os.fspath(self.options.workspace)))
            self._exported = ExportedSite(workspace, self._bundle.index(name).recording, self.options.secrets)
        return self._exported
