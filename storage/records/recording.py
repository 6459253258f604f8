"""A site: its visits, their traffic, and what is known about matching it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from storage.records.demonstration import Step, Utterance
from storage.records.http import Exchange

VisitKind = Literal["window", "script", "expansion", "crawl", "proxy", "import", "patch", "crowd", "model", "attempt"]
EffectKind = Literal["read", "quiet", "inert", "background", "autosave", "write"]

Pixels = Annotated[int, Field(gt=0, le=8192)]


@dataclass(frozen=True)
class Conditions:
    """How a visit began. `cookies` and `origins` have the form of Playwright's storage state."""

    clock: float
    time_zone: str = "UTC"
    locale: str = "en-US"
    width: Pixels = 1280
    height: Pixels = 720
    mobile: bool = False
    user_agent: str = ""
    cookies: tuple[dict[str, Any], ...] = ()
    origins: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True)
class Comparison:
    """Two readings of the witness at `url`, which were asked for at the times `since` and `until`.

    `new` has some of the texts that only the second showed. `same_cookies` is false if the page had set cookies of its
    own in between, which may be all that made the difference.
    """

    url: str
    since: float
    until: float
    changed: bool
    new: tuple[str, ...] = ()
    same_cookies: bool = True


@dataclass(frozen=True)
class Witnessing:
    """What reading a visit's pages again showed. `personal` has the URLs that a new session is shown differently.

    If no witness `was_asked`, then nothing speaks for any of its requests.
    """

    comparisons: tuple[Comparison, ...] = ()
    personal: tuple[str, ...] = ()
    was_asked: bool = True


@dataclass(frozen=True)
class Visit:
    """`finished` is false if the capture died. `by` is "worker:PSEUDONYM" or "model:NAME", where one made it.

    An attempt was made offline at a `task`, worded as `query`: it has a demonstration, and no traffic.
    A dialogue has `utterances`. `last` is a step that does nothing, and holds the observation of the last page.
    """

    id: str
    kind: VisitKind
    url: str
    conditions: Conditions
    finished: bool = False
    by: str = ""
    task: str = ""
    query: str = ""
    utterances: tuple[Utterance, ...] = ()
    last: Step | None = None
    witnessing: Witnessing | None = None

    @property
    def counts(self) -> bool:
        """A capture is of use as far as it got. An import, or a worker's or a model's visit, only once it is whole."""
        return self.finished or not (self.by or self.kind == "import")

    def timeline(self, steps: Sequence[Step]) -> list[Step]:
        """The steps and the utterances, which are `say` steps with the speaker as label, and the page as it stood."""
        merged = list(steps)
        for line in self.utterances:
            opening = bool(merged) and merged[0].kind == "load"
            place = next(
                (place for place, step in enumerate(merged) if place >= opening and step.at > line.at), len(merged)
            )
            shown = next((step for step in merged[place:] if step.dom), self.last or Step("say"))
            said = Step("say", value=line.text, label=line.speaker, at=line.at)
            merged.insert(place, replace(said, url=shown.url, screenshot=shown.screenshot, dom=shown.dom))
        return merged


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


@dataclass(frozen=True, order=True)
class Effect:
    """What the unsafe requests to `endpoint` do, if they have the `fixed` values.

    | kind | they |
    |---|---|
    | read | are questions, and may differ in the `free` fields |
    | quiet | changed nothing that was seen, but asked nothing either, so the replay keeps them in its state |
    | inert | change nothing, and the page does not need their answers |
    | background | are sent by the page itself, and change only the endpoints that they `affects` |
    | autosave | save the `free` fields again and again, so only the last one counts |
    | write | may change anything |
    """

    endpoint: str
    kind: EffectKind
    evidence: str
    fixed: tuple[tuple[str, str], ...] = ()
    free: tuple[str, ...] = ()
    affects: tuple[str, ...] = ()


@dataclass(frozen=True)
class Learned:
    """`writes` are endpoints that look like reads but changed something, and `cookies` select responses.

    `unneeded` names the actions whose answers calibration withheld with no harm to the page.
    """

    noise: tuple[Noise, ...] = ()
    tokens: tuple[Token, ...] = ()
    writes: tuple[str, ...] = ()
    cookies: tuple[str, ...] = ()
    effects: tuple[Effect, ...] = ()
    unneeded: tuple[str, ...] = ()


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

    def digests(self) -> set[str]:
        """Of all its bodies and observations."""
        return {each.response.body for each in self.exchanges if each.response} | set(self.observations())

    def observations(self) -> list[str]:
        steps = (step for visit in self.visits for step in (*self.steps[visit.id], visit.last) if step)
        return list(dict.fromkeys(each for step in steps for each in (step.screenshot, step.dom) if each))
