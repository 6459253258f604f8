"""Which tasks need verifying, and keeping the results until something changes that can affect them."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from recorder.loop import run
from replay_server.index.index import Index
from replay_server.requests.keys import digest
from storage.records import codec
from storage.records.recording import Recording
from storage.records.tasks import Task, Verification
from storage.workspace import Workspace
from task_builder.checks.base import check_of
from task_builder.parallel import share_out, spread
from task_builder.privacy.redaction import Published
from task_builder.running.task_runner import TaskRunner, task_runners
from task_builder.text.words import fold
from task_builder.verification.attempts import goal, rival_of, verify_task
from task_builder.verification.proofs import Proofs, essence_of

log = logging.getLogger(__name__)

METHOD = 2  # raise it when a change to `attempts` should void the verifications already stored
OnProgress = Callable[[int, int], None]


def fingerprints(recording: Recording, tasks: Sequence[Task]) -> dict[str, str]:
    """A hash, by task id, of the task and its whole recording. A stored verification holds while this is unchanged."""
    visits = [visit.id for visit in recording.visits if visit.kind != "attempt"]
    bodies = digest([(each.request.url, each.response and each.response.body) for each in recording.exchanges])
    base = digest(METHOD, visits, bodies, codec.dump(recording.learned), recording.rules)
    return {task.id: digest(base, essence_of(task)) for task in tasks}


@dataclass(frozen=True)
class Verifier:
    """Verifies tasks on their site as it would be exported: with stand-ins for its secrets and for `secrets`."""

    workspace: Workspace
    jobs: int = 4
    ray: str | None = None
    secrets: Sequence[str] = ()
    afresh: bool = False

    async def verify(self, tasks: Sequence[Task], progress: OnProgress = lambda *_: None) -> dict[str, Verification]:
        """Each task's verification, by its id."""
        by_site: dict[str, set[str]] = {}
        for task in tasks:
            by_site.setdefault(task.site, set()).add(task.id)
        results: dict[str, Verification] = {}
        for site, ids in by_site.items():
            published = Published(self.workspace, site, self.secrets)
            results |= await self.verify_site(published, ids, progress, len(results), len(tasks))
        return {task.id: results[task.id] for task in tasks}

    async def verify_site(
        self, published: Published, ids: set[str], progress: OnProgress, before: int, total: int
    ) -> dict[str, Verification]:
        """Verifies the site's tasks with these ids. `progress` counts on from `before`, out of `total`."""
        site = published.recording.name
        siblings = published.tasks
        own = [task for task in siblings if task.id in ids]
        prints = fingerprints(published.recording, own)
        stored = {} if self.afresh else self.workspace.tasks.verifications(site)
        results = {name: stored[name] for name in prints if name in stored and stored[name].fingerprint == prints[name]}
        proofs = cache(lambda: Proofs(Index(published.recording), self.workspace.blobs, METHOD))

        def sound_tasks() -> list[Task]:
            """A task that is held or has failed is no evidence against another."""
            failed = {name for name, each in stored.items() if each.failure and name not in ids}
            failed |= {name for name, each in results.items() if each.failure}
            return [task for task in siblings if task.id not in failed and (task.id in ids or not task.held)]

        if doubted := [task for task in own if task.id not in results and task.id in stored and stored[task.id].proof]:
            unaffected = await asyncio.to_thread(lambda: _unaffected(proofs(), doubted, stored, sound_tasks()))
            renewed = {task.id: replace(stored[task.id], fingerprint=prints[task.id]) for task in unaffected}
            self.workspace.tasks.put_verifications(renewed)
            results |= renewed
        stale, sound = [task for task in own if task.id not in results], sound_tasks()
        log.debug("Site %s: %d stored verifications hold, and %d tasks need one", site, len(results), len(stale))

        def note(verifications: dict[str, Verification]) -> None:
            results.update(verifications)
            progress(before + len(results), total)

        async def verify_here(runner: TaskRunner, task: Task) -> None:
            verifications = {task.id: await verify_task(self.workspace, runner, proofs(), task, sound, prints[task.id])}
            self.workspace.tasks.put_verifications(verifications)
            note(verifications)

        if stale and self.ray:
            batch = partial(_verify_batch, self.workspace.location, self.secrets, self.afresh)
            await spread(self.ray, batch, [task.id for task in stale], self.jobs, note)
            results |= {
                name: result for name, result in self.workspace.tasks.verifications(site).items() if name in ids
            }
        elif stale:
            proofs()  # which indexes the site before any page is waiting for the loop
            async with task_runners(self.jobs) as runners:
                await share_out(stale, [partial(verify_here, runner) for runner in runners])
        progress(before + len(results), total)
        _flag_duplicates(sound, results)
        return results


def _unaffected(proofs: Proofs, tasks: list[Task], stored: dict[str, Verification], sound: list[Task]) -> list[Task]:
    """The tasks whose stored proofs still hold, although their fingerprints have changed."""
    by_id = {task.id: task for task in sound}
    return [
        task
        for task in tasks
        if proofs.holds(stored[task.id].proof, task, by_id, has_rival=rival_of(task, sound) is not None)
    ]


def _verify_batch(location: str, secrets: Sequence[str], afresh: bool, ids: Sequence[str]) -> dict[str, Verification]:
    with Workspace(location) as workspace:
        verifier = Verifier(workspace, jobs=1, secrets=secrets, afresh=afresh)
        return run(verifier.verify([workspace.tasks.get(each) for each in ids]))


def _flag_duplicates(tasks: list[Task], results: dict[str, Verification]) -> None:
    """Flags each task that has an earlier one's query, or its template and goal."""
    first: dict[object, str] = {}
    for task in tasks:
        samenesses: list[object] = [fold(task.query)]
        if check_of(task).has_goal_of_its_own:
            samenesses.append((task.template, goal(task)))
        for sameness in samenesses:
            original = first.setdefault(sameness, task.id)
            if original != task.id and (result := results.get(task.id)):
                results[task.id] = replace(result, flags=(*result.flags, f"duplicate of {original}"))
                break
