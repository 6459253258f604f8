"""Tasks, their checks, and their proofs."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from storage.demonstration import Element

SlotType = Literal["text", "number", "date", "choice"]
# What made the page send a request.
Trigger = Literal["submit", "link", "typing", "url"]


@dataclass(frozen=True)
class Target:
    """A request that solves a task, or a part of it.

    `pairs` earn the credit. `selectors` tell it from other requests to its endpoint (save, not preview).
    `submissions` is how many of them the demonstration sent, and so how many an episode may.
    `others` names its remaining fields, which earn nothing.
    """

    endpoint: str
    pairs: dict[str, str]
    selectors: dict[str, str] = field(default_factory=dict)
    trigger: Trigger = "submit"
    submissions: int = 1
    others: tuple[str, ...] = ()


@dataclass(frozen=True)
class FormCheck:
    targets: tuple[Target, ...]
    allow_url: bool = False
    kind: Literal["form"] = "form"


@dataclass(frozen=True)
class AnswerCheck:
    """Any or `every` one of the `elements`, on the page at `url`, once the `targets` that lead there are sent.

    `column`, `label` and `row` (a slot's name) give the first element's place, by which expansion finds it again.
    """

    selector: str
    elements: tuple[Element, ...]
    texts: tuple[str, ...]
    url: str
    targets: tuple[Target, ...] = ()
    every: bool = False
    column: str = ""
    label: str = ""
    row: str = ""
    kind: Literal["answer"] = "answer"


@dataclass(frozen=True)
class PageCheck:
    """The page at `url` sets its own query and reports its own reward, by the MiniWoB protocol."""

    url: str
    kind: Literal["page"] = "page"


@dataclass(frozen=True)
class ReportCheck:
    """A model judges a free-text answer against `data` (JSON), on the page at `url`. `reference` is one that passed."""

    data: str
    reference: str
    url: str
    targets: tuple[Target, ...] = ()
    kind: Literal["report"] = "report"


Check = Annotated[FormCheck | AnswerCheck | PageCheck | ReportCheck, Field(discriminator="kind")]


@dataclass(frozen=True)
class Task:
    """`visit` is its home visit and demonstration; `parent` the task it was expanded from.

    An empty `split` is drawn at export. `provenance` says who or what made it. A task that is `held`, for the reason
    given, is left out of exports.
    """

    id: str
    site: str
    visit: str
    query: str
    template: str
    slots: dict[str, str]
    check: Check
    types: dict[str, SlotType] = field(default_factory=dict)
    paraphrases: tuple[str, ...] = ()
    parent: str | None = None
    split: str = ""
    campaign: str = ""
    provenance: str = ""
    held: str = ""


@dataclass(frozen=True)
class Verification:
    """`fingerprint` covers the task and its recording. `failure` keeps a task out of exports; `flags` do not."""

    fingerprint: str
    failure: str | None = None
    rewards: dict[str, float] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
