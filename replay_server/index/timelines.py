"""Placing a visit's exchanges among the steps and writes around them."""

import logging
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise

from replay_server.index.deciding import Decider
from replay_server.index.effects import without_places
from replay_server.index.entries import Cause, Entry, Timeline
from replay_server.index.handovers import order_handovers
from replay_server.index.write_history import BackgroundLanes, History, Write, root_of
from replay_server.requests import roles
from replay_server.requests.fields import Call, parse, parse_message, plain_value
from replay_server.requests.keys import MARK, Reduced, Reducer, digest
from replay_server.requests.rules import Rules
from replay_server.requests.typed_values import values_entered
from storage.records.demonstration import Step
from storage.records.http import SAFE_METHODS, Exchange, is_sent_again_at_once, media_type
from storage.records.recording import Recording, Visit

log = logging.getLogger(__name__)

UNATTENDED_STEPS = ("load", "reload", "back", "forward", "new_tab", "text_input", "type", "scroll")
IDLE_SECONDS = 3.0  # a request that comes this long after a step has played out was not caused by it
TIMER_REPEATS = 3  # nor was one that comes this often within the step
HELD_SECONDS = 0.25  # a read that was open this long before a write was waiting for it
LONG_POLL_SECONDS = 1.0  # a read that took this long, and was sent again at once, is a long poll
REACTION_SECONDS = 0.5  # a request that comes this soon after a step, or after one of its answers, may be its doing
CHAIN_SECONDS = 0.15  # a request that comes this soon after an answer was waiting for it
CLOCK_SLACK_SECONDS = 0.01
CONNECTIONS_TO_A_HOST = 6  # a browser's limit over HTTP/1.1
RECENT_LIMIT = 300  # earlier requests among which the cause of one is sought
ON_LOAD_LIMIT = 20  # requests sent while loading with which a later one is compared


class TimelineBuilder:
    """Gives each call of a visit its cause, its role and its state, by one site's rules and learning."""

    def __init__(
        self, recording: Recording, reducer: Reducer, rules: Rules, decider: Decider, body: Callable[[Exchange], bytes]
    ) -> None:
        self._recording = recording
        self._reducer = reducer
        self._rules = rules
        self._decider = decider
        self._body = body

    def write_of(self, call: Call, reduced: Reduced) -> Write:
        """A call as a write. Those to one path and operation share a lane, unless ruled `unordered`."""
        if any(rule.verb == "unordered" for rule in self._rules.about(call)):
            return Write(reduced.key, reduced.key, sweeps=False)
        effect = self._decider.effects.of(call, reduced)
        if effect and effect.kind == "autosave":
            # A PUT's address names its record. Otherwise that is done by the fields that do not hold the text.
            naming = [
                (name, "" if without_places(name) in effect.free else value)
                for name, value in reduced.fields.items()
                if call.method != "PUT" or name.startswith(("path.", "query"))
            ]
            return Write(reduced.key, digest(call.method, call.origin, sorted(naming)), sweeps=False, overwrites=True)
        place = [value for name, value in reduced.fields.items() if name.startswith("path.")]
        return Write(
            reduced.key,
            digest(call.origin, place, call.operation),
            roles.sweeps(call) or self._may_sweep(call, reduced),
        )

    def _may_sweep(self, call: Call, reduced: Reduced) -> bool:
        """Whether a write names nothing that it is about, and so may be about everything, as emptying a cart is."""
        if not self._decider.effects.knows_endpoint(call):  # with no witnesses, only its words can say so
            return False
        values = (value for name, value in reduced.fields.items() if not name.startswith(("path.", "header.")))
        if any(value and not value.startswith(MARK) for value in values):
            return False
        names_record = any(re.search(r"\d", part) for part in call.path[:-1] if not re.fullmatch(r"v\d+", part))
        return not names_record and not self._decider.has_sibling(call)

    def timeline(self, visit: Visit, exchanges: Sequence[tuple[Exchange, Call]]) -> Timeline:
        steps = self._recording.steps.get(visit.id, ())
        entries = [Entry(each, call, self._reducer.reduce(call), each.started, each.step) for each, call in exchanges]
        entries += [message for entry in entries for message in self._messages(entry, steps)]
        timeline = Timeline(visit, root_of(visit.conditions), sorted(entries, key=lambda entry: entry.at))
        _assign_causes(timeline, steps)
        self._assign_roles(timeline, values_entered(steps))
        self._assign_states(timeline)
        _find_long_polls(timeline)
        order_handovers(timeline)
        return timeline

    def _messages(self, socket: Entry, steps: Sequence[Step]) -> list[Entry]:
        """An entry for each message that the page sent on a WebSocket."""
        if not any(message.from_client for message in socket.exchange.messages):
            return []
        entries = []
        for place, (message, data) in enumerate(socket.exchange.pieces(self._body(socket.exchange))):
            if message.from_client:
                call = parse_message(socket.call, data)
                steps_before = bisect_left(steps, message.at, key=lambda each: each.at)
                step = steps_before - 1 if steps_before else None
                reduced = self._reducer.reduce(call)
                entries.append(Entry(socket.exchange, call, reduced, at=message.at, step=step, message=place))
        return entries

    def _assign_roles(self, timeline: Timeline, inputs: set[str]) -> None:
        on_load: dict[str, list[Entry]] = defaultdict(list)
        leads: list[Entry] = []
        last_led_step = None
        for entry in timeline.entries:
            call = entry.call
            decision = self._decider.recorded(entry)
            entry.role, entry.why, entry.effect = decision.role, decision.why, decision.effect
            is_greeting = entry.message is not None and entry.on_load
            if is_greeting and entry.role == "write" and not self._decider.rule_for(call):
                # One socket carries both the user's changes and what opens the conversation.
                entry.role, entry.why = "read", "the page sends it as it connects"
            if entry.on_load and entry.role in ("read", "write") and call.method not in SAFE_METHODS:
                on_load[call.endpoint].append(entry)
                if call.method != "POST" and entry.role == "write" and not decision.is_sure:
                    # Every episode sends what a page saves while it loads, so that tells no two of them apart.
                    entry.role, entry.why = "read", "the page sends it whenever it loads"
            elif (
                entry.role == "write"
                and not decision.is_sure
                and any(_same_question(entry, each, inputs) for each in on_load[call.endpoint][:ON_LOAD_LIMIT])
            ):
                entry.role, entry.why = "read", "the page asks the same by itself while it loads"
            entry.stateless = entry.in_background or (entry.role != "write" and self._is_stateless(entry))
            entry.follows = Cause(leads[-1].key, leads[-1].at) if leads else None
            if entry.deliberate and entry.role in ("read", "write") and not entry.in_background:
                if entry.role == "read" and entry.message is None and entry.step not in (None, last_led_step):
                    leads.append(entry)
                last_led_step = entry.step
        timeline.leads = leads

    def _is_stateless(self, entry: Entry) -> bool:
        if entry.role in ("asset", "beacon") or entry.call.method == "OPTIONS":
            return True
        return roles.is_plain_file(entry.exchange) or any(
            rule.verb == "static" for rule in self._rules.about(entry.call)
        )

    def _assign_states(self, timeline: Timeline) -> None:
        history, lanes = History(timeline.root), BackgroundLanes()
        writes: list[Entry] = []
        states = [history.state]
        for entry in timeline.entries:
            entry.writes = len(writes)
            refused = entry.exchange.response is None and entry.exchange.fault == "no response"
            if affecting := self._decider.effects.affecting.get(entry.call.endpoint):
                entry.needs = tuple((effect.endpoint, lanes.of(effect.endpoint)) for effect in affecting)
            if entry.effect and entry.in_background:
                lanes.add(entry.effect.endpoint, entry.key)
            elif entry.role == "write" and not refused:
                entry.event = history.add(self.write_of(entry.call, entry.reduced))
                writes.append(entry)
                states.append(history.state)
        timeline.writes, timeline.made, timeline.states = writes, history.writes, states


