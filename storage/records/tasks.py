"""Tasks, their checks, and their verifications."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Protocol, cast

from pydantic import GetCoreSchemaHandler, GetPydanticSchema
from pydantic_core.core_schema import CoreSchema, tagged_union_schema

from storage.records import check_kinds, codec

SlotType = Literal["text", "number", "date", "choice"]
# What made the page send a request.
Trigger = Literal["submit", "link", "typing", "url"]


@dataclass(frozen=True)
class Target:
    """A request that solves a task, or a part of it.

    `selectors` tell it from other requests to its endpoint (save, not preview). `submissions` is how many of them the
    demonstration sent, and so how many an episode may. `status` is how the site answered, or 0 if that is not known.
    It `replaces` an earlier one if only the last counts, as with a search. It was sent from `page`.

    | its fields in | must |
    |---|---|
    | `pairs` | have these values, and earn the credit |
    | `containing` | have some text with these parts in it, in place of the value in `pairs` |
    | `numbers` | have the value in `pairs`, with or without zeros at the end of its decimals |
    | `patterns` | fit these regular expressions, which may also be given for "url" and "status" |
    | `unchanged` | have one of these values, or that with which the site filled the form |
    | `hidden` | do the same, unless the site's state shows the task to be done all the same |
    | `free` | do nothing |

    `record` names the pairs that say which record is meant. `others` names all fields that are not in `pairs`.
    A request that only confirms has a `summary`: the texts in which its `page` said what would be confirmed.
    """

    endpoint: str
    pairs: dict[str, str]
    selectors: dict[str, str] = field(default_factory=dict)
    trigger: Trigger = "submit"
    submissions: int = 1
    others: tuple[str, ...] = ()
    containing: dict[str, tuple[str, ...]] = field(default_factory=dict)
    patterns: dict[str, str] = field(default_factory=dict)
    unchanged: dict[str, tuple[str, ...]] = field(default_factory=dict)
    hidden: dict[str, tuple[str, ...]] = field(default_factory=dict)
    free: tuple[str, ...] = ()
    record: tuple[str, ...] = ()
    replaces: bool = False
    status: int = 0
    page: str = ""
    numbers: tuple[str, ...] = ()
    summary: tuple[str, ...] = ()


class CheckRecord(Protocol):
    """A check as storage knows it. Its other fields are its kind's own."""

    @property
    def kind(self) -> str: ...


def _schema_of_installed_kinds(_source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
    kinds = {kind.kind: kind for kind in cast(list[Any], check_kinds.installed())}
    return tagged_union_schema(
        {name: handler.generate_schema(kind) for name, kind in kinds.items()},
        discriminator="kind",
        custom_error_type=codec.NOT_INSTALLED,
        custom_error_message=f"has a kind of check that is not installed. The installed ones are: {', '.join(kinds)}",
    )


StoredCheck = Annotated[CheckRecord, GetPydanticSchema(_schema_of_installed_kinds)]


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
    check: StoredCheck
    types: dict[str, SlotType] = field(default_factory=dict)
    paraphrases: tuple[str, ...] = ()
    parent: str | None = None
    split: str = ""
    campaign: str = ""
    provenance: str = ""
    held: str = ""


@dataclass(frozen=True)
class Evidence:
    """How the attempt that failed a verification ended.

    `explanation` says what was expected and what came. `screenshot` is the digest of a picture of the page at `url`,
    and `missed` has the requests that the attempt needed and that had no recording.
    """

    explanation: str
    url: str = ""
    screenshot: str = ""
    missed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Verification:
    """`fingerprint` covers the task and its recording. `failure` keeps a task out of exports; `flags` do not.

    One that `was_interrupted`, as by a crash of Chromium, says nothing about the task. `proof` is the digest of a blob
    with the requests of its episodes, by which it can outlast a change of the fingerprint.
    """

    fingerprint: str
    failure: str | None = None
    rewards: dict[str, float] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    was_interrupted: bool = False
    evidence: Evidence | None = None
    proof: str = ""
