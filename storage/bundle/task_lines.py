"""A task as a line of `tasks.jsonl`. Every line has the same columns and types, so that table tools can load it."""

import gc
import re
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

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
        task.id, task.site, task.split or "train", task.query, task.template, task.paraphrases, slots, task.check.kind,
        codec.dump(task.check), task.visit, task.parent or "", task.campaign, task.provenance, flags,
    )  # fmt: skip
    return codec.dump(row).encode() + b"\n"


def tasks_in(text: bytes, source: str) -> list[Task]:
    collecting = gc.isenabled()
    gc.disable()  # the collector would walk the growing list again and again, which doubles the time
    try:
        return [_task(line, source) for line in text.splitlines() if line]
    finally:
        if not gc.get_freeze_count():  # this files them as old, so that it does not catch up on them either
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()


def verified_in(text: bytes, source: str) -> list[VerifiedTask]:
    lines = (line for line in text.splitlines() if line)
    return [VerifiedTask(_task(line, source), codec.parse(TaskLine, line, source).flags) for line in lines]


def _task(line: bytes, source: str) -> Task:
    try:
        row = orjson.loads(line)
        slots = row["slots"]
        row["slots"] = {slot["name"]: slot["value"] for slot in slots}
        row["types"] = {slot["name"]: slot["type"] for slot in slots}
        row["check"], row["parent"] = orjson.loads(row["check"]), row["parent"] or None
    except (ValueError, KeyError, TypeError) as error:
        raise WobrecError(f"{source} is damaged: {error}. Export the bundle again.") from None
    return codec.build(Task, row, source)
