"""The records that only bundles have, and the JSON Schema of each file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field, TypeAdapter

from storage.bundle.task_lines import TaskLine
from storage.records.demonstration import Step, TimedEvent
from storage.records.http import Exchange
from storage.records.manifest import Manifest
from storage.records.recording import Learned, Recording, Visit
from storage.records.tasks import StoredCheck

Offset = Annotated[int, Field(ge=0, lt=2**48)]


class Site(Protocol):
    """What a bundle is written from."""

    recording: Recording

    def events(self, visit: str) -> Sequence[TimedEvent]: ...


@dataclass(frozen=True)
class Variant:
    """A Zstandard frame in `variants.zst`, whose raw dictionary is the body `base` of the WARC."""

    offset: Offset
    size: Annotated[int, Field(ge=0, le=2**30)]
    base: str


@dataclass(frozen=True)
class BlobPlace:
    """Where one body or observation is: at an offset of its file, or among the variants."""

    kind: Literal["body", "observation", "variant"]
    offset: Offset = 0
    variant: Variant | None = None


@dataclass(frozen=True)
class BlobOffsets:
    """Where each body and observation is, by SHA-256. An offset is that of a gzip member."""

    bodies: dict[str, Offset]
    variants: dict[str, Variant]
    observations: dict[str, Offset]

    def place_of(self, digest: str) -> BlobPlace | None:
        if digest in self.bodies:
            return BlobPlace("body", self.bodies[digest])
        if digest in self.observations:
            return BlobPlace("observation", self.observations[digest])
        return BlobPlace("variant", variant=self.variants[digest]) if digest in self.variants else None


@dataclass(frozen=True)
class VisitSteps:
    """A demonstration's steps, in order."""

    visit: str
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class VisitEvents:
    """A demonstration's raw events, in order."""

    visit: str
    events: tuple[TimedEvent, ...]


def index_file(site: str) -> str:
    """The name of a site's stored index, which a bundle need not have."""
    return f"indexes/{site}.idx"


def replay_files(site: str) -> list[str]:
    """The names of the files that a stored index is made from. The first has the checksum of every body."""
    names = ("index.jsonl.gz", "visits.jsonl", "learned.json", "rules.txt", "offsets.json")
    return [*(f"sites/{site}/{name}" for name in names), f"demonstrations/{site}/steps.jsonl"]


def schemas() -> dict[str, Any]:
    """One JSON Schema document, whose properties are named after the files. Each describes one line or object."""
    kinds: dict[str, Any] = {
        "manifest.json": Manifest,
        "tasks.jsonl": TaskLine,
        "check": StoredCheck,
        "visits.jsonl": Visit,
        "index.jsonl.gz": Exchange,
        "learned.json": Learned,
        "offsets.json": BlobOffsets,
        "steps.jsonl": VisitSteps,
        "events.jsonl": VisitEvents,
    }
    roots, shared = TypeAdapter.json_schemas([(name, "validation", TypeAdapter(kind)) for name, kind in kinds.items()])
    properties = {name: schema for (name, _), schema in roots.items()}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "properties": properties, **shared}
