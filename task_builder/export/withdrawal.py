"""The one rule for what goes with a piece of crowd work that is rejected or deleted.

| with | go |
|---|---|
| an assignment | its visit and fills, and those that followed from it, as demonstrations follow a question |
| a visit | the tasks that it demonstrates |
| a task | its expansions with their visits, the attempts at it, and the reports written from it |

Exports apply the rule to the assignments that are rejected now, so they follow a decision that is undone.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from replay_server.index.index import Index
from replay_server.learning.learning import with_evidence
from storage.records.crowd import Assignment
from storage.records.recording import Recording
from storage.workspace import Workspace
from task_builder.privacy.redaction import Published

REJECTED = "rejected"


@dataclass
class Withdrawn:
    """The ids of what is withdrawn, each with the reason. `sites` are those that lose something."""

    assignments: dict[str, str] = field(default_factory=dict)
    visits: dict[str, str] = field(default_factory=dict)
    tasks: dict[str, str] = field(default_factory=dict)
    reports: dict[str, str] = field(default_factory=dict)
    sites: set[str] = field(default_factory=set)


def withdrawn_by_review(workspace: Workspace) -> Withdrawn:
    """All that no export may hold."""
    with workspace.assignments.reading() as stored:
        rejected = stored.all([REJECTED])
    return withdrawn_with(workspace, rejected)


def withdrawn_with(workspace: Workspace, assignments: Iterable[Assignment], visits: Iterable[str] = ()) -> Withdrawn:
    """All that goes with these assignments, and with these further visits."""
    withdrawn = Withdrawn(visits=dict.fromkeys(visits, REJECTED))
    attempts = []
    with workspace.assignments.reading() as stored:
        waiting = [(each, f"{REJECTED}: {each.reason}") for each in assignments]
        while waiting:
            assignment, reason = waiting.pop()
            if assignment.id in withdrawn.assignments:
                continue
            withdrawn.assignments[assignment.id] = reason
            if visit := assignment.result.get("visit"):
                withdrawn.visits[visit] = reason
            if assignment.worker and "task" in assignment.given:
                attempts.append(assignment)
            waiting += [(each, reason) for each in stored.followers(assignment)]
    _add_fills(workspace, attempts, withdrawn)
    withdrawn.sites = workspace.sites_of(withdrawn.visits)
    for site in withdrawn.sites:
        _add_tasks(workspace, site, withdrawn)
    if withdrawn.tasks:
        for report in workspace.reports.all():
            if report.task in withdrawn.tasks:
                withdrawn.reports[report.id] = withdrawn.tasks[report.task]
    return withdrawn


def _add_fills(workspace: Workspace, attempts: Sequence[Assignment], withdrawn: Withdrawn) -> None:
    """Adds what was fetched from the live site for these attempts: the patches by their workers, in their time."""
    tasks = workspace.tasks
    sites = {tasks.get(each.given["task"]).site for each in attempts if tasks.has(each.given["task"])}
    fills = [visit for site in sites for visit in workspace.visits(site) if visit.kind == "patch" and visit.by]
    for attempt in attempts:
        ended = attempt.submitted or attempt.expires
        for fill in fills:
            if fill.by == f"worker:{attempt.worker}" and attempt.leased <= fill.conditions.clock <= ended:
                withdrawn.visits[fill.id] = withdrawn.assignments[attempt.id]


def _add_tasks(workspace: Workspace, site: str, withdrawn: Withdrawn) -> None:
    """Adds the site's tasks that rest on what is withdrawn, and the visits that were made for them."""
    visits = workspace.visits(site)
    expansions = {visit.id for visit in visits if visit.kind == "expansion"}
    for task in workspace.tasks.all(site):  # a task comes after its parent
        if reason := withdrawn.visits.get(task.visit) or withdrawn.tasks.get(task.parent or ""):
            withdrawn.tasks[task.id] = reason
            if task.visit in expansions:
                withdrawn.visits[task.visit] = reason
    for visit in visits:
        if visit.task in withdrawn.tasks:
            withdrawn.visits[visit.id] = withdrawn.tasks[visit.task]


def published_without(withdrawn: Withdrawn, workspace: Workspace, site: str, secrets: Sequence[str]) -> Published:
    """A site as it may be exported. It has no visit at all if all of them are withdrawn."""
    if site not in withdrawn.sites:
        return Published(workspace, site, secrets)
    kept = {visit.id for visit in workspace.visits(site)} - withdrawn.visits.keys()
    published = Published(workspace, site, secrets, visits=kept)
    if published.recording.visits:
        published.recording = relearned(published.recording)
    return published


def relearned(recording: Recording) -> Recording:
    """A recording that has lost visits, without what was learned from them, since that quotes their requests."""
    entries = (entry for timeline in Index(recording).timelines.values() for entry in timeline.entries)
    noisy = {each for entry in entries for each in entry.reduced.noise.values()}
    values: dict[tuple[str, str], list[str]] = {}
    for each in noisy:
        values.setdefault((each.noise.endpoint, each.noise.field), []).append(each.value)
    still_seen = tuple(
        noise
        for noise in recording.learned.noise
        if any(re.fullmatch(noise.pattern, value) for value in values.get((noise.endpoint, noise.field), ()))
    )
    return with_evidence(replace(recording, learned=replace(recording.learned, noise=still_seen))).recording
