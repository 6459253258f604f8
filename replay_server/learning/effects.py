"""Working out what each unsafe request of a witnessed visit does, from what its witnesses showed.

Requests are taken in three rounds, because the surer ones explain changes that the others would be blamed for. First
come reports that a page sends in the background, then what looks like a question, and all that is left is a write.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from urllib.parse import urlsplit

from replay_server import facts
from replay_server.index.effects import action_of, stands_for, without_places
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.learning import sightings
from replay_server.learning.other_causes import OtherCauses, is_within
from replay_server.learning.reports import reports_in, tells_of_a_click, without_data
from replay_server.learning.sightings import QUOTED_LENGTH, own_values, steps_carried, steps_on_page
from replay_server.learning.views import ViewLoads
from replay_server.requests import roles, vocabulary
from replay_server.requests.fields import leaf, plain_value
from replay_server.requests.keys import MARK
from replay_server.requests.typed_values import values_entered
from storage.records.demonstration import TYPING_STEPS
from storage.records.http import header
from storage.records.recording import Comparison, Effect, EffectKind

log = logging.getLogger(__name__)

LATER_READS_LIMIT = 60  # reads after a request that are searched for what it carried


def learn_effects(index: Index) -> tuple[Effect, ...]:
    """The effects that the site's witnessed visits show. One sighting of a change outweighs any number of none."""
    found: list[Effect] = []
    seen_changing: list[Entry] = []
    unneeded = without_data(index, index.recording.learned.unneeded)
    for timeline in index.timelines.values():
        if timeline.visit.witnessing is not None:
            visit = _WitnessedVisit(index, timeline, unneeded)
            found += visit.effects()
            seen_changing += visit.seen_changing
    kept = [
        effect
        for effect in found
        if effect.kind not in ("read", "quiet")
        or not any(stands_for(effect, each.call, each.reduced) for each in seen_changing)
    ]
    return _merged(kept)


def _merged(effects: Sequence[Effect]) -> tuple[Effect, ...]:
    """One effect for those that differ only in their evidence, or in the reads that they were seen to affect."""
    merged: dict[Effect, Effect] = {}
    for effect in effects:
        is_report = effect.kind in ("inert", "background")
        same = replace(effect, evidence="", affects=(), kind="inert" if is_report else effect.kind)
        known = merged.setdefault(same, effect)
        if effect.affects:
            merged[same] = replace(effect, affects=tuple(sorted({*known.affects, *effect.affects})))
    return tuple(sorted(merged.values()))


