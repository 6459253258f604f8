"""Showing that something else made a witness change, so that a request at the same time is not blamed for it."""

from collections.abc import Callable, Sequence
from functools import cache

from replay_server import facts
from replay_server.index.entries import Entry, Timeline
from replay_server.learning.sightings import own_values
from storage.records.recording import Comparison


class OtherCauses:
    """For one witnessed visit. `unprompted` are the reports that its pages send by themselves."""

    def __init__(
        self, timeline: Timeline, unprompted: Sequence[Entry], reading: Callable[[Entry], facts.Reading]
    ) -> None:
        assert timeline.visit.witnessing is not None
        self._changed = [each for each in timeline.visit.witnessing.comparisons if each.changed]
        self._sent_at = {each.at: each for each in timeline.entries}
        self._unprompted = unprompted
        self._reading = reading
        self._change_in = cache(self._change_between_readings)

    def is_saved_by_the_page(self, comparison: Comparison) -> bool:
        """Whether the page saved something at the witness's own address, as `PUT /layout` does for `GET /layout`."""
        read = self._sent_at.get(comparison.since)
        if read is None or read.is_page:
            return False
        # The site may handle requests that overlap in either order, so a save during one of the readings counts too.
        again = self._sent_at.get(comparison.until)
        end = again.exchange.answered if again else comparison.until
        meanwhile = [each for each in self._unprompted if each.exchange.answered > comparison.since and each.at < end]
        saves = [each for each in meanwhile if _address(each) == _address(read)]
        saved = {value for each in saves for value in own_values(each)}
        shows_only_saved = bool(comparison.new) and saved.issuperset(comparison.new)
        return shows_only_saved or any(each.call.method == "PUT" for each in saves)

    def came_after(self, comparison: Comparison, entry: Entry) -> bool:
        """Whether another witness shows that this change had not yet happened when the request was answered.

        A visit searches, opens a product and buys it. The front page went from "Cart (0)" to "Cart (1)" across both
        requests, but so did the product's page, which was first read after the search.
        """
        change = self._change_in(comparison)
        later = (self._change_in(each) for each in self._changed if each.since > entry.exchange.answered)
        return bool(change.gone and change.new) and any(
            set(change.gone) <= set(other.gone) and set(change.new) <= set(other.new) for other in later
        )

    def _change_between_readings(self, comparison: Comparison) -> facts.Change:
        before, after = self._sent_at.get(comparison.since), self._sent_at.get(comparison.until)
        if before is None or after is None:
            return facts.Change()
        return facts.change_between(self._reading(before), self._reading(after))


def is_within(entry: Entry, comparison: Comparison) -> bool:
    return comparison.since < entry.at < comparison.until


def _address(entry: Entry) -> tuple[str, tuple[str, ...], str]:
    return entry.call.origin, entry.call.path, entry.call.operation
