"""Having a model describe data, with no examples, and making a task of a report that passed."""

from dataclasses import replace

from replay_server.requests.keys import digest
from storage.errors import WobrecError
from storage.records.reports import Report
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.report import ReportCheck
from task_builder.models.client import DATA_NOTE, Model, Unreadable, as_data
from task_builder.text.templates import literal

PROMPT = (
    "Describe the data below in one short, neutral paragraph of up to five sentences. "
    "Say only what the data supports.\n\nIt answers this request: {query}\n\n{data}"
)
PREFIX = "Report:"
PREAMBLE_LIMIT = 80  # characters before the prefix, such as "Sure, here it is."


def write_report(model: Model, about: Report, prompt: str = PROMPT, prefix: str = PREFIX) -> Report:
    """`about` has all but the text. The prefix is asked for, since many endpoints refuse a prefilled answer."""
    if "{data}" not in prompt:
        raise WobrecError("The prompt has no {data}. Write that where the data should go.")
    asked = as_data(about.data).join(part.replace("{query}", about.query) for part in prompt.split("{data}"))
    if prefix:
        asked += f'\n\nStart your reply with "{prefix}".'
    text = model.write([{"role": "system", "content": DATA_NOTE}, {"role": "user", "content": asked}])
    start = text.casefold().find(prefix.casefold(), 0, len(prefix) + PREAMBLE_LIMIT)
    if prefix and start >= 0:
        text = text[start + len(prefix) :].lstrip('*" \n')
    if not text.strip():
        raise Unreadable("The model's reply holds only the prefix.")
    name = f"r{digest(about.site, about.task, about.data, model.label, asked)[:10]}"
    return replace(about, id=name, text=text.strip(), by=model.label, prompt=asked)


def add_report_task(workspace: Workspace, report_id: str, query: str | None) -> Task:
    """Stores a model-judged task that asks for a report on the same data as this one."""
    report = workspace.reports.get(report_id)
    if not report.task:
        raise WobrecError(f"Report {report.id} is from no task. Write one with: wobrec report write TASK")
    task = report_task(report, workspace.tasks.get(report.task), query)
    workspace.tasks.put(task)
    return task


def report_task(report: Report, source: Task, query: str | None) -> Task:
    """The report becomes the reference answer, so verification shows whether the judge accepts it."""
    if not isinstance(source.check, AnswerCheck):
        raise WobrecError(
            f"Report {report.id} is not from an answer task, so no page is known for it. Use one that is."
        )
    check = ReportCheck(report.data, report.text, source.check.url, source.check.targets)
    task = replace(source, id=f"t{digest(report.id, query)[:10]}", check=check, parent=None, paraphrases=())
    task = replace(task, provenance=f"reference written by {report.by}")
    if query:
        return replace(task, query=query, template=literal(query), slots={}, types={})
    ending = " Answer in a few sentences."
    return replace(task, query=task.query + ending, template=task.template + ending)