class _WitnessedVisit:
    """`seen_changing` gets the requests that had no sign of writing, and were shown to write."""

    def __init__(self, index: Index, timeline: Timeline, unneeded: set[str]) -> None:
        assert timeline.visit.witnessing is not None
        self.seen_changing: list[Entry] = []
        self._index = index
        self._timeline = timeline
        self._witnessing = timeline.visit.witnessing
        self._reading = cache(lambda entry: sightings.reading_of(entry, index))
        entries = [each for each in timeline.entries if not each.exchange.witness]
        self._unsafe = [each for each in entries if not roles.is_safe_by_protocol(each.call)]
        self._first_reads = _first_reads(entries)
        self._reports = {
            action: group
            for action, group in reports_in(index, timeline).items()
            if action in unneeded or all(roles.cannot_be_read(each.exchange.request) for each in group.entries)
        }
        reported = {each for group in self._reports.values() for each in group.entries}
        unreported = [each for each in self._unsafe if each not in reported]
        self._views = ViewLoads(index, timeline, unreported)
        # Such a request does what it did the first time, whatever the button that came before it says.
        left_out = reported | set(filter(self._views.is_repeated_after_a_write, unreported))
        self._others = [each for each in self._unsafe if each not in left_out]
        self._certain = [each for each in entries if each not in left_out and sightings.is_certain_write(each, index)]
        unprompted = [each for group in self._reports.values() if group.by_itself for each in group.entries]
        self._other_causes = OtherCauses(timeline, unprompted, self._reading)

    def effects(self) -> Iterator[Effect]:
        questions = {entry: self._as_question(entry) for entry in self._others}
        writes = [entry for entry, effect in questions.items() if effect.kind == "write"]
        changing = [*self._certain, *(each for each in writes if each.deliberate or steps_carried(each, self._index))]
        for group in self._reports.values():
            affects = self._reads_affected_by(group.entries, changing)
            if affects and (not group.by_itself or self._saves_typing(group.entries)):
                writes += group.entries
                yield self._effect("write", group.entries[0], f"{affects[0]} depends on it")
            else:
                kind: EffectKind = "background" if affects else "inert"
                changes = f"it affects only {', '.join(affects)}" if affects else "no witness changed with it"
                evidence = f"{group.why}, the page does not need its answer, and {changes}"
                yield replace(self._effect(kind, group.entries[0], evidence), affects=affects)
        yield from questions.values()
        yield from self._autosaves(writes)

    def _effect(self, kind: EffectKind, entry: Entry, evidence: str) -> Effect:
        log.debug("Request %s of visit %s is: %s", entry.key, self._timeline.visit.id, kind)
        endpoint = action_of(entry.call, entry.reduced).endpoint
        return Effect(endpoint, kind, evidence, tuple(sorted(roles.selectors(entry.call).items())))

    def _across(self, entry: Entry) -> list[Comparison]:
        return [each for each in self._witnessing.comparisons if each.since < entry.at < each.until]

    # What looks like a question.

    def _as_question(self, entry: Entry) -> Effect:
        """A read or a quiet request if nothing speaks against that, and otherwise a write."""
        if reason := sightings.sign_of_writing(entry, self._index) or self._lack_of_answer(entry):
            return self._effect("write", entry, reason)
        if reason := self._change_after(entry) or self._sign_of_storing(entry):
            if not self._shares_blame(entry):
                self.seen_changing.append(entry)
            return self._effect("write", entry, reason)
        unchanged = [
            each for each in self._across(entry) if not each.changed or self._other_causes.came_after(each, entry)
        ]
        if not unchanged:
            return self._effect("write", entry, "no page could be compared before and after it")
        # A click that carries nothing may have changed a page that the visit never compared.
        has_input = bool(steps_carried(entry, self._index))
        is_question = has_input or not entry.deliberate or self._views.is_for_a_link(entry)
        if not is_question and (unseen := next(self._unexplained_reads(entry), None)):
            reason = f"{_address(unseen)} was first read after it, so a change there would not have been seen"
            return self._effect("write", entry, reason)
        evidence = f"{len(unchanged)} witnesses were unchanged by it, such as {_shown(unchanged[0].url)}"
        if is_question:
            return self._generalised(self._effect("read", entry, evidence), entry)
        evidence = f"it holds no typed text that would make it a search, although {evidence}"
        return self._generalised(self._effect("quiet", entry, evidence), entry)

    def _lack_of_answer(self, entry: Entry) -> str | None:
        """A question gets an answer."""
        exchange, response = entry.exchange, entry.exchange.response
        if response is None or response.status >= 400:
            return "the site did not accept it, so nothing shows what it does"
        gave_input = entry.deliberate or steps_carried(entry, self._index)
        if gave_input and sightings.was_only_acknowledged(entry, self._index):
            return "the site only acknowledged it"
        if roles.is_redirect(exchange):
            target = next((each for each in self._timeline.entries if each.at > entry.at and each.is_page), None)
            if target is None or not _asks_for(target, {value.casefold() for value in own_values(entry)}):
                return "it led to a page whose address does not repeat the question, so the site has kept that"
        return None

    def _change_after(self, entry: Entry) -> str | None:
        """A witness that changed, unless a surer write or the page's own cookies explain that."""
        for comparison in (each for each in self._across(entry) if each.changed):
            rivals = [each for each in self._others if each is not entry and is_within(each, comparison)]
            is_explained = (
                not comparison.same_cookies
                or self._other_causes.is_saved_by_the_page(comparison)
                or any(is_within(each, comparison) for each in self._certain)
                or self._other_causes.came_after(comparison, entry)
                or any(self._is_quoted(each, comparison) for each in rivals)
            )
            if self._is_quoted(entry, comparison) or not is_explained:
                return f"{_shown(comparison.url)} changed across it"
        return None

    def _shares_blame(self, entry: Entry) -> bool:
        """Whether another request may have made each change that came across this one. Then it proves nothing."""
        changes = [each for each in self._across(entry) if each.changed]
        rivals = [each for each in self._others if each.deliberate and each.call.endpoint != entry.call.endpoint]
        if not changes:  # a later page showed the change
            return any(rival.at > entry.at for rival in rivals)
        return all(
            not self._is_quoted(entry, change) and any(is_within(rival, change) for rival in rivals)
            for change in changes
        )

    def _is_quoted(self, entry: Entry, comparison: Comparison) -> bool:
        """Whether what is new in a witness holds text that was typed into this request, and into no surer write."""
        typed = {step.typed.strip() for step in steps_carried(entry, self._index)}
        if entry not in self._certain:
            written = (value for each in self._certain for value in own_values(each))
            typed = {text for text in typed if len(text) >= QUOTED_LENGTH} - {*written}
        return any(_has_words(fact, text) for text in typed for fact in comparison.new)

    def _sign_of_storing(self, entry: Entry) -> str | None:
        """A later read that shows what the request carried, though nothing in that read asked for it.

        After a search, `/results?q=tea` shows "tea" because its address says so. `/wish-list` does because it was kept.
        """
        values = self._telling_values(entry)
        for read in self._unexplained_reads(entry):
            if any(entry.at < each.at < read.at for each in self._certain):
                break
            if read.exchange.request.url in self._witnessing.personal:
                return f"{_address(read)} shows this session something that it does not show to others"
            if any(self._reading(read).shows(value) for value in values):
                return f"{_address(read)} later showed what it carried"
        if socket := self._socket_that_returns(entry):
            return f"{_address(socket)} later sent what was typed"
        later = (each for each in self._others if each.at > entry.at and each.call.endpoint == entry.call.endpoint)
        for repeat in later if entry.deliberate and entry.message is None else ():
            forgotten = (value for value in values if not any(value in own for own in own_values(repeat)))
            if any(self._reading(repeat).has_fact(value) for value in forgotten):
                return "its next answer still showed what it had carried"
        return None

    def _socket_that_returns(self, entry: Entry) -> Entry | None:
        """A later page's socket that was told what was typed into a message. No witness can read a socket."""
        if entry.message is None:
            return None
        texts = [text for text in sightings.typed_into(entry, self._index) if len(text) >= QUOTED_LENGTH]
        for later in self._timeline.entries:
            if later.message is not None or not later.exchange.is_socket or later.page <= entry.page:
                continue
            if any(sightings.was_told_unasked(later, text, self._index) for text in texts):
                return later
        return None

    def _telling_values(self, entry: Entry) -> set[str]:
        """The values of a request that the first page does not show anyway, as it does a menu's words."""
        typed = sightings.typed_into(entry, self._index)
        values = {value for value in typed | own_values(entry) if len(value) >= QUOTED_LENGTH}
        first = next(iter(self._first_reads.values()), None)
        return typed & values | {value for value in values if not first or not self._reading(first).shows(value)}

    def _unexplained_reads(self, entry: Entry) -> Iterator[Entry]:
        """The reads first made after a request, apart from its results and the pages that those link to."""
        sent = {value.casefold() for value in own_values(entry)}
        # A redirect names any page that the site wants shown next, such as the list that was added to.
        explained = [] if entry.message is not None or roles.is_redirect(entry.exchange) else [entry]
        later = [each for each in self._first_reads.values() if each.at > entry.at][:LATER_READS_LIMIT]
        for read in later:
            if _asks_for(read, sent) or any(self._leads_to(source, read, entry.at) for source in explained):
                explained.append(read)
            else:
                yield read

    def _leads_to(self, source: Entry, read: Entry, since: float) -> bool:
        """Whether an answer is where the address of a read came from. A link that was there before is not."""
        names = {value for name, value in read.call.fields.items() if name.startswith("query") and value}
        name = max(names, key=len) if names else next(filter(None, reversed(read.call.path)), "")
        mention = re.compile(rf"(?<![^\W_]){re.escape(plain_value(name))}(?![^\W_])")

        def mentions(entry: Entry) -> bool:
            return any(mention.search(fact.text) for fact in self._reading(entry).facts if fact.may_be_address)

        earlier_pages = (each for each in self._first_reads.values() if each.at < since and each.is_page)
        return bool(name) and mentions(source) and not any(map(mentions, earlier_pages))

    def _generalised(self, effect: Effect, entry: Entry) -> Effect:
        """Which other requests a cleared one stands for: those that differ only in what people type, or in a view's id.

        A button, a hidden field or a list of choices may select another action, so those have to stay the same.
        """
        steps = steps_on_page(entry, self._index)
        texts, choices = sightings.controls_of(entry, self._index)
        chosen = {step.value for step in steps if step.kind == "change"}
        given = values_entered(step for step in steps if step.kind in TYPING_STEPS)
        given |= {value for step in steps for name, value in step.edited if name not in choices}
        selectors, records = roles.selectors(entry.call), self._views.record_fields(entry)

        def is_free(name: str, value: str) -> bool:
            control, value = leaf(name).replace("\\", ""), plain_value(value)
            if name in selectors or control in choices or (value in chosen and control not in texts):
                return False
            if name.startswith("path."):
                return value.startswith(MARK) or value in given
            is_token = value.startswith(MARK) or facts.OPAQUE.search(value) or vocabulary.FORGERY_NAMES.search(control)
            is_given = any(text.startswith(value) or (len(text) >= QUOTED_LENGTH and text in value) for text in given)
            return bool(is_token) or control in texts or is_given or not value or name in records

        fields = entry.reduced.fields
        free = {without_places(name) for name, value in fields.items() if is_free(name, value)}
        fixed = [(name, value) for name, value in fields.items() if without_places(name) not in free]
        return replace(effect, fixed=tuple(sorted(fixed)), free=tuple(sorted(free)))

    # Reports that a page sends in the background.

    def _reads_affected_by(self, reports: Sequence[Entry], changing: Sequence[Entry]) -> tuple[str, ...]:
        """The endpoints of the reads that depend on these requests. `changing` are the visit's writes."""
        first, affected = reports[0], set[str]()
        reads_at = {each.at: each for each in self._timeline.entries}
        is_own = first.call.origin in {each.call.origin for each in self._first_reads.values() if each.is_page}
        for comparison in (each for each in self._witnessing.comparisons if each.changed):
            read, within = reads_at.get(comparison.since), [each for each in reports if is_within(each, comparison)]
            if read is None or not within:
                continue
            is_explained = (
                not comparison.same_cookies
                or self._other_causes.is_saved_by_the_page(comparison)
                or any(is_within(each, comparison) for each in changing)
            )
            is_suspect = is_own or any(each.deliberate for each in within)
            if _shares_address(first, read) or (is_suspect and not is_explained):
                affected.add(read.call.endpoint)
        # What has no reading from before is judged by its address, and by what it shows.
        carried_elsewhere = {
            value for each in self._timeline.entries if each not in reports for value in own_values(each)
        }
        clicked = [each for each in reports if tells_of_a_click(each, reports) or steps_carried(each, self._index)]
        for read in (each for each in self._first_reads.values() if each.at > first.at):
            earlier = [each for each in clicked if each.at < read.at]
            is_explained = any(each.at < read.at for each in changing)
            values = {value for each in earlier for value in self._telling_values(each)} - carried_elsewhere
            shows_value = any(self._reading(read).has_fact(value) for value in values - set(read.call.path))
            is_personal = bool(earlier) and read.exchange.request.url in self._witnessing.personal
            may_show_state = bool(affected and earlier) and read.is_page
            if _shares_address(first, read) or may_show_state or ((shows_value or is_personal) and not is_explained):
                affected.add(read.call.endpoint)
        return tuple(sorted(affected))

    # Writes that a page repeats while somebody types.

    def _saves_typing(self, entries: Sequence[Entry]) -> bool:
        """Whether the page sent these by itself, and each holds a field's whole text, so that the last one counts."""
        for entry in entries:
            steps = steps_on_page(entry, self._index)
            if entry.on_load or (entry.deliberate and not (steps and steps[-1].kind in TYPING_STEPS)):
                continue
            for step in (each for each in steps_carried(entry, self._index) if each.kind in TYPING_STEPS):
                is_whole = step.kind == "text_input" and any(step.value.strip() in own for own in own_values(entry))
                if is_whole or entry.call.method == "PUT":
                    return True
        return False

    def _autosaves(self, writes: Sequence[Entry]) -> Iterator[Effect]:
        by_action = defaultdict(list)
        for entry in (each for each in writes if each.message is None):
            by_action[action_of(entry.call, entry.reduced)].append(entry)
        for entries in by_action.values():
            stores = any(
                any(self._is_quoted(each, change) for change in self._across(each))
                or self._sign_of_storing(each)
                or sightings.sign_of_writing(each, self._index)
                or sightings.was_only_acknowledged(each, self._index)
                for each in entries
            )
            if stores and self._saves_typing(entries):
                effect = self._effect("autosave", entries[0], "the page sent a field's whole text while it was typed")
                yield replace(effect, free=tuple(sorted(self._typed_fields(entries))))

    def _typed_fields(self, saves: Sequence[Entry]) -> set[str]:
        """The fields that hold the text, or that change along with it. The others say which record is saved."""
        names: set[str] = set()
        latest: dict[int | None, Entry] = {}
        for entry in saves:
            fields = entry.reduced.fields
            typed = [step.typed.strip() for step in steps_carried(entry, self._index) if step.kind in TYPING_STEPS]
            names |= {name for name, value in fields.items() if any(text in value for text in typed)}
            if before := latest.get(entry.step):
                names |= {name for name, value in fields.items() if before.reduced.fields.get(name) != value}
            latest[entry.step] = entry
        return {without_places(name) for name in names if not name.startswith("path.")}


