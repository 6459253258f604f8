"""The episode in which a worker attempts a task."""

import logging

from recorder.trust import Trust
from replay_server.episodes.episode import Episode
from replay_server.index.index import Index
from replay_server.live.filling import open_fill
from replay_server.live.keeping import Destination
from replay_server.live.relays import LiveSite
from storage.records.http import header
from storage.records.tasks import Task
from task_builder.privacy.live_secrets import LiveSecrets
from task_builder.privacy.redaction import Published

log = logging.getLogger(__name__)


def episode_for(task: Task, published: Published, keep_in: Destination, trust: Trust) -> Episode:
    """People do not type or click as the demonstration did, so what they miss is fetched from the site if it is up.

    Only reads are: nothing would put the site back after a write. This blocks, and the episode must be closed.
    """
    index = Index(published.recording)
    if has_login(published):
        log.debug("Task %s is played offline, because a fill would show a worker the requester's account", task.id)
        return Episode(index, task.visit)
    return open_fill(LiveSite(index, secrets=LiveSecrets(published), trust=trust), task.visit, keep_in=keep_in)


def has_login(published: Published) -> bool:
    """Whether any visit may have been in an account: it gave a password or a credential, or began with stored state."""
    recording = published.recording
    return (
        "password" in published.replaced
        or any(visit.conditions.cookies or visit.conditions.origins for visit in recording.visits)
        or any(header(exchange.request.headers, "authorization") for exchange in recording.exchanges)
    )
