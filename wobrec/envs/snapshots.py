"""A point in an episode, as small data. Episodes are deterministic, so the same actions lead to it again."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import orjson
from pydantic import Field, FiniteFloat, TypeAdapter

from recorder.browser.observe import Node
from recorder.browser.overlay import Action
from recorder.browser.window import Clock
from storage.errors import WobrecError
from storage.records import codec
from storage.records.demonstration import ENDING_STEPS, KeyEvent, PointerEvent, Step

Count = Annotated[int, Field(ge=0)]
# A step with a point would also pass for a pointer's event, so it is tried first.
StoredAction = Annotated[Step | KeyEvent | PointerEvent, Field(union_mode="left_to_right")]

# Not `attributes` and `flow`, which depend on what an environment observes.
DIGESTED = ("uid", "parent", "tag", "role", "name", "text", "value", "state", "box", "visible")
NOT_A_SNAPSHOT = "That is not a snapshot. Give what env.snapshot() returned, unchanged."


class Diverged(WobrecError):
    """A snapshot's actions led to another page than the one at which it was taken."""


@dataclass(frozen=True)
class Turn:
    """One `step` of an episode. If the agent's action could not be read, there is only the `error`."""

    actions: tuple[StoredAction, ...] = ()
    error: str = ""

    @classmethod
    def of(cls, actions: Sequence[Action]) -> "Turn":
        """Leaves out what a demonstration recorded around its steps, which is large and plays no part."""
        return cls(
            tuple(
                replace(each, edited=(), at=0, url="", screenshot=None, dom=None) if isinstance(each, Step) else each
                for each in actions
            )
        )

    @property
    def reaches_page(self) -> bool:
        """Whether the page got to react, and so was drawn again."""
        only_ends = all(isinstance(each, Step) and each.kind in ENDING_STEPS for each in self.actions)
        return not self.error and not (self.actions and only_ends)

    @property
    def needs_paint(self) -> bool:
        """Chromium works out where the wheel scrolls from what it last painted."""
        return any(isinstance(each, PointerEvent) and (each.wheel_x or each.wheel_y) for each in self.actions)


@dataclass
class History:
    """An episode's turns, and when its page must be looked at to repeat them. Moment 3 is after the third turn.

    Uids are handed out as elements are first observed, and `numbered` has the moments at which any were. `last_drawn`
    is the moment whose picture still shows, which behind a dialog is an earlier one. `times` has the page's clock at
    each moment, in milliseconds.
    """

    turns: list[Turn] = field(default_factory=list)
    numbered: list[Count] = field(default_factory=list)
    last_drawn: Count = 0
    times: list[FiniteFloat] = field(default_factory=list)

    def needs_paint(self, moment: int) -> bool:
        """Whether the turn before this moment or the one after it does."""
        return any(turn.needs_paint for turn in self.turns[max(0, moment - 1) : moment + 1])

    def note_time(self, clock: Clock | None) -> None:
        """Call it once for each moment. On the live site, the page has no clock of ours."""
        if clock:
            self.times.append(clock.now)

    def note_look(self, gave_uids: bool, is_behind_dialog: bool) -> None:
        moment = len(self.turns)
        if gave_uids and moment not in self.numbered:
            self.numbered.append(moment)
        if self.turns and self.turns[-1].reaches_page and not is_behind_dialog:
            self.last_drawn = moment


@dataclass(frozen=True)
class Snapshot:
    """`steps` is the number of turns that count against `max_steps`. A demonstration's do not."""

    format: Literal[1]
    task: str
    seed: Count
    steps: Count
    history: History
    digest: str

    @classmethod
    def read(cls, saved: object) -> "Snapshot":
        try:
            snapshot = codec.build(cls, saved)
        except WobrecError:
            raise WobrecError(NOT_A_SNAPSHOT) from None
        if len(snapshot.history.times) != len(snapshot.history.turns) + 1:
            raise WobrecError(NOT_A_SNAPSHOT)
        return snapshot

    def plain(self) -> dict[str, Any]:
        """What users hold: JSON and pickle can both carry it."""
        return dict(_ADAPTER.dump_python(self, exclude_defaults=True))


_ADAPTER = TypeAdapter(Snapshot)


def digest_of(dom: Sequence[Node], *facts: object) -> str:
    """Stands for a page's elements, and for any other facts that JSON can hold."""
    elements: Sequence[Any] = dom
    rows = [[node[key] for key in DIGESTED] for node in elements]
    return hashlib.sha256(orjson.dumps([rows, facts])).hexdigest()