def _assign_causes(timeline: Timeline, steps: Sequence[Step]) -> None:
    """Which requests the user caused, and which the page sent by itself."""
    page = 0
    loaded_in = None  # the step during which the present page was loaded
    repeats = Counter((entry.step, entry.key) for entry in timeline.entries)
    typed = values_entered(steps)
    for place, entry in enumerate(timeline.entries):
        exchange = entry.exchange
        entry.page = page
        navigation = entry.message is None and roles.is_navigation(exchange.request)
        if entry.step is not None and entry.step < len(steps) and not navigation and not exchange.scripted:
            step = steps[entry.step]
            entry.on_load = loaded_in == entry.step
            # What comes again and again is sent by a timer.
            timed = repeats[entry.step, entry.key] >= TIMER_REPEATS
            if not entry.on_load and entry.at > step.at + REACTION_SECONDS:
                recent = _recent(entry, timeline.entries[max(0, place - RECENT_LIMIT) : place])
                if not _was_queued(entry, recent):
                    # So is what comes long after the step, and after each answer that the step got.
                    timed |= entry.at > step.at + IDLE_SECONDS and not any(_answers_before(entry, recent))
                    carries_input = any(plain_value(value) in typed for value in entry.call.fields.values())
                    entry.on_load = not carries_input and _continues_load(entry, recent)
            entry.deliberate = not (timed or entry.on_load or step.kind in UNATTENDED_STEPS)
        if exchange.witness:
            entry.deliberate = False
        if entry.opens_page:
            page += 1
            loaded_in = entry.step
            entry.page = page


def _recent(entry: Entry, earlier: Sequence[Entry]) -> list[Entry]:
    """The requests that were unanswered when this one was sent, or had just been answered."""
    return [each for each in earlier if each.message is None and each.exchange.answered >= entry.at - IDLE_SECONDS]


def _answers_before(entry: Entry, recent: Sequence[Entry]) -> Iterator[Entry]:
    """The user's own requests whose answers may have led to this one."""
    return (each for each in recent if each.deliberate and each.exchange.answered <= entry.at + CLOCK_SLACK_SECONDS)


