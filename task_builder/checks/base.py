"""What every kind of check provides."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self, cast

from storage.errors import WobrecError
from storage.records.demonstration import Element, Step
from storage.records.tasks import CheckRecord, Target, Task
from task_builder.checks.submissions import aims_at
from task_builder.checks.view import EpisodeView, Submission

# How an agent finishes: by acting on the page, by picking an element or giving its text, or by writing prose.
Ending = Literal["action", "answer", "report"]
# What an agent is told in place of a `JudgeFailed`.
JUDGE_FAILED = "The judge failed. The cause is in the log of the program that runs the environment."
QUOTE_LIMIT = 200


@dataclass(frozen=True)
class Score:
    """`success` is its own fact, never "reward above zero". `raw` is a page's reward before scaling by time.

    `explanation` says what was expected, what came and which part failed. It gives the target away, so a judge leaves
    it out until the episode is `done`. An `undecided` episode left the recording in a way that may have been right,
    and earns nothing.
    """

    reward: float = 0.0
    success: bool = False
    done: bool = False
    raw: float | None = None
    judged_by: str = ""
    explanation: str = ""
    undecided: bool = False


def quoted(text: str) -> str:
    """A text as an explanation shows it: on one line, and cut short."""
    line = " ".join(text.split())
    return f'"{line[:QUOTE_LIMIT]}..."' if len(line) > QUOTE_LIMIT else f'"{line}"'


def explain(expected: str, got: str, fault: str = "") -> str:
    outcome = f"Failed: {fault}." if fault else "That is right."
    return f"Expected {expected}. Got {got}. {outcome}"


def answer_verdict(view: EpisodeView, expected: str, fault: str, undecided: bool = False) -> Score:
    """The score for the episode's answers. With no `fault` they are right."""
    given = [
        quoted(each.text) if each.text is not None else f"a pick of {quoted(each.picked)}" for each in view.answers
    ]
    explanation = explain(expected, ", ".join(given), fault)
    return Score(float(not fault), not fault, True, explanation=explanation, undecided=undecided and bool(fault))


def unanswered(view: EpisodeView, expected: str) -> Score:
    """The score before any answer, which stands if the agent stops without one."""
    return Score(explanation=explain(expected, "no answer", "the agent gave none"), undecided=view.has_missed)


class JudgeFailed(WobrecError):
    """No verdict could be reached, through no fault of the agent's. The message may quote the task's facts."""


@dataclass(frozen=True)
class PageProtocol:
    """For a page that sets its own query and reports its own outcome: where it is, and the JavaScript to ask it."""

    url: str
    start: Callable[[int], str]
    query: str
    outcome: str


@dataclass(frozen=True)
class Solution:
    """A task's demonstration, from which wrong attempts are made.

    `typing` has the positions of the steps that typed a slot, and `first_sent`, by method, that of the first step
    that sent one. `last_move` is the position of the step that brought up the last page.
    """

    query: str
    steps: Sequence[Step]
    typing: Sequence[int]
    first_sent: Mapping[str, int]
    last_move: int = 1


@dataclass(frozen=True)
class WrongAttempt:
    """`name` fits the sentence "... solves it too"."""

    name: str
    steps: Sequence[Step]
    ending: Sequence[Step] = ()


class Check:
    """A kind of check is a frozen dataclass, whose fields are its stored schema. The last is `kind`, a `Literal`."""

    kind: str
    is_model_judged: ClassVar[bool] = False
    # False where different tasks share a goal as a matter of course, as when the answer to both is "yes".
    has_goal_of_its_own: ClassVar[bool] = True

    @property
    def ending(self) -> Ending:
        """That of its parts, if one takes an answer."""
        return next((part.ending for part in self.parts if part.ending != "action"), "action")

    def judge(self, view: EpisodeView) -> Score:
        """The episode as it stands. It is asked after every step."""
        raise NotImplementedError

    def start_judging(self) -> Callable[[EpisodeView], Score]:
        """The judge for one episode. A kind that needs something first, such as a model, finds it here."""
        return self.judge

    def validate(self) -> None:
        """Raises WobrecError, saying what to fix, if an author has written one that cannot be judged."""

    def describe(self) -> list[str]:
        """Lines that tell the author what is checked."""
        return []

    def goal(self) -> object:
        """Equal for two checks of one kind that the same demonstration would pass."""
        return sorted((target.endpoint, sorted(target.pairs.items())) for target in self.wanted_requests)

    def wrong_attempts(self, solution: Solution) -> Iterator[WrongAttempt]:
        """Attempts that must fail, the most telling first."""
        return iter(())

    @property
    def parts(self) -> tuple["Check", ...]:
        """The conditions that this one is made of."""
        return ()

    def conditions(self) -> Iterator["Check"]:
        """This one, and all those inside it."""
        yield self
        for part in self.parts:
            yield from part.conditions()

    @property
    def needs_witnesses(self) -> bool:
        """Whether it looks at the site's state, which a visit must then have recorded."""
        return any(part.needs_witnesses for part in self.parts)

    @property
    def watches_writes(self) -> bool:
        """Whether every write belongs in the view, and its judge may call `EpisodeView.witness`."""
        return any(part.watches_writes for part in self.parts)

    @property
    def reads_page(self) -> bool:
        """Whether it needs the page's text before the agent has answered."""
        return any(part.reads_page for part in self.parts)

    def final_steps(self) -> list[Step]:
        """What an agent does after the demonstration in order to finish, such as giving the answer."""
        return next(filter(None, (part.final_steps() for part in self.parts)), [])

    def giveaways(self, query: str, first_screen: Sequence[str]) -> list[str]:
        """Ways in which the task gives its answer away. `first_screen` has the visible texts."""
        return []

    @property
    def title(self) -> str:
        """Its kind, as lists and tables show it."""
        return f"{self.kind} (model-judged)" if self.is_model_judged else self.kind

    @property
    def wanted_requests(self) -> tuple[Target, ...]:
        return ()

    def with_wanted_requests(self, targets: tuple[Target, ...]) -> Self:
        """A copy, for export to put stand-ins in. A kind that has such requests stores them as `targets`."""
        return replace(self, targets=targets) if targets else self  # type: ignore[type-var]

    def cares_about(self, submission: Submission) -> bool:
        """Whether a request belongs in the view."""
        if any(aims_at(submission, target, allow_url=True) for target in self.wanted_requests):
            return True
        return any(part.cares_about(submission) for part in self.parts)

    @property
    def watched_elements(self) -> tuple[Element, ...]:
        """The elements to look for when the agent answers."""
        return ()

    @property
    def page_protocol(self) -> PageProtocol | None:
        """Set for a task that has no demonstration, because its page makes the query."""
        return None


def as_checks(records: Sequence[CheckRecord]) -> tuple[Check, ...]:
    """The conditions that a check stores in a field of the type `StoredCheck`."""
    return cast(tuple[Check, ...], tuple(records))


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def check_of(task: Task) -> Check:
    """Storage knows a check only as a record with a kind."""
    return cast(Check, task.check)
