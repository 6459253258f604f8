"""Placing a visit's exchanges among the steps and writes around them."""

import logging
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from replay_server.index.entries import Entry, Timeline
from replay_server.index.write_history import History, Write, root_of
from replay_server.requests import roles, vocabulary
from replay_server.requests.fields import Call, parse, parse_message, plain_value
from replay_server.requests.keys import Reduced, Reducer, digest
from replay_server.requests.roles import Role
from replay_server.requests.rules import Rules, covers
from replay_server.requests.typed_values import values_entered
from storage.records.demonstration import Step
from storage.records.http import SAFE_METHODS, Exchange, header
from storage.records.recording import Recording, Visit

log = logging.getLogger(__name__)

UNATTENDED_STEPS = ("load", "reload", "back", "forward", "new_tab", "text_input", "type", "scroll")
IDLE_SECONDS = 3.0  # a request that comes this long after a step has played out was not caused by it
TIMER_REPEATS = 3  # nor was one that comes this often within the step
HELD_SECONDS = 0.25  # a read that was open this long before a write was waiting for it
LONG_POLL_SECONDS = 1.0  # a read that took this long, and was sent again within REPOLL_SECONDS, is a long poll
REPOLL_SECONDS = 0.5
ON_LOAD_LIMIT = 20  # requests sent while loading with which a later one is compared


class TimelineBuilder:
    """Gives each call of a visit its cause, its role and its state, by one site's rules and learning."""

    def __init__(self, recording: Recording, reducer: Reducer, rules: Rules, body: Callable[[Exchange], bytes]) -> None:
        self._recording = recording
        self._reducer = reducer
        self._rules = rules
        self._body = body
        self._learned_writes = set(recording.learned.writes)

    def ruled_role(self, call: Call) -> Role | None:
        """The role that the user's last rule gives a call, or "write" if it was learned to be one."""
        stated: dict[str, Role] = {"read": "read", "write": "write", "beacon": "beacon"}
        for rule in reversed(self._rules.about(call)):
            if rule.verb in stated:
                return stated[rule.verb]
        is_learned = any(covers(endpoint, call.endpoint) for endpoint in self._learned_writes)
        return "write" if is_learned else None

    def write_of(self, call: Call, reduced: Reduced) -> Write:
        """A call as a write. Those to one path and operation share a lane, unless ruled `unordered`."""
        if any(rule.verb == "unordered" for rule in self._rules.about(call)):
            return Write(reduced.key, reduced.key, sweeps=False)
        place = [value for name, value in reduced.fields.items() if name.startswith("path.")]
        return Write(reduced.key, digest(call.origin, place, call.operation), roles.sweeps(call))

    def timeline(self, visit: Visit, exchanges: Sequence[tuple[Exchange, Call]]) -> Timeline:
        steps = self._recording.steps.get(visit.id, ())
        entries = [Entry(each, call, self._reducer.reduce(call), each.started, each.step) for each, call in exchanges]
        entries += [message for entry in entries for message in self._messages(entry, steps)]
        timeline = Timeline(visit, root_of(visit.conditions), sorted(entries, key=lambda entry: entry.at))
        _assign_causes(timeline, steps)
        self._assign_roles(timeline, values_entered(steps))
        self._assign_states(timeline)
        _find_long_polls(timeline)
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
        last_led_step = None
        for entry in timeline.entries:
            call = entry.call
            guessed = self._role(entry)
            if entry.on_load and guessed in ("read", "write") and call.method not in SAFE_METHODS:
                # Every episode sends what a page saves while it loads, so that tells no two of them apart.
                guessed = guessed if call.method == "POST" else "read"
                on_load[call.endpoint].append(entry)
            elif guessed == "write" and any(
                _same_question(entry, each, inputs) for each in on_load[call.endpoint][:ON_LOAD_LIMIT]
            ):
                guessed = "read"
            entry.role = self.ruled_role(call) or guessed
            entry.stateless = entry.role != "write" and self._is_stateless(entry)
            entry.follows = timeline.leads[-1] if timeline.leads else None
            if entry.deliberate and entry.role in ("read", "write"):
                if entry.role == "read" and entry.message is None and entry.step not in (None, last_led_step):
                    timeline.leads.append(entry)
                last_led_step = entry.step

    def _is_stateless(self, entry: Entry) -> bool:
        if entry.role in ("asset", "beacon") or entry.call.method == "OPTIONS":
            return True
        return roles.is_plain_file(entry.exchange) or any(
            rule.verb == "static" for rule in self._rules.about(entry.call)
        )

    def _role(self, entry: Entry) -> Role:
        if entry.message is not None or entry.call.method == "OPTIONS":
            return "read"
        call, exchange = entry.call, entry.exchange
        if roles.is_asset(call, exchange) and not roles.words(call) & vocabulary.TRACKING:
            return "asset"
        telling = call.method != "GET" or roles.words(call) & (vocabulary.WRITING | vocabulary.TRACKING)
        # Most bodies cannot affect the role, so they are not read from storage. "?" stands for some content.
        body = self._body(exchange) if telling or vocabulary.TRACKER_HOSTS.search(call.origin) else b"?"
        role = roles.recorded_role(call, exchange, body, entry.deliberate)
        return "asset" if role == "read" and roles.is_asset(call, exchange) else role

    def _assign_states(self, timeline: Timeline) -> None:
        history = History(timeline.root)
        timeline.states.append(history.state)
        for entry in timeline.entries:
            entry.writes = len(timeline.writes)
            refused = entry.exchange.response is None and entry.exchange.fault == "no response"
            if entry.role == "write" and not refused:
                entry.event = history.add(self.write_of(entry.call, entry.reduced))
                timeline.writes.append(entry)
                timeline.states.append(history.state)
        timeline.made = history.writes


