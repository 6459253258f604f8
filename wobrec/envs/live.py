"""Opening a bundle's episodes, offline or on the live site, as the caller's options say."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from replay_server.episodes.episode import Episode
from replay_server.episodes.relaying import LiveMode
from replay_server.index.index import Index
from storage.errors import WobrecError
from storage.records.tasks import Task
from wobrec.contents import BundleContents

# The code that connects out, and the workspace's database, are imported only for a live episode.
if TYPE_CHECKING:
    from replay_server.live.relays import LiveSite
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
        self._site: LiveSite | None = None
        self._version: object = None

    async def open(self, task: Task, stepped: bool, blocked_thread: int | None = None) -> Episode:
        """`blocked_thread` is the id of a thread that can do nothing else until this returns."""
        if self.options.live is None:
            return Episode(await self._bundle.index_when_ready(task.site), task.visit, stepped)

        from replay_server.live.filling import open_fill
        from replay_server.live.keeping import Destination
        from replay_server.live.live_only import open_live_only

        site = await asyncio.to_thread(self._live_site, task.site)
        if self.options.live == "only":
            return await open_live_only(site, task.visit, stepped, blocked_thread)
        if task.visit not in site.index.timelines:
            raise WobrecError(f"The workspace no longer has the visit of task {task.id}. Export the bundle again.")
        exported = self._exported
        keep_in = Destination(exported.workspace, exported.name_in_workspace) if exported else None
        return open_fill(site, task.visit, stepped, keep_in)

    def close(self) -> None:
        self._exported = self._site = None
        self._resources.close()

    def _live_site(self, name: str) -> "LiveSite":
        """For a fill, the recording is the workspace's, which has what earlier episodes filled."""
        from replay_server.live.relays import LiveSite, NoSecrets
        from task_builder.privacy.live_secrets import LiveSecrets

        options, exported = self.options, self._exported_site(name)
        version = (name, exported.version() if exported and options.live == "fill" else None)
        if self._site is None or version != self._version:
            self._version = version
            if exported and options.live == "fill":
                published = exported.as_it_is_now()
                index, secrets = Index(published.recording), LiveSecrets(published)
                self._site = LiveSite(index, options.allow_writes, options.reset, secrets)
            else:
                known = exported.secrets if exported else NoSecrets()
                self._site = LiveSite(self._bundle.index(name), options.allow_writes, options.reset, known)
        return self._site

    def _exported_site(self, name: str) -> "ExportedSite | None":
        """The site in the workspace, if there is one. Only the latest is kept open."""
        from task_builder.privacy.exported_site import ExportedSite, existing_workspace

        if self.options.workspace is not None and not (self._exported and self._exported.name == name):
            self.close()
            workspace = self._resources.enter_context(existing_workspace(os.fspath(self.options.workspace)))
            self._exported = ExportedSite(workspace, self._bundle.index(name).recording, self.options.secrets)
        return self._exported
