"""A task as a line of `tasks.jsonl`. Every line has the same columns and types, so that table tools can load it."""

import json

import orjson

from storage import codec
from storage.errors import WobrecError
from storage.tasks import Task, Verification


def to_row(task: Task, verification: Verification) -> bytes:
    row = {
        "id": task.id,
        "site": task.site,
        "split": task.split,
        "query": task.query,
        "template": task.template,
        "paraphrases": list(task.paraphrases),
        "slots": [
            {"name": name, "type": task.types.get(name, "text"), "value": value} for name, value in task.slots.items()
        ],
        "kind": task.check.kind,
        "check": codec.dump(task.check),
        "visit": task.visit,
        "parent": task.parent or "",
        "flags": list(verification.flags),
    }
    return json.dumps(row, ensure_ascii=False).encode() + b"\n"


def from_row(line: bytes, source: str) -> Task:
    try:
        row = orjson.loads(line)
        slots, types = ({slot["name"]: slot[key] for slot in row["slots"]} for key in ("value", "type"))
        record = row | {
            "slots": slots,
            "types": types,
            "check": orjson.loads(row["check"]),
            "parent": row["parent"] or None,
        }
    except (ValueError, KeyError, TypeError) as error:
        raise WobrecError(f"{source} is damaged: {error}. Export the bundle again.") from None
    return codec.parse(Task, orjson.dumps(record), source)
