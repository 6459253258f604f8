"""A task as a line of `tasks.jsonl`. Every line has the same columns and types, so that table tools can load it."""

import gc
import re
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import orjson

from storage.errors import WobrecError
from storage.records import codec
from storage.records.tasks import SlotType, Task


class VerifiedTask(NamedTuple):
    """A task that passed verification, and what that flagged."""

    task: Task
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class SlotValue:
    name: str
    type: SlotType
    value: str


@dataclass(frozen=True)
class TaskLine:
    """A task. `check` is JSON text, and `kind` is its kind."""

    id: str
    site: str
    split: str
    query: str
    template: str
    paraphrases: tuple[str, ...]
    slots: tuple[SlotValue, ...]
    kind: str
    check: str
    visit: str
    parent: str
    campaign: str
    provenance: str
    flags: tuple[str, ...]


def split_table(split: str) -> str:
    """The file that repeats one split's rows, because Hugging Face's loader takes a split to be whole files."""
    # The loader allows only these letters in a split's name, and keeps the name "all" for itself.
    name = re.sub(r"\W", "_", split or "train")
    return f"splits/{name}_.json" if name.lower() == "all" else f"splits/{name}.json"


def write_split_tables(folder: Path) -> None:
    """Copies the rows of a bundle's `tasks.jsonl` into a file for each split, as `{"tasks": [...]}`.

    They are not JSON Lines, because from those the loader reads a slot's "2027-01-17" as "2027-01-17 00:00:00",
    whatever type is declared.
    """
    tables: dict[str, BinaryIO] = {}
    (folder / "splits").mkdir()
    with ExitStack() as opened, (folder / "tasks.jsonl").open("rb") as lines:
        for line in lines:
            name = split_table(orjson.loads(line)["split"])
            if name in tables:
                tables[name].write(b",\n")
            else:
                tables[name] = opened.enter_context((folder / name).open("xb"))
                tables[name].write(b'{"tasks": [\n')
            tables[name].write(line.rstrip())
        for table in tables.values():
            table.write(b"\n]}\n")


def to_row(task: Task, flags: tuple[str, ...]) -> bytes:
    slots = tuple(SlotValue(name, task.types.get(name, "text"), value) for name, value in task.slots.items())
    row = TaskLine(
        id=task.id,
        site=task.site,
        split=task.split or "train",
        query=task.query,
        template=task.template,
        paraphrases=task.paraphrases,
        slots=slots,
        kind=task.check.kind,
        check=codec.dump(task.check),
        visit=task.visit,
        parent=task.parent or "",
        campaign=task.campaign,
        provenance=task.provenance,
        flags=flags,
    )
    return codec.dump(row).encode() + b"\n"


def tasks_in(text: bytes, source: str) -> list[Task]:
    """The tasks of a `tasks.jsonl`, which errors call `source`."""
    collecting = gc.isenabled()
    gc.disable()  # the collector would walk the growing list again and again, which doubles the time
    try:
        return [_task(_parsed(line, source), source) for line in text.splitlines() if line]
    finally:
        if not gc.get_freeze_count():  # this files them as old, so that it does not catch up on them either
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()


def verified_in(text: bytes, source: str) -> list[VerifiedTask]:
    """The tasks of a `tasks.jsonl`, with their flags. Unlike `tasks_in`, it validates every column."""
    verified = []
    for line in filter(None, text.splitlines()):
        row = _parsed(line, source)
        task = _task(row, source)
        verified.append(VerifiedTask(task, codec.build(TaskLine, row, source).flags))
    return verified


def _parsed(line: bytes, source: str) -> Any:
    try:
        return orjson.loads(line)
    except ValueError as error:
        raise _damaged(source, error) from None


def _task(row: Any, source: str) -> Task:
    try:
        fields = row | {
            "slots": {slot["name"]: slot["value"] for slot in row["slots"]},
            "types": {slot["name"]: slot["type"] for slot in row["slots"]},
            "check": orjson.loads(row["check"]),
            "parent": row["parent"] or None,
        }
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(source, error) from None
    return codec.build(Task, fields, source)


def _damaged(source: str, error: Exception) -> WobrecError:
    return WobrecError(f"{source} is damaged: {error}. Export the bundle again.")