def _was_queued(entry: Entry, recent: Sequence[Entry]) -> bool:
    """Whether the browser had no free connection to its host until now, so that it may have been made much earlier."""
    busy = [
        each
        for each in recent
        if each.call.origin == entry.call.origin
        and each.exchange.protocol == "HTTP/1.1"
        and each.at < entry.at - CHAIN_SECONDS < each.exchange.answered
    ]
    return len(busy) >= CONNECTIONS_TO_A_HOST - 1


def _continues_load(entry: Entry, recent: Sequence[Entry]) -> bool:
    """Whether it came straight after the answer to a request of the page's load, which a step had overtaken."""
    if any(entry.at - each.exchange.answered < REACTION_SECONDS for each in _answers_before(entry, recent)):
        return False
    for each in recent:
        response = each.exchange.response
        can_lead_on = response is not None and not media_type(response.headers).startswith(("image/", "font/"))
        is_just_before = 0 <= entry.at - each.exchange.answered < CHAIN_SECONDS
        if each.on_load and each.page == entry.page and can_lead_on and is_just_before:
            return True
    return False


def _same_question(entry: Entry, on_load: Entry, inputs: set[str]) -> bool:
    """Whether the page asked this by itself while loading, only without the user's input. Then it is a view."""
    ours, theirs = entry.reduced.fields, on_load.reduced.fields
    shared = [name for name in ours.keys() & theirs.keys() if name.startswith(("json", "form"))]
    same = [name for name in shared if ours[name] == theirs[name]]
    carries_input = any(plain_value(value) in inputs for value in ours.values())
    others_agree = all(plain_value(ours[name]) in inputs for name in shared if name not in same)
    return carries_input and others_agree and len(same) > 2


def _find_long_polls(timeline: Timeline) -> None:
    """A read that the server kept waiting, until a later write or for long, and that the page then sent again.

    How long is long depends on how quickly the site answered its other requests.
    """
    reads = [
        each
        for each in timeline.entries
        if each.role == "read" and each.message is None and not each.exchange.messages and not each.exchange.witness
    ]
    usual = cache(lambda endpoint: _usual_seconds(timeline, endpoint))

    def was_held(entry: Entry, seconds: float) -> bool:
        took = entry.exchange.answered - entry.at
        return took > seconds and took > seconds + usual(entry.call.endpoint)

    series: dict[tuple[int, str], list[Entry]] = defaultdict(list)
    for entry in reads:
        series[entry.page, entry.call.endpoint].append(entry)
    polled: set[str] = set()
    for (_, endpoint), sent in series.items():
        # A page that polls always has one request open. An import may have left that one out.
        never_ends = sent[-1].exchange.response is None or timeline.visit.kind == "import"
        for before, entry in pairwise(sent):
            if before.exchange.answered <= entry.at and is_sent_again_at_once(before.exchange.answered, entry.at):
                is_same_question = never_ends or before.key == entry.key
                was_released = any(_write_across(timeline, each) and was_held(each, 0) for each in (before, entry))
                is_left_open = entry.exchange.response is None and entry.exchange.fault == "open"
                if is_left_open or (is_same_question and (was_released or was_held(before, LONG_POLL_SECONDS))):
                    polled.add(endpoint)
    log.debug("Visit %s polls %d endpoints", timeline.visit.id, len(polled))
    for entry in reads:
        entry.long_poll = entry.call.endpoint in polled and not roles.is_navigation(entry.exchange.request)
        if write := _write_across(timeline, entry):
            # What the user asked for, and came well after the write, was only slow.
            is_slow = entry.deliberate and entry.exchange.answered > write.exchange.answered + LONG_POLL_SECONDS
            if entry.long_poll or (was_held(entry, 0) and not is_slow):
                entry.awaits = write.event


def _write_across(timeline: Timeline, read: Entry) -> Entry | None:
    """The last write that was sent while a read was waiting for its answer, unless the two were sent together."""
    count = timeline.writes_before(read.exchange.answered)
    if count <= read.writes or not read.exchange.response:
        return None
    write = timeline.writes[count - 1]
    return write if write.step != read.step or write.at - read.at > HELD_SECONDS else None


def _usual_seconds(timeline: Timeline, but_endpoint: str) -> float:
    """The longest that an ordinary answer takes in this visit: twice the upper quartile of the other endpoints'."""
    others = (each for each in timeline.entries if each.call.endpoint != but_endpoint and each.message is None)
    times = sorted(each.exchange.answered - each.at for each in others if each.exchange.response)
    return 2 * times[3 * len(times) // 4] if times else 0


def parsed_by_visit(recording: Recording) -> dict[str, list[tuple[Exchange, Call]]]:
    """Each visit's exchanges, with their calls."""
    calls: dict[str, list[tuple[Exchange, Call]]] = {visit.id: [] for visit in recording.visits}
    for exchange in recording.exchanges:
        try:
            calls[exchange.visit].append((exchange, parse(exchange.request)))
        except ValueError:  # an imported URL that no client could ask for
            log.debug("Skipped an exchange of visit %s, because its URL cannot be parsed", exchange.visit)
    return calls