def _first_reads(entries: Sequence[Entry]) -> dict[str, Entry]:
    """The first answer to each of the demonstration's reads, by key, apart from frames that other sites fill."""
    first: dict[str, Entry] = {}
    for entry in entries:
        is_read = entry.role == "read" and roles.is_safe_by_protocol(entry.call) and entry.step is not None
        is_foreign_frame = entry.is_page and not entry.opens_page and entry.call.origin != entries[0].call.origin
        response = entry.exchange.response
        has_content = response and response.status == 200 and header(response.headers, "content-type")
        if is_read and has_content and not (is_foreign_frame or entry.stateless):
            first.setdefault(entry.key, entry)
    return first


def _has_words(text: str, words: str) -> bool:
    """Not as the start of a longer word: "bri" is typed, and a breadcrumb later says "bridges"."""
    return re.search(rf"(?<![A-Za-z\d]){re.escape(words)}(?![A-Za-z\d])", text) is not None


def _asks_for(read: Entry, sent: set[str]) -> bool:
    """Whether the read's query repeats something that the request sent."""
    asked = {value.casefold() for value in own_values(read)}
    return any(value in sent or any(len(text) >= QUOTED_LENGTH and text in value for text in sent) for value in asked)


def _shares_address(write: Entry, read: Entry) -> bool:
    """Whether the read is of the write's own address, of one inside it, or of the collection that it is in."""
    ours, theirs = (tuple(filter(None, each.call.path)) for each in (write, read))
    if write.call.origin != read.call.origin or write.call.operation != read.call.operation or not ours or not theirs:
        return False
    return theirs[: len(ours)] == ours or (not read.is_page and theirs == ours[:-1])


def _address(read: Entry) -> str:
    return _shown(read.exchange.request.url)


def _shown(url: str) -> str:
    """Without its query, which may hold a secret."""
    return urlsplit(url).path
