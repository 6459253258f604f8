"""Drafting the conditions about the site's state, from how the demonstration's pages changed across its writes."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from urllib.parse import unquote_plus

from replay_server.index.entries import Entry
from replay_server.requests.rereading import can_be_read_again
from storage.records.demonstration import TYPING_STEPS
from task_builder.authoring.binding import looks_like_date
from task_builder.authoring.candidates import Candidate
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.slots import Slot
from task_builder.authoring.target_fields import names_a_record
from task_builder.checks.nothing_else import NothingElseCheck, lost_between
from task_builder.checks.shown import Showing, Shown, showing_of
from task_builder.checks.state import StateCheck, Text
from task_builder.text.words import fold, shows

log = logging.getLogger(__name__)

WITNESSES_KEPT = 2  # a record's own page and its list. More would add only their noise
TEXTS_KEPT = 4
PLACES_KEPT = 100
LABEL_LENGTH = 60  # a longer text is content, and no sign of a state


@dataclass(frozen=True)
class _Witness:
    """A page or data, as it was last read `before` the writes, if it was, and as it stood `after` them."""

    before: Entry | None
    after: Entry


class StateDraft:
    """`writes` are the targets that change the site's records."""

    def __init__(self, writes: Sequence[Candidate], demonstrated: Demonstrated) -> None:
        self._writes = writes
        self._demonstrated = demonstrated
        self._witnesses = self._read_witnesses()
        carried = {name for each in writes for name in each.slots}
        naming = [slot for slot in demonstrated.slots if self._names_the_record(slot, carried)]
        self._values = [slot for slot in demonstrated.slots if slot.name in carried and slot not in naming]
        self._subjects = tuple(dict.fromkeys([*(slot.value for slot in naming), *self._new_names(naming)]))
        typed = (step.typed.strip() for step in demonstrated.steps if step.kind in TYPING_STEPS)
        self._made_up = [text for text in typed if len(text) > 3 and not shows(demonstrated.query, text)]

    def conditions(self) -> tuple[StateCheck, ...]:
        """None unless they show every value that the task enters, since a wrong one would go unseen."""
        drafted = [(witness, check) for witness in self._witnesses if (check := self._condition(witness))]
        drafted.sort(key=lambda each: self._merit(*each), reverse=True)
        # A new record's own page cannot show that there are two of it in a list, so it is the last resort.
        lasting = [each for each in drafted if "*" not in each[1].url]
        if lasting and self._shown_by([check for _, check in lasting]) == {slot.name for slot in self._values}:
            drafted = lasting
        kept: list[StateCheck] = []
        for witness, check in drafted:
            shown, so_far = self._shown_by([check]), self._shown_by(kept)
            # A page from elsewhere on the site is likely to be a feed, which keeps showing what was undone.
            nearest = self._nearness(drafted[0][0])
            is_near = not kept or self._nearness(witness) >= min(nearest, max(1, nearest - 1))
            if not shown <= so_far or (shown == so_far and is_near and len(kept) < WITNESSES_KEPT):
                kept.append(check)
        if unseen := {slot.name for slot in self._values} - self._shown_by(kept):
            log.debug("No state condition, because no witness shows the slots %s", sorted(unseen))
            return ()
        return tuple(kept)

    def _shown_by(self, checks: Sequence[StateCheck]) -> set[str]:
        texts = [each.text for check in checks for each in check.shows]
        return {slot.name for slot in self._values if any(map(slot.shown_in, texts))}

    def nothing_else(self) -> NothingElseCheck:
        lost = [
            each
            for witness in self._witnesses
            if witness.before
            for each in lost_between(self._showing(witness.before), self._showing(witness.after))
        ]
        replaced = [*lost, *self._displaced()]
        return NothingElseCheck(
            self._subjects,
            own_places=_first(each.place for each in lost if each.is_own),
            other_places=_first(each.place for each in lost if not each.is_own and not each.part),
            replaced=_first(each.text for each in replaced if each.is_own and len(each.text) <= LABEL_LENGTH),
        )

    def summary(self) -> tuple[str, ...]:
        """The texts that the last write's page has in common with the new page that it led to, such as its receipt."""
        write, entries = self._writes[-1].entry, self._demonstrated.timeline.entries
        page = self._demonstrated.page_of(write)
        result = next((each for each in entries if each.at >= write.at and each.is_page and each.opens_page), None)
        if page is None or result is None or result.step != write.step:
            return ()
        if any(each.at < write.at and each.call.path == result.call.path for each in entries):
            return ()
        echoed = {each.text for each in self._showing(result, ()).texts}
        shown = (each for each in self._showing(page, ()).texts if each.form == "text" and each.is_steady)
        texts = (each.text for each in shown if each.text in echoed and len(each.text) <= LABEL_LENGTH)
        return _first(text for text in texts if not self._is_made_up(text) and not looks_like_date(text))

    def _displaced(self) -> Iterator[Shown]:
        """The record's texts that left their place. Its page may still show an old status, in its history."""
        for witness in self._witnesses:
            if witness.before:
                after = self._showing(witness.after).own
                kept = {(each.place, each.text) for each in after}
                for each in self._showing(witness.before).own:
                    has_successor = any(other.place == each.place for other in after)
                    if each.form == "text" and has_successor and (each.place, each.text) not in kept:
                        yield each

    def _read_witnesses(self) -> list[_Witness]:
        index, entries = self._demonstrated.index, self._demonstrated.timeline.entries
        first, last = self._writes[0].entry, self._writes[-1].entry
        logins = [each.at for each in entries if self._demonstrated.is_login(each)]
        since = max((at for at in logins if at < first.at), default=0)
        until = min((at for at in logins if at > last.at), default=float("inf"))
        before: dict[str, Entry] = {}
        after: dict[str, Entry] = {}
        for entry in (each for each in entries if since < each.at < until and each.call.method == "GET"):
            body = index.body(entry.exchange) if entry.role == "read" else b""
            if body and can_be_read_again(entry.call, entry.exchange, body, index.rules, entry.deliberate):
                if entry.at < first.at:
                    before[entry.key] = entry
                elif entry.at > last.at:
                    after[entry.key] = entry
        return [_Witness(before.get(key), entry) for key, entry in after.items()]

    def _names_the_record(self, slot: Slot, carried: set[str]) -> bool:
        """One that no write carries does if it was in the row that was clicked, as a subject is beside its star."""
        own = [each for each in self._writes if slot.name in each.slots]
        if own:
            return all(names_a_record(slot.name, each, self._demonstrated) for each in own)
        clicks = [use.step for use in self._demonstrated.bound[slot.name] if use.way == "clicked"]
        uses = (use.step for name in carried for use in self._demonstrated.bound[name] if use.way == "clicked")
        return bool(clicks) and clicks[-1] >= max(uses, default=0)

    def _new_names(self, naming: Sequence[Slot]) -> list[str]:
        """A value that was entered and then stands by itself, as the title of a new or renamed record does."""
        shown = [each.text for witness in self._witnesses for each in self._showing(witness.after, ()).texts]
        before = (self._showing(each.before, ()) for each in self._witnesses if each.before)
        known = {fold(each.text) for showing in before for each in showing.texts}
        new = [text for text in dict.fromkeys(shown) if fold(text) not in known]
        is_renamed = any(fold(slot.value) not in map(fold, shown) for slot in naming)
        if naming and not is_renamed:
            return []
        # Text names a record better than a date does, and a number hardly at all.
        values = sorted(
            self._values, key=lambda slot: (slot.type != "text", self._demonstrated.bound[slot.name][-1].step)
        )
        return [text for slot in values if slot.type != "number" for text in new if slot.equals(text)][:1]

    def _showing(self, entry: Entry, subjects: Sequence[str] | None = None) -> Showing:
        assert entry.exchange.response
        body = self._demonstrated.index.body(entry.exchange)
        return showing_of(entry.exchange.response.headers, body, self._subjects if subjects is None else subjects)

    def _condition(self, witness: _Witness) -> StateCheck | None:
        after, url = self._showing(witness.after), witness.after.exchange.request.url
        if witness.before is None:
            return self._result_condition(witness.after, after)
        before = self._showing(witness.before)
        new = list((Counter(after.own) - Counter(before.own)).elements())
        gone = [each for each in before.own if not any(_is_like(each, other) for other in after.own)]
        lost = set(lost_between(before, after))
        gone = [each for each in gone if each.form == "mark" or each in lost]
        values = self._values_in(new, after)
        fresh = [each for each in new if not any(_is_like(each, other) for other in before.own)]
        signs, old_signs = self._signs(fresh, bool(values)), self._signs(gone, bool(values))
        if not values and not signs and not old_signs:  # only an icon or a counter has changed
            short = (each for each in fresh if each.is_steady and len(each.text) <= LABEL_LENGTH)
            signs = [each for each in short if not self._is_made_up(each.text)]
        wanted = (*values, *(Text(each.text, each.place) for each in signs[:TEXTS_KEPT]))
        lacks = tuple(Text(each.text, each.place) for each in old_signs[:TEXTS_KEPT])
        return StateCheck(url, self._subjects, wanted, lacks) if wanted or lacks else None

    def _result_condition(self, entry: Entry, after: Showing) -> StateCheck | None:
        """For a page that was first seen after the write, such as a basket. Nothing shows what it held before."""
        values = self._values_in(after.own, after)
        if new_ids := self._new_ids_in(entry):
            parts = re.split(r"([/?&=])", entry.exchange.request.url)
            url = "".join("*" if unquote_plus(part) in new_ids else part for part in parts)
            return StateCheck(url, self._subjects, tuple(values)) if values and "*" in url else None
        write = self._writes[-1].entry.call
        is_its_collection = write.path[: len(entry.call.path)] == entry.call.path and len(write.path) <= 2
        if not values and not (is_its_collection and after.rows and self._subjects):
            return None
        in_row = [each for each in after.own if each.part == "row" and each.form != "mark" and each.is_steady]
        others = [each for each in in_row if not self._is_made_up(each.text) and not self._has_value(each.text)]
        # With no value to go by, the row's numbers are all that tells one item from two.
        kept = others if not values else [each for each in others if self._is_subject(each.text)]
        wanted = (*values, *(Text(each.text, each.place) for each in kept[: 2 * TEXTS_KEPT]))
        rows = after.rows if after.rows and is_its_collection else None
        return StateCheck(entry.exchange.request.url, self._subjects, wanted, rows=rows)

    def _new_ids_in(self, entry: Entry) -> set[str]:
        """The ids in its address that the write made, which another attempt's record need not get."""
        first = self._writes[0].entry
        earlier = (each for each in self._demonstrated.timeline.entries if each.at <= first.at)
        known = {(name, value) for each in earlier for name, value in each.call.fields.items()}
        named = ((name, value) for name, value in entry.reduced.fields.items() if not name.startswith("header."))
        return {value for name, value in named if re.search(r"\d", value) and (name, value) not in known}

    def _values_in(self, texts: Sequence[Shown], after: Showing) -> list[Text]:
        """For each value that the task enters, the text that shows it best."""
        found = []
        for slot in self._values:
            showing = [each for each in texts if each.form != "mark" and slot.shown_in(each.text)]
            best = min(showing, key=lambda each: (not slot.equals(each.text), len(each.text)), default=None)
            if best:
                is_part = slot.type == "text" and not slot.equals(best.text)
                text = Text(slot.value if is_part else best.text, best.place, partly=is_part)
                found.append(Text(text.text, text.place, text.partly, times=text.count_in(after.own)))
        return list(dict.fromkeys(found))  # one text may show two values

    def _signs(self, texts: Sequence[Shown], has_values: bool) -> list[Shown]:
        """The words that tell a state, such as "Closed". Ids and counts differ with what else the site holds."""
        signs = [
            each
            for each in dict.fromkeys(texts)
            if each.form != "mark"
            and each.is_steady
            and len(each.text) <= LABEL_LENGTH
            and not re.search(r"\d", each.text)
            and re.search(r"\w\w", each.text)
            and not self._has_value(each.text)
            and not self._is_made_up(each.text)
        ]
        # A comment brings its author's name and a menu with it, which say nothing that its text does not.
        telling = [each for each in signs if self._is_subject(each.text) or self._demonstrated.mentions(each.text)]
        flags = [each for each in signs if each.form in ("data", "value") and each not in telling]
        rest = [each for each in signs if each not in telling and each not in flags]
        return telling if has_values else [*telling, *flags, *rest]

    def _has_value(self, text: str) -> bool:
        return any(slot.shown_in(text) for slot in self._values)

    def _is_subject(self, text: str) -> bool:
        return any(fold(text) == fold(subject) for subject in self._subjects)

    def _is_made_up(self, text: str) -> bool:
        return any(shows(text, typed) or (len(text) > 3 and shows(typed, text)) for typed in self._made_up)

    def _merit(self, witness: _Witness, check: StateCheck) -> tuple[int, bool, int, bool]:
        """A witness is better if it shows more values, has more than icons, and lies nearer to the write."""
        write = self._writes[-1].entry
        sender = self._demonstrated.page_of(write)
        has_words = any("=" not in each.text for each in (*check.shows, *check.lacks))
        is_sender = sender is not None and sender.key == witness.after.key
        return len(self._shown_by([check])), has_words, self._nearness(witness), is_sender

    def _nearness(self, witness: _Witness) -> int:
        """How many segments its path begins with that the write's does too."""
        segments = zip(witness.after.call.path, self._writes[-1].entry.call.path, strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], segments)))


def _is_like(one: Shown, other: Shown) -> bool:
    """In a page a text may move. In data, and in a control, its place is its meaning."""
    return one.text == other.text and (one.form == "text" == other.form or one.place == other.place)


def _first(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))[:PLACES_KEPT]
