"""Adding and expanding tasks on the site that a test has captured."""

import pytest

from recorder.loop import run
from task_builder.authoring.drafts import Draft, add_task
from task_builder.expansion.expansion import Expansion
from task_builder.expansion.rows import Settings
from task_builder.value_files.rows import ValueRow


@pytest.fixture
def add(workspace):
    return lambda template, values, **options: run(add_task(workspace, "site", Draft(template, values, **options))).task


@pytest.fixture
def expand(workspace):
    def start(task, *rows, expect="", **settings):
        expansion = Expansion(workspace, task, Settings(jobs=2, **settings), lambda *_: None)
        numbered = [ValueRow(line, task.slots | values, expect) for line, values in enumerate(rows)]
        expanded = run(expansion.run(numbered))
        return [workspace.tasks.get(each) for each in expanded.tasks], expanded.failures

    return start
