"""All that a judge can see of an episode."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from replay_server.requests.fields import Call, Fields
from storage.records.tasks import Trigger
from task_builder.text.statements import Question


@dataclass(frozen=True)
class Submission:
    """A request, with what caused it and the agent's step that it belongs to.

    A hosted episode sees no input, so it cannot be `certain` that the agent meant to send a background request.
    """

    call: Call
    trigger: Trigger
    step: int
    certain: bool = True


@dataclass(frozen=True)
class Sighted:
    """An expected element as the page shows it now.

    `picked` is the text of the element that the agent picked, if that is this one, wraps it or lies inside it.
    """

    expected: str
    picked: str | None


@dataclass(frozen=True)
class Answer:
    """A `text`, or with None a picked element, whose own text is `picked`.

    `sighted` has an item for each of the check's `watched_elements`, which is None if that is not on the page. It is
    None as a whole where the page cannot be looked into.
    """

    text: str | None
    sighted: Sequence[Sighted | None] | None = None
    picked: str = ""

    @property
    def words(self) -> str:
        return self.picked if self.text is None else self.text


@dataclass(frozen=True)
class Served:
    """A response that the episode was served. `text` reads what a person would see of it, or its data.

    One that `is_opening` is the first page or came with it, before the agent did anything.
    """

    url: str
    text: Callable[[], str]
    is_page: bool = True
    is_opening: bool = False


@dataclass(frozen=True)
class EpisodeView:
    """`fields_of` reads a URL as the replay does, without its noise. `page_report` comes from a `PageProtocol`.

    `slots` has the query's values. `has_missed` says that a request that the page needed had no recording. Once there
    are `answers`, `served` has the responses so far, and `page_text` what the page shows, if it can be looked into.
    """

    query: str
    url: str
    sent: Sequence[Submission]
    left_recording: bool
    fields_of: Callable[[str], Fields]
    answers: Sequence[Answer] = ()
    page_report: Any = None
    slots: Sequence[str] = ()
    served: Sequence[Served] = ()
    page_text: str | None = None
    has_missed: bool = False

    @property
    def question(self) -> Question:
        return Question(self.query, self.slots)
