"""Reports about data, and the errors marked in them."""

from dataclasses import dataclass

ERROR_TYPES = {
    "incorrect": "contradicts the data",
    "not checkable": "cannot be checked against the data",
    "misleading": "misleads in its context",
    "other": "is ungrammatical, irrelevant or repetitive",
}


@dataclass(frozen=True)
class Report:
    """`data` is JSON text. `by` names the model that wrote it, as "model:NAME". `task` is where the data came from."""

    id: str
    site: str
    query: str
    data: str
    text: str
    by: str
    prompt: str = ""
    task: str = ""


@dataclass(frozen=True)
class Span:
    """`type` is a place in `ERROR_TYPES`, and `start` counts code points."""

    start: int
    text: str
    type: int
    reason: str = ""


@dataclass(frozen=True)
class Annotation:
    """`by` is "model:NAME" or "worker:PSEUDONYM". `unlocated` are errors whose words are not in the report."""

    report: str
    by: str
    spans: tuple[Span, ...]
    unlocated: tuple[Span, ...] = ()
