"""A demonstration together with what is asked of it, which is all that a check is drafted from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import regex

from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from storage.records.demonstration import Step
from task_builder.authoring.binding import bind
from task_builder.authoring.candidates import Candidate, candidates
from task_builder.authoring.slots import Slot, Use
from task_builder.checks.controls import Controls
from task_builder.checks.logins import is_login_or_logout
from task_builder.text.words import fold

STEM_LENGTH = 4  # "star" and "starred" are one word, and "the" is none


@dataclass
class Demonstrated:
    """`doubts` collects what the draft had to guess, for its author to confirm."""

    index: Index
    visit: str
    query: str
    slots: Sequence[Slot]
    doubts: list[str] = field(default_factory=list)

    @property
    def steps(self) -> Sequence[Step]:
        return self.index.recording.steps[self.visit]

    @property
    def timeline(self) -> Timeline:
        return self.index.timelines[self.visit]

    @property
    def last(self) -> Step | None:
        """A step that does nothing, and holds the last page."""
        return self.timeline.visit.last

    @cached_property
    def bound(self) -> Mapping[str, Sequence[Use]]:
        return bind(self.slots, self.steps)

    @cached_property
    def requests(self) -> list[Candidate]:
        return candidates(self.index, self.timeline, self.slots, self.bound)

    def slot(self, name: str) -> Slot:
        return next(each for each in self.slots if each.name == name)

    def is_login(self, entry: Entry) -> bool:
        return bool(entry.event) and is_login_or_logout(entry.call, self.index, self.visit)

    def changes_records(self, entry: Entry) -> bool:
        return bool(entry.event) and not self.is_login(entry)

    @property
    def may_have_written(self) -> bool:
        """Whether any request but a login may have changed the site."""
        return any(entry.role == "write" and not self.is_login(entry) for entry in self.timeline.entries)

    def page_of(self, entry: Entry) -> Entry | None:
        """The page that sent a request."""
        pages = (each for each in reversed(self.timeline.entries) if each.is_page and each.opens_page)
        return next((each for each in pages if each.at < entry.at), None)

    def controls_for(self, entry: Entry) -> Controls:
        """Those of the page that sent a request, as the site filled them."""
        page = self.page_of(entry)
        if page is None or page.exchange.response is None:
            return Controls()
        return Controls(page.exchange.response.headers, self.index.body(page.exchange))

    def mentions(self, text: str) -> bool:
        """Whether the query has any word of a label or a field's name, in any of its forms."""
        return not _stems(text).isdisjoint(_stems(self.query))


def _stems(text: str) -> set[str]:
    words = regex.findall(r"\p{Lu}?\p{Ll}+|\p{L}+", text)
    return {fold(word)[:STEM_LENGTH] for word in words if len(word) >= STEM_LENGTH}