def _assign_causes(timeline: Timeline, steps: Sequence[Step]) -> None:
    """Which requests the user caused, and which the page sent by itself."""
    page = 0
    loaded_in = None  # the step during which the present page was loaded
    busy_until = 0.0
    repeats = Counter((entry.step, entry.key) for entry in timeline.entries)
    for entry in timeline.entries:
        exchange = entry.exchange
        navigation = entry.message is None and roles.is_navigation(exchange.request)
        if entry.step is not None and entry.step < len(steps) and not navigation and not exchange.scripted:
            step = steps[entry.step]
            # What comes again and again, or long after the step has played out, is sent by a timer.
            timed = (
                repeats[entry.step, entry.key] >= TIMER_REPEATS or entry.at > max(step.at, busy_until) + IDLE_SECONDS
            )
            entry.on_load = loaded_in == entry.step
            entry.deliberate = not (timed or entry.on_load or step.kind in UNATTENDED_STEPS)
        if navigation and header(exchange.request.headers, "sec-fetch-dest") in ("", "document"):
            page += 1
            loaded_in = entry.step
        entry.page = page
        if entry.deliberate:
            busy_until = max(busy_until, exchange.answered)


def _same_question(entry: Entry, on_load: Entry, inputs: set[str]) -> bool:
    """Whether the page asked this by itself while loading, only without the user's input. Then it is a view."""
    ours, theirs = entry.reduced.fields, on_load.reduced.fields
    shared = [name for name in ours.keys() & theirs.keys() if name.startswith(("json", "form"))]
    same = [name for name in shared if ours[name] == theirs[name]]
    carries_input = any(plain_value(value) in inputs for value in ours.values())
    others_agree = all(plain_value(ours[name]) in inputs for name in shared if name not in same)
    return carries_input and others_agree and len(same) > 2


def _find_long_polls(timeline: Timeline) -> None:
    """A read that the server kept waiting, until a later write or for long, and that the page then sent again."""
    previous: dict[str, Entry] = {}
    polled: set[str] = set()
    reads = [
        each for each in timeline.entries if each.role == "read" and each.message is None and not each.exchange.messages
    ]
    for entry in reads:
        exchange = entry.exchange
        count = timeline.writes_before(exchange.answered)
        if count > entry.writes and exchange.response:
            write = timeline.writes[count - 1]
            if write.step != entry.step or write.at - entry.at > HELD_SECONDS:
                entry.awaits = write.event
        endpoint = entry.call.endpoint
        before = previous.get(endpoint)
        previous[endpoint] = entry
        if before and before.page == entry.page and 0 <= entry.at - before.exchange.answered < REPOLL_SECONDS:
            waited = before.awaits or before.exchange.answered - before.at > LONG_POLL_SECONDS
            if waited or (exchange.response is None and exchange.fault == "open"):
                polled.add(endpoint)
    if not polled:
        return
    log.debug("Visit %s polls %d endpoints", timeline.visit.id, len(polled))
    for entry in reads:
        entry.long_poll = entry.call.endpoint in polled and not roles.is_navigation(entry.exchange.request)


def parsed_by_visit(recording: Recording) -> dict[str, list[tuple[Exchange, Call]]]:
    """Each visit's exchanges, with their calls."""
    calls: dict[str, list[tuple[Exchange, Call]]] = {visit.id: [] for visit in recording.visits}
    for exchange in recording.exchanges:
        try:
            calls[exchange.visit].append((exchange, parse(exchange.request)))
        except ValueError:  # an imported URL that no client could ask for
            log.debug("Skipped an exchange of visit %s, because its URL cannot be parsed", exchange.visit)
    return calls
