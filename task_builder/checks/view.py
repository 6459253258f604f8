"""All that a judge can see of an episode."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from replay_server.facts import facts_of
from replay_server.requests.fields import Call, Fields
from storage.records.http import Headers, Request
from storage.records.tasks import Trigger
from task_builder.text.statements import Question

# What a request does to the site. A "session" write only logs in or out.
Change = Literal["none", "session", "write"]


@dataclass(frozen=True)
class Submission:
    """A request, with what caused it and the agent's step that it belongs to.

    A hosted episode sees no input, so it cannot be `certain` that the agent meant to send a background request.
    `status` is None if it got no answer. It was sent after the responses whose `place` is below its own.
    """

    call: Call
    trigger: Trigger
    step: int
    certain: bool = True
    change: Change = "none"
    status: int | None = None
    place: int = 0
    request: Request | None = None


@dataclass(frozen=True)
class Sighted:
    """An expected element as the page shows it now.

    `picked` is the text of the element that the agent picked, if that is this one, wraps it or lies inside it.
    """

    expected: str
    picked: str | None


@dataclass(frozen=True)
class Answer:
    """A `text`, or with None a picked element, whose own text is `picked`, and whose row's is `around`.

    `sighted` has an item for each of the check's `watched_elements`, which is None if that is not on the page. It is
    None as a whole where the page cannot be looked into.
    """

    text: str | None
    sighted: Sequence[Sighted | None] | None = None
    picked: str = ""
    around: str = ""

    @property
    def words(self) -> str:
        return self.picked if self.text is None else self.text


@dataclass(frozen=True)
class Served:
    """A page or data that the episode was served, at this `place` among its responses.

    One that `is_opening` is the first page or came with it, before the agent did anything. `can_be_read_again` says
    whether asking for it once more is sure to change nothing.
    """

    request: Request
    status: int
    headers: Headers
    body: Callable[[], bytes]
    place: int = 0
    is_page: bool = True
    is_opening: bool = False
    can_be_read_again: Callable[[], bool] = lambda: True

    @property
    def url(self) -> str:
        return self.request.url

    @cached_property
    def text(self) -> str:
        """What a person would see of it, or its data."""
        return "\n".join(fact.text for fact in facts_of(self.headers, self.body()) if fact.is_visible)


@dataclass(frozen=True)
class EpisodeView:
    """`fields_of` reads a URL as the replay does, without its noise. `page_report` comes from a `PageProtocol`.

    `slots` has the query's values. `has_missed` says that a request that the page needed had no recording. `served` has
    the responses so far. `page_text` is what the page shows, if it can be looked into and the check may need it.

    `witness` reads an address in the episode's session as the site now stands, and gives None where the recording
    cannot tell. It reads only once in each state, unless its second argument asks for another reading.
    `kept_texts` were carried by writes that a condition has accounted for, and taken out of `sent`. `made_pages` has
    the addresses of the records that the agent itself created.

    `as_demonstrated` gives an address as it was recorded after the demonstration's last write. That is a measure only
    if the site `should_end_as_demonstrated`: a task may also be made from the start of a demonstration that goes on.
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
    witness: Callable[[str, int], Served | None] = lambda _url, _reading: None
    kept_texts: Sequence[str] = ()
    made_pages: Sequence[str] = ()
    as_demonstrated: Callable[[str], Served | None] = lambda _url: None
    should_end_as_demonstrated: bool = False

    @property
    def question(self) -> Question:
        return Question(self.query, self.slots)

    @property
    def writes(self) -> list[Submission]:
        """What may have changed the site's records. A request that was answered with an error did not."""
        return [each for each in self.sent if each.change == "write" and (each.status or 0) < 400]

    def page_before(self, submission: Submission) -> Served | None:
        """The page that the agent was on when it sent a request."""
        earlier = (each for each in reversed(self.served) if each.is_page and each.place < submission.place)
        return next(earlier, None)
