"""Expanding, exploring and exporting as jobs. Each calls what its command calls, and puts the outcome into words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from crowd_ui.studio.jobs import STOPPED, Desk, Item, Progress, Result, State
from recorder.loop import run
from replay_server.live.exploring.account import Account
from storage.bundle.card import Credit
from storage.errors import WobrecError
from storage.files.atomic_export import zip_folder
from storage.records.tasks import Task
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.base import check_of, quoted
from task_builder.checks.literal import LiteralCheck
from task_builder.expansion import rows as expanding
from task_builder.expansion.expansion import Expansion
from task_builder.exploration import exploration
from task_builder.export import export as exporting
from task_builder.export.collected import Collected, export_collected
from task_builder.export.splits import Splitter
from task_builder.text.comparing import fault_in
from task_builder.value_files.rows import ValueRow
from task_builder.verification.verifier import Verifier

EXAMPLES = 3
PICTURES_KEPT = 50
FILE_NAMES = {
    "zip": "tasks.zip",
    "wacz": "tasks.wacz",
    "har": "tasks.har",
    "parquet": "tasks.parquet",
    "chat": "tasks.jsonl",
    "weblinx": "weblinx",
    "factgenie": "factgenie",
}
COLLECTED_FORMS = ("weblinx", "factgenie")


def counted(number: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def expand(task_id: str, rows: Sequence[ValueRow], settings: expanding.Settings, desk: Desk) -> Result:
    task = desk.workspace.tasks.get(task_id)
    desk.count(0, len(rows), "Recording")
    expanded = run(Expansion(desk.workspace, task, settings, desk.count).run(rows))
    failed = []
    for place, failure in enumerate(expanded.failures):
        row = failure.row
        picture = _copy_picture(desk, task, row) if failure.screenshot and place < PICTURES_KEPT else ""
        failed.append(Item(f"Line {row.line} ({', '.join(row.values.values())}): {failure.reason}", picture=picture))
    stored = {each.id: each for each in desk.workspace.tasks.all(task.site)}
    made = [stored[each] for each in expanded.tasks if each in stored]
    doubtful = list(_answers_to_confirm(task, made))
    lists = {
        "Rows that failed": failed,
        "Answers to confirm": doubtful,
        "Rows that repeat another": list(_repeated(task, rows)),
        "Verified tasks": [Item(each.query, each.id) for each in made],
    }
    if not made:
        return Result("failed", "No row became a task.", lists)
    summary = f"{counted(len(made), 'verified task')} from {counted(len(rows), 'row')}."
    if doubtful:
        summary += f" Please confirm {counted(len(doubtful), 'answer')} that the site does not show."
    return Result("partly done" if failed or doubtful else "done", summary, lists)


def _answers_to_confirm(parent: Task, made: Sequence[Task]) -> Iterator[Item]:
    """A row's own answer overrules the page's, so a slip in the file would pass verification."""
    if not isinstance(check_of(parent), AnswerCheck):  # a computed answer differs from the page as a matter of course
        return
    for task in made:
        check = check_of(task)
        if not isinstance(check, LiteralCheck) or check.source is None:
            continue
        texts = check.source.texts
        shown = ["\n".join(texts)] if check.source.every else texts
        if shown and all(fault_in(text, check.expect) for text in shown):
            yield Item(f"{task.query} The file says {quoted(check.expect)}, and the page {quoted(shown[0])}.", task.id)


def _repeated(parent: Task, rows: Sequence[ValueRow]) -> Iterator[Item]:
    first_lines: dict[str, int] = {}
    for row in rows:
        first = first_lines.setdefault(expanding.id_of_row(parent, row), row.line)
        if first != row.line:
            yield Item(f"Line {row.line} is the same as line {first}.")


def _copy_picture(desk: Desk, task: Task, row: ValueRow) -> str:
    name = f"line-{row.line}.jpg"
    (desk.folder / name).write_bytes(desk.workspace.store.get(expanding.picture_key(task, row)) or b"")
    return name


def explore(site: str, settings: exploration.Settings, desk: Desk) -> Result:
    account = Account()
    desk.progress = lambda: Progress(str(account), min(account.minutes, settings.minutes), settings.minutes)
    state: State = "done"
    opening = ""
    try:
        exploration.explore(desk.workspace, site, settings, account)
    except KeyboardInterrupt:
        state, opening = "stopped", STOPPED
    except WobrecError as error:
        if not account.requests:
            raise
        state, opening = "failed", str(error)
    reached = (
        f"Recorded {counted(account.pages, 'new page')}, took {counted(len(account.routes), 'route')} and filled "
        f"{counted(account.misses_filled, 'miss')}, with {counted(account.requests, 'request')}."
    )
    skipped = [
        Item(f"{len(cases):,}, because {reason}. For example: {', '.join(list(cases)[:EXAMPLES])}")
        for reason, cases in account.skipped.items()
    ]
    lists = {"Routes taken": [Item(route) for route in account.routes], "Skipped": skipped}
    return Result(state, f"{opening} {reached}".strip(), lists)


@dataclass(frozen=True)
class ExportPlan:
    """What to export, and as which of the `FILE_NAMES`."""

    form: str
    selection: exporting.Selection
    splitter: Splitter
    secrets: Sequence[str]
    credit: Credit


def export(plan: ExportPlan, desk: Desk) -> Result:
    out = desk.folder / FILE_NAMES[plan.form]
    written: Collected | exporting.Exported
    left_out: Mapping[str, str] = {}
    desk.progress = lambda: Progress("Reading the recordings")
    if plan.form in COLLECTED_FORMS:
        written = export_collected(desk.workspace, out, plan.form, plan.selection.sites, plan.secrets, False)
        what = ", ".join(counted(number, name.removesuffix("s")) for name, number in written.counts.items())
    else:
        verifier = Verifier(desk.workspace, secrets=plan.secrets)
        try:
            written = run(
                exporting.export(
                    verifier, out, plan.form, plan.selection, plan.splitter, progress=desk.count, credit=plan.credit
                )
            )
        except exporting.NothingVerified as error:
            return Result("failed", str(error), {"Left out": _left_out(desk, error.left_out)})
        what, left_out = counted(written.tasks, "verified task"), written.left_out
    if out.is_dir():
        folder, out = out, out.with_suffix(".zip")
        zip_folder(folder, out)
    personal = [*written.personal.addresses, *written.personal.phones]
    lists = {
        "Left out": _left_out(desk, left_out),
        "Replaced by stand-ins": [Item(counted(number, kind)) for kind, number in written.replaced.items()],
        "Left in, and perhaps personal": [Item(each) for each in personal],
    }
    if left_out:
        return Result("partly done", f"Exported {what}, and left out {len(left_out):,}.", lists, out.name)
    return Result("done", f"Exported {what}.", lists, out.name)


def _left_out(desk: Desk, reasons: Mapping[str, str]) -> list[Item]:
    queries = {each.id: each.query for each in desk.workspace.tasks.all()}
    return [Item(f"“{queries.get(task, task)}”: {reason}", task) for task, reason in reasons.items()]
