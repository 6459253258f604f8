"""A site: its visits, their traffic, and what is known about matching it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from storage.demonstration import Step
from storage.traffic import Exchange

VisitKind = Literal["window", "script", "expansion", "crawl", "proxy", "import", "patch"]


@dataclass(frozen=True)
class Conditions:
    """How a visit began. `cookies` and `origins` have the form of Playwright's storage state."""

    clock: float
    time_zone: str = "UTC"
    locale: str = "en-US"
    width: int = 1280
    height: int = 720
    mobile: bool = False
    user_agent: str = ""
    cookies: tuple[dict[str, Any], ...] = ()
    origins: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class Visit:
    """`finished` is false if the capture died."""

    id: str
    kind: VisitKind
    url: str
    conditions: Conditions
    finished: bool = False


@dataclass(frozen=True, order=True)
class Noise:
    """A field made by the page's clock or randomness. The groups of `pattern` are the parts that vary."""

    endpoint: str
    field: str
    source: Literal["clock", "chance"]
    pattern: str
    evidence: str


@dataclass(frozen=True, order=True)
class Token:
    """Values that the server issued at one place, and that stand for each other in these fields."""

    place: str
    fields: tuple[str, ...]
    values: tuple[str, ...]


@dataclass(frozen=True)
class Learned:
    """`writes` are endpoints that look like reads but changed something; `cookies` select responses."""

    noise: tuple[Noise, ...] = ()
    tokens: tuple[Token, ...] = ()
    writes: tuple[str, ...] = ()
    cookies: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recording:
    """All that replay needs of a site, whether it came from a workspace or a bundle."""

    name: str
    url: str
    visits: Sequence[Visit]
    exchanges: Sequence[Exchange]
    blob: Callable[[str], bytes]
    steps: Mapping[str, Sequence[Step]] = field(default_factory=dict)
    learned: Learned = Learned()
    rules: str = ""

    def visit(self, visit_id: str | None = None) -> Visit:
        """The visit with this id, or the site's first."""
        return next(visit for visit in self.visits if visit_id in (None, visit.id))
