"""Structured data from a task's picked element, or from a recorded JSON response."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from recorder.browser.locate import described
from replay_server.index.index import Index
from storage.errors import WobrecError
from storage.records.reports import Report
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.checks.answer import AnswerCheck
from task_builder.privacy.redaction import Published
from task_builder.running.oracle import play, solution
from task_builder.running.task_runner import TaskRunner, task_runners

DATA_LIMIT = 50_000  # characters of JSON, which must fit in a prompt


async def subjects(workspace: Workspace, sources: Sequence[str], request: int | None) -> list[Report]:
    """Reports with all but their text, for tasks and sites. Secrets are replaced before any model sees the data."""
    sites = workspace.sites()

    @cache
    def opened(site: str) -> tuple[list[Task], Index]:
        published = Published(workspace, site)
        return published.tasks, Index(published.recording)

    found = []
    async with task_runners(1) as (runner,):
        for source in sources:
            site = source if source in sites else workspace.tasks.get(source).site
            tasks, index = opened(site)
            if request and source == site:
                visit = next(each.id for each in reversed(index.recording.visits) if each.kind != "attempt")
                found.append(_subject(site, "Describe this data.", response_data(index, visit, request)))
                continue
            for task in _named_tasks(source, site, tasks):
                data = response_data(index, task.visit, request) if request else await picked_data(runner, index, task)
                found.append(replace(_subject(site, task.query, data), task=task.id))
    return found


def _subject(site: str, query: str, data: str) -> Report:
    return Report(id="", site=site, query=query, data=data, text="", by="")


def _named_tasks(source: str, site: str, tasks: Sequence[Task]) -> list[Task]:
    """The task whose id is `source`. A site's name stands for all its answer tasks."""
    named = [task for task in tasks if task.id == source or (source == site and isinstance(task.check, AnswerCheck))]
    if not named:
        raise WobrecError(f'"{site}" has no answer task. Add one with --answer, or name a --request.')
    return named


async def picked_data(runner: TaskRunner, index: Index, task: Task) -> str:
    """Replays a task up to its answer, and returns what the answer's elements hold, as JSON."""
    if not isinstance(task.check, AnswerCheck):
        raise WobrecError(f"Task {task.id} has no picked element. Add one with --answer, or name a --request.")
    await runner.reset(task, index, 0)
    outcome = await play(runner, solution(task, index.recording.steps[task.visit])[:-1])
    if outcome.error or outcome.lost:
        raise WobrecError(f"Task {task.id} does not replay: {outcome.error or outcome.lost} Capture it again.")
    tab = runner.driver.window.tab
    parts = [await (await described(tab, each, True)).ask("dataOf") for each in task.check.elements]
    return _as_json([json.loads(each) for each in parts] if len(parts) > 1 else json.loads(parts[0]))


def response_data(index: Index, visit: str, number: int) -> str:
    """The JSON response to a visit's request, numbered as `site show` numbers it."""
    entries = index.timelines[visit].entries
    try:
        return _as_json(json.loads(index.body(entries[number - 1].exchange)))
    except (IndexError, ValueError, RecursionError):
        see = f"wobrec site show {index.recording.name} --visit {visit}"
        raise WobrecError(f"Request #{number} has no JSON response. Find one with: {see}") from None


def _as_json(data: object) -> str:
    text = json.dumps(data, ensure_ascii=False)
    if len(text) > DATA_LIMIT:
        raise WobrecError(
            f"The data has {len(text):,} characters, and the limit is {DATA_LIMIT:,}. Pick a smaller part."
        )
    return text
