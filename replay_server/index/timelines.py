"""Placing a visit's exchanges among the steps and writes around them."""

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

UNATTENDED_STEPS = ("load", "reload", "back", "forward", "new_tab", "text_input", "type", "scroll")
IDLE_SECONDS = 3.0
HELD_SECONDS = 0.25
LONG_POLL_SECONDS = 1.0


class TimelineBuilder:
    """Makes timelines."""

    def __init__(self, recording: Recording, reducer: Reducer, rules: Rules, body: Callable[[Exchange], bytes]) -> None:
        self._recording = recording
        self._reducer = reducer
        self._rules = rules
        self._body = body
        self._promoted = set(recording.learned.writes)

    def ruled_role(self, call: Call) -> Role | None:
        stated: dict[str, Role] = {"read": "read", "write": "write", "beacon": "beacon"}
        ruled = next((stated[rule.verb] for rule in reversed(self._rules.about(call)) if rule.verb in stated), None)
        promoted = self._promoted and any(covers(endpoint, call.endpoint) for endpoint in self._promoted)
        return ruled or ("write" if promoted else None)

    def write_of(self, call: Call, reduced: Reduced) -> Write:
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
        if not any(message.from_client for message in socket.exchange.messages):
            return []
        entries = []
        for place, (message, data) in enumerate(socket.exchange.pieces(self._body(socket.exchange))):
            if message.from_client:
                call, step = parse_message(socket.call, data), bisect_left(steps, message.at, key=lambda each: each.at)
                entries.append(
                    Entry(
                        socket.exchange, call, self._reducer.reduce(call), message.at, step - 1 if step else None, place
                    )
                )
        return entries

    def _assign_roles(self, timeline: Timeline, inputs: set[str]) -> None:
        on_load: dict[str, list[Entry]] = defaultdict(list)
        led = None
        for entry in timeline.entries:
            call, guessed = entry.call, self._role(entry)
            if entry.on_load and guessed in ("read", "write") and call.method not in SAFE_METHODS:
                # Every episode sends what a page saves while it loads, so that tells no two of them apart.
                guessed = guessed if call.method == "POST" else "read"
                on_load[call.endpoint].append(entry)
            elif guessed == "write" and any(
                _same_question(entry, each, inputs) for each in on_load[call.endpoint][:20]
            ):
                guessed = "read"
            entry.role = self.ruled_role(call) or guessed
            entry.stateless = entry.role != "write" and self._is_stateless(entry)
            entry.follows = timeline.leads[-1] if timeline.leads else None
            if entry.deliberate and entry.role in ("read", "write"):
                if entry.role == "read" and entry.message is None and entry.step not in (None, led):
                    timeline.leads.append(entry)
                led = entry.step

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
    page, loaded_in, busy_until = 0, None, 0.0
    repeats = Counter((entry.step, entry.key) for entry in timeline.entries)
    for entry in timeline.entries:
        exchange = entry.exchange
        navigation = entry.message is None and roles.is_navigation(exchange.request)
        if entry.step is not None and entry.step < len(steps) and not navigation and not exchange.scripted:
            step = steps[entry.step]
            # What comes again and again, or long after the step has played out, is sent by a timer.
            timed = repeats[entry.step, entry.key] > 2 or entry.at > max(step.at, busy_until) + IDLE_SECONDS
            entry.on_load = loaded_in == entry.step
            entry.deliberate = not (timed or entry.on_load or step.kind in UNATTENDED_STEPS)
        if navigation and header(exchange.request.headers, "sec-fetch-dest") in ("", "document"):
            page, loaded_in = page + 1, entry.step
        entry.page = page
        busy_until = max(busy_until, exchange.answered) if entry.deliberate else busy_until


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
        exchange, count = entry.exchange, timeline.writes_before(entry.exchange.answered)
        if count > entry.writes and exchange.response:
            write = timeline.writes[count - 1]
            if write.step != entry.step or write.at - entry.at > HELD_SECONDS:
                entry.awaits = write.event
        endpoint = entry.call.endpoint
        before, previous[endpoint] = previous.get(endpoint), entry
        if before and before.page == entry.page and 0 <= entry.at - before.exchange.answered < 0.5:
            waited = before.awaits or before.exchange.answered - before.at > LONG_POLL_SECONDS
            if waited or (exchange.response is None and exchange.fault == "open"):
                polled.add(endpoint)
    for entry in reads if polled else ():
        entry.long_poll = entry.call.endpoint in polled and not roles.is_navigation(entry.exchange.request)


def parsed_by_visit(recording: Recording) -> dict[str, list[tuple[Exchange, Call]]]:
    calls: dict[str, list[tuple[Exchange, Call]]] = {visit.id: [] for visit in recording.visits}
    for exchange in recording.exchanges:
        try:
            calls[exchange.visit].append((exchange, parse(exchange.request)))
        except ValueError:  # an imported URL that no client could ask for
            continue
    return calls
