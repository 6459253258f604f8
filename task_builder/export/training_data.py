"""A bundle's demonstration steps as a Parquet table with images, and as chats for fine-tuning."""

import itertools
import json
from pathlib import Path

from recorder.browser.action_text import as_text
from storage.bundle.reading import BundleFiles
from storage.errors import missing_extra
from task_builder.checks.base import check_of
from task_builder.examples import Example, bundle_examples
from task_builder.models.prompts import acting_messages

ROW_GROUP = 100
TEXT_COLUMNS = ("task", "site", "split", "visit", "made_by", "query", "url", "kind", "action", "dom")


def write_chat(files: BundleFiles, out: Path) -> None:
    """A line for each step, with the prompt that the language-model agent is given."""
    with out.open("w", encoding="utf-8", newline="\n") as file:
        for example in bundle_examples(files):
            if action := as_text(example.step):
                history = [as_text(step) or str(step) for step in example.earlier]
                asked = acting_messages(
                    example.query, check_of(example.task).ending, example.step.url, example.dom, history
                )
                reply = {"role": "assistant", "content": json.dumps({"action": action}, ensure_ascii=False)}
                file.write(json.dumps({"messages": [*asked, reply]}) + "\n")


def write_parquet(files: BundleFiles, out: Path) -> None:
    """A row for each step, with the page before it and its screenshot."""
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise missing_extra("pyarrow", "parquet") from None
    picture = pyarrow.struct([("bytes", pyarrow.binary()), ("path", pyarrow.string())])
    columns = [(name, pyarrow.string()) for name in TEXT_COLUMNS]
    columns += [("position", pyarrow.int32()), ("box", pyarrow.list_(pyarrow.float32())), ("screenshot", picture)]
    # With this note, Hugging Face's loader decodes the column as images.
    note = {"huggingface": json.dumps({"info": {"features": {"screenshot": {"_type": "Image"}}}})}
    schema = pyarrow.schema(columns, note)
    rows = map(_row, bundle_examples(files))
    with parquet.ParquetWriter(out, schema) as writer:
        while group := list(itertools.islice(rows, ROW_GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))


def _row(example: Example) -> dict[str, object]:
    picture = example.screenshot
    return {
        "task": example.task.id,
        "site": example.task.site,
        "split": example.task.split,
        "visit": example.visit.id,
        "made_by": example.visit.by or example.visit.kind,
        "query": example.query,
        "url": example.step.url,
        "kind": example.step.kind,
        "action": as_text(example.step),
        "dom": json.dumps(example.dom),
        "position": len(example.earlier),
        "box": example.target["box"] if example.target else None,
        "screenshot": {"bytes": picture, "path": None} if picture else None,
    }
