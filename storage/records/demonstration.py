"""What a person, a script or an agent did: raw events, and steps."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from storage.records.passwords import is_password_input

Box = tuple[float, float, float, float]

StepKind = Literal[
    "click", "hover", "drag", "text_input", "type", "press", "change", "pick_date", "upload", "submit", "scroll",
    "load", "back", "forward", "reload", "new_tab", "switch_tab", "close_tab", "dialog", "noop", "say", "answer",
    "done", "infeasible",
]  # fmt: skip
ENDING_STEPS = ("answer", "done", "infeasible")
TYPING_STEPS = ("text_input", "type")


@dataclass(frozen=True, slots=True)
class KeyEvent:
    """A key by its DOM name ("a", "Enter", "Shift", "é"): pressed and released, or only one if `down` is given."""

    key: str
    down: bool | None = None


@dataclass(frozen=True, slots=True)
class PointerEvent:
    """The pointer at a pixel, with these buttons held (1 left, 2 right, 4 middle) and the wheel turned by pixels."""

    x: float
    y: float
    buttons: int = 0
    wheel_x: float = 0
    wheel_y: float = 0


@dataclass(frozen=True, slots=True)
class TimedEvent:
    at: float
    event: KeyEvent | PointerEvent


@dataclass(frozen=True, slots=True)
class Element:
    """An element named several ways, so that it is found again when ids and layout shift.

    `context` is the text of its row or item, `path` its place in the tree, and `frames` the paths of the frames
    around it. `sought` is set when a slot's value has replaced the recorded one: only an element that shows it counts.
    `card` is the text of the block that holds it, in a list that is built of plain blocks.
    """

    tag: str
    role: str = ""
    name: str = ""
    text: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    context: str = ""
    path: str = ""
    frames: tuple[str, ...] = ()
    box: Box = (0, 0, 0, 0)
    sought: str = ""
    card: str = ""


@dataclass(frozen=True, slots=True)
class Upload:
    name: str
    type: str
    base64: str


@dataclass(frozen=True, slots=True)
class Edit:
    """Typing that left some of a field's text standing: `value[start:end]` was typed, in place of `removed`."""

    start: int
    end: int
    removed: str = ""


@dataclass(frozen=True)
class Intent:
    """The half of a `Step` that says what to do. It holds in any episode."""

    kind: StepKind
    uid: str | None = None
    element: Element | None = None
    value: str = ""
    x: float | None = None
    y: float | None = None
    dx: float = 0
    dy: float = 0
    button: str = "left"
    count: int = 1
    label: str = ""  # a chosen option's text, a clicked day's date, the reply to a prompt, or a line's speaker
    pasted: bool = False
    uploads: tuple[Upload, ...] = ()

    @classmethod
    def wait(cls, ms: float) -> Self:
        """A `noop` that lets this many milliseconds pass."""
        return cls("noop", dx=ms)  # the stored format has no other place for it

    @property
    def wait_ms(self) -> float:
        """How long a `noop` waits. It is 0 for the usual time, and for any other kind."""
        return self.dx if self.kind == "noop" else 0

    @property
    def is_instruction(self) -> bool:
        return self.kind == "say" and self.label == "instructor"


@dataclass(frozen=True)
class Circumstances:
    """The half of a `Step` that was recorded around it: when and where it happened, and what the page showed."""

    approach: tuple[tuple[float, float], ...] = ()  # where the pointer entered each element on its way
    edited: tuple[tuple[str, str], ...] = ()  # the name and value of each form control changed so far
    at: float = 0
    url: str = ""
    tab: int = 0  # the tab that it happened in, which for `switch_tab` is the one to go to
    screenshot: str | None = None
    dom: str | None = None


# Positional arguments and stored JSON have the fields of `Intent`, then those of `Circumstances`, then `edit`.
# That order is public, which is why `edit` is here although it says what to do.
@dataclass(frozen=True, slots=True)
class Step(Circumstances, Intent):
    """An intent. Its target is a `uid` from an observation, a recorded `element`, or the point `x`, `y`.

    `value` is the text, option, key, URL or answer. With a target element, `x` and `y` are fractions of its box.
    `dx` and `dy` are a scroll's or a drag's distance. A recorded step also has its time, its page's `url`, the
    digests of the `screenshot` and `dom` before it, the pointer's `approach`, and the form controls that had been
    `edited` so far. A step with `pasted` put its text in at once. The `value` of a `text_input` is the field's whole
    text afterwards; with an `edit`, only a part of that was typed.
    """

    edit: Edit | None = None

    @property
    def typed(self) -> str:
        """The value, without the text that an edit left standing."""
        return self.value[self.edit.start : self.edit.end] if self.edit else self.value

    def with_typed(self, text: str) -> "Step":
        """The same step, typing other text at the same place."""
        if self.edit is None:
            return replace(self, value=text)
        value = self.value[: self.edit.start] + text + self.value[self.edit.end :]
        return replace(self, value=value, edit=replace(self.edit, end=self.edit.start + len(text)))

    def __str__(self) -> str:
        parts = (self.kind, self._shown_target(), self._shown_value(), self._where_typed())
        return " ".join(part for part in parts if part)

    def _shown_target(self) -> str | None:
        if self.element is None:
            return self.uid
        words = self.element.sought or self.element.name or self.element.text
        return f"<{self.element.tag}> {words}"[:60].strip()

    def _shown_value(self) -> str:
        if self.element is not None and is_password_input(self.element.attributes):
            return "(password)"
        if self.uploads:
            return ", ".join(repr(upload.name) for upload in self.uploads)[:80]
        return repr(self.label or self.typed)[:80] if self.value else ""

    def _where_typed(self) -> str:
        if self.edit is None:
            return ""
        if self.edit.removed:
            return f"in place of {self.edit.removed[:40]!r}"
        return "inserted" if self.value[self.edit.end :].strip() else "appended"


@dataclass(frozen=True, slots=True)
class Demonstration:
    steps: tuple[Step, ...] = ()
    events: tuple[TimedEvent, ...] = ()


@dataclass(frozen=True, slots=True)
class Utterance:
    """A line of a dialogue. Its time places it among the steps."""

    at: float
    speaker: Literal["instructor", "navigator"]
    text: str
