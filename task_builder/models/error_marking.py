"""Having a model mark a report's errors, and finding its spans in the text."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from storage.records.reports import ERROR_TYPES, Annotation, Report, Span
from task_builder.models.client import DATA_NOTE, Model, as_data
from task_builder.text.words import shows

GUIDE = "\n".join(
    [
        "Check a text against the data that it describes, and list its errors in the order of the text.",
        'Reply with JSON: {"errors": [{"reason": "...", "text": "...", "type": 0}], "on_topic": true}.',
        '"text" is the wrong words, copied exactly. "type" is one of these:',
        *(f"{number}: {name}: the span {meaning}" for number, (name, meaning) in enumerate(ERROR_TYPES.items())),
        "Leaving something out is no error, and nor is rounding or shortening. With no errors, the list is empty.",
        '"on_topic" says whether the text describes this data, as the request asks.',
        DATA_NOTE,
    ]
)


class Error(BaseModel, extra="forbid"):
    reason: str
    text: str
    type: Literal[0, 1, 2, 3]


class Marks(BaseModel, extra="forbid"):
    errors: list[Error]
    on_topic: bool


def mark_errors(model: Model, report: Report) -> tuple[Annotation, bool]:
    """The errors, and whether the model finds the report on topic."""
    asked = f"The request: {report.query}\n\nThe data:\n{as_data(report.data)}\n\nThe text:\n{as_data(report.text)}"
    marks = model.fill(Marks, [{"role": "system", "content": GUIDE}, {"role": "user", "content": asked}])
    spans = locate(report.text, marks.errors)
    found = tuple(span for span in spans if span.start >= 0)
    lost = tuple(span for span in spans if span.start < 0)
    return Annotation(report.id, model.label, found, lost), marks.on_topic


def locate(text: str, errors: Sequence[Error]) -> list[Span]:
    """Each error as a span of the text. One that is nowhere starts at -1."""
    spans = []
    after = 0  # errors come in the order of the text, so each is sought after the one before
    for error in errors:
        if found := _search(text, error.text, after):
            spans.append(Span(found.start(), found[0], error.type, error.reason))
            after = found.end()
        else:
            spans.append(Span(-1, error.text, error.type, error.reason))
    return spans


def _search(text: str, phrase: str, after: int) -> re.Match[str] | None:
    """Prefers whole words to parts of words, and then a match after this position to one before it."""
    words = r"\s+".join(map(re.escape, phrase.split()))
    if not words:
        return None
    for pattern in (rf"(?<!\w){words}(?!\w)", words):
        for start in (after, 0):
            if found := re.compile(pattern, re.IGNORECASE).search(text, start):
                return found
    return None


def marked_words(text: str, spans: Sequence[Span]) -> list[bool]:
    """For each word of the text, whether a span touches it."""
    return [
        any(span.start < word.end() and word.start() < span.start + len(span.text) for span in spans)
        for word in re.finditer(r"\S+", text)
    ]


def tells_of(report: Report) -> bool:
    """Whether the text has a value of the data that the request did not give away. No judge can waive this."""
    values = [value for value in _values(json.loads(report.data)) if not shows(report.query, value)]
    words = {word for value in values for word in re.findall(r"\d[\d.,:]*\d|\d|[^\W\d]{4,}", value) or [value]}
    return any(shows(report.text, word) and not shows(report.query, word) for word in words if word.strip())


def _values(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _values(each)
    elif data is not None:
        yield str(data)
