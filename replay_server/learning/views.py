"""The POSTs by which a single-page application fetches what its views show."""

import re
from collections.abc import Sequence

from replay_server.index.effects import action_of
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.requests.fields import plain_value


class ViewLoads:
    """For one visit. `unsafe` are its unsafe requests in order, without the reports."""

    def __init__(self, index: Index, timeline: Timeline, unsafe: Sequence[Entry]) -> None:
        steps = index.recording.steps.get(timeline.visit.id, ())
        self._pages = [*steps, *filter(None, [timeline.visit.last])]
        self._unsafe = unsafe
        self._unasked = [each for each in unsafe if not each.deliberate and each.step == 0]

    def is_for_a_link(self, entry: Entry) -> bool:
        """Whether a link to another view fetched its data just as the first view did, unasked."""
        return bool(self._address_after_link(entry)) and any(_has_same_form(each, entry) for each in self._unasked)

    def is_repeated_after_a_write(self, entry: Entry) -> bool:
        """Whether it fetches a view's data again, once its step has sent something else, such as a deletion."""
        earlier = [each for each in self._unsafe if each.at < entry.at]
        is_second = any(each.step == entry.step and not _has_same_form(each, entry) for each in earlier)
        same = (each for each in earlier if each.key == entry.key)
        return is_second and any(each in self._unasked or self.is_for_a_link(each) for each in same)

    def record_fields(self, entry: Entry) -> set[str]:
        """The fields that say which record a link's view shows: they hold an id from its address, as in `#/items/7`."""
        if not self.is_for_a_link(entry):
            return set()
        ids = {part for part in re.split(r"[/?&=#]", self._address_after_link(entry)) if re.search(r"\d", part)}
        first = next(each for each in self._unasked if _has_same_form(each, entry)).reduced.fields
        own = entry.reduced.fields
        return {name for name, value in own.items() if plain_value(value) in ids and first.get(name) != value}

    def _address_after_link(self, entry: Entry) -> str:
        """Where its step led, if that was a click on a link to another address."""
        if entry.step is None or entry.step + 1 >= len(self._pages):
            return ""
        step, following = self._pages[entry.step], self._pages[entry.step + 1]
        return following.url if step.element and step.element.role == "link" and following.url != step.url else ""


def _has_same_form(one: Entry, other: Entry) -> bool:
    is_same_action = action_of(one.call, one.reduced) == action_of(other.call, other.reduced)
    return is_same_action and one.call.fields.keys() == other.call.fields.keys()
