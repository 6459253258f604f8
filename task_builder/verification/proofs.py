"""What a verification rests on, so that it can outlast a change to its site that cannot affect it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

import zstandard
from pydantic_core import PydanticSerializationError

from replay_server.episodes.episode import Episode
from replay_server.index.index import Index
from replay_server.requests.keys import digest
from storage.errors import WobrecError
from storage.files.blobs import Blobs
from storage.records import codec
from storage.records.tasks import Task
from task_builder.running.task_runner import TaskRunner
from task_builder.verification.traces import Digests, Trace, TracedEpisode, is_unchanged

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Proof:
    """The `traces` of a verification's episodes, on a site that had so many `visits`.

    `rival` is the task whose demonstration was its wrong attempt, if any. `basis` is a digest of the rest.
    """

    basis: str
    visits: int
    rival: str | None
    traces: tuple[Trace, ...]


def essence_of(task: Task) -> str:
    """All of a task that bears on its verification."""
    return codec.dump(replace(task, split="", held="", provenance=""))


class Proofs:
    """Keeps and checks the proofs of one site, as blobs. `method` names the way in which tasks are verified."""

    def __init__(self, index: Index, blobs: Blobs, method: int) -> None:
        self.index = index
        self._blobs = blobs
        self._method = method
        self._digests = Digests(index)
        self._visits = [visit.id for visit in index.recording.visits if visit.kind != "attempt"]
        self._first_visits = cache(lambda count: digest(self._visits[:count]))

    @contextmanager
    def tracing(self, runner: TaskRunner) -> Iterator[list[TracedEpisode]]:
        """Yields a list that gets each episode which the runner plays meanwhile."""
        episodes: list[TracedEpisode] = []

        def traced(_index: Index, home: str) -> Episode:
            episodes.append(TracedEpisode(self._digests, home))
            return episodes[-1]

        usual, runner.new_episode = runner.new_episode, traced
        try:
            yield episodes
        finally:
            runner.new_episode = usual
            if episodes:  # what the next task took from the browser's cache would be missing from its traces
                episodes[-1].cached_pages = True

    def keep(self, task: Task, rival: Task | None, episodes: Sequence[TracedEpisode]) -> str:
        """The digest of the proof's blob, or "" if there can be none."""
        traces = [trace for episode in episodes if (trace := episode.trace())]
        if len(traces) < len(episodes):
            return ""
        visits = len(self._visits)
        proof = Proof(self._basis(task, rival, visits), visits, rival.id if rival else None, tuple(traces))
        try:
            return self._blobs.put(zstandard.compress(codec.dump(proof).encode()))
        except PydanticSerializationError:  # a page may send text that JSON cannot hold
            return ""

    def holds(self, blob: str, task: Task, siblings: dict[str, Task], has_rival: bool) -> bool:
        """Whether the same attempts would end alike now. The task `has_rival` if one is among its `siblings`."""
        try:
            proof = codec.parse(Proof, zstandard.decompress(self._blobs.get(blob)))
        except (WobrecError, zstandard.ZstdError):
            log.debug("The proof of task %s cannot be read", task.id)
            return False
        rival = siblings.get(proof.rival or "")
        # A task that was verified alone is attacked with the demonstration of its first sibling.
        if (rival is not None) != has_rival or proof.basis != self._basis(task, rival, proof.visits):
            log.debug("Task %s, its rival, or the site's rules or earlier visits have changed", task.id)
            return False
        holds = all(is_unchanged(trace, self._digests) for trace in proof.traces)
        log.debug("The requests of task %s are decided %s", task.id, "as before" if holds else "differently")
        return holds

    def _basis(self, task: Task, rival: Task | None, visits: int) -> str:
        recording = self.index.recording
        wrong = rival and (essence_of(rival), list(recording.steps[rival.visit]))
        site = (self._first_visits(visits), recording.rules, self.index.passwords)
        return digest(self._method, essence_of(task), wrong, site)
