"""Which requests may go to a live site without the user's consent.

Three things make a request safe: its protocol (a safe method, a GraphQL query), the user's `read` rule, and the
evidence of witnesses. A word in a request can make it need consent, and never the reverse.
"""

import logging
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import orjson

from replay_server import facts
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.requests import roles, vocabulary
from replay_server.requests.fields import Call, leaf, plain_value
from replay_server.requests.keys import MARK
from replay_server.requests.rules import offer
from replay_server.requests.typed_values import ENTERING, values_entered
from replay_server.requests.vocabulary import FORGERY_NAMES
from storage.records.demonstration import Step
from storage.records.http import SAFE_METHODS, Request
from storage.records.passwords import is_password_input

log = logging.getLogger(__name__)

READING_METHODS = SAFE_METHODS | {"QUERY", "PROPFIND", "REPORT", "SEARCH"}
# PUT, PATCH and DELETE mean a change by definition, and so do these answers.
AMBIGUOUS_METHODS = ("POST", "SEND")
CHANGE_STATUSES = (201, 202, 204, 205)
# People compose these in order to hand them over, not to look something up.
HANDED_OVER = ("email", "file")
BUTTON_TYPES = ("hidden", "submit", "button", "image", "reset")
QUOTED_LENGTH = 3  # shorter texts turn up in others by chance
OFFERED_RULES = 5


def is_safe_by_protocol(call: Call) -> bool:
    """Whether a call is a GraphQL query, or has a reading method and no mutation."""
    stated = roles.graphql_role(call)
    return stated == "read" or (call.method in READING_METHODS and stated is None)


def may_be_cleared(entry: Entry, index: Index) -> bool:
    """Whether witnesses are worth asking: it is in doubt, and nothing in the request itself says that it acts."""
    call, response = entry.call, entry.exchange.response
    if call.method not in AMBIGUOUS_METHODS or entry.role == "beacon" or roles.graphql_role(call):
        return False
    if response is None or response.status >= 400 or response.status in CHANGE_STATUSES:
        return False
    if roles.words(call) & vocabulary.WRITING or roles.sweeps(call):
        return False
    steps = _steps_on_page(entry, index)
    if entry.deliberate and steps and _sounds_like_a_change(steps[-1]):
        return False
    carried = [step for step in steps if step.kind in (*ENTERING, "upload") and _carries(entry, step)]
    inputs = [step.element.attributes for step in carried if step.element]
    if any(is_password_input(each) or each.get("type") in HANDED_OVER for each in inputs):
        return False
    # A request that is only acknowledged asked nothing, so what the user gave it was stored.
    return not ((entry.deliberate or carried) and _was_only_acknowledged(entry, index))


def _steps_on_page(entry: Entry, index: Index) -> list[Step]:
    """The steps that were taken on the page that sent the request, up to the one that it followed."""
    steps = index.recording.steps.get(entry.exchange.visit, ())
    if entry.step is None or entry.step >= len(steps):
        return []
    return [step for step in steps[: entry.step + 1] if step.url == steps[entry.step].url]


def _sounds_like_a_change(step: Step) -> bool:
    """Whether the step clicked a button with a word such as "Save" on it."""
    if step.kind != "click" or not step.element:
        return False
    said = set(re.findall(r"[a-z]+", f"{step.element.name} {step.element.text}".lower()))
    return step.element.role == "button" and bool(said & (vocabulary.WRITING - vocabulary.DEFAULT_BUTTON_LABELS))


def _carries(entry: Entry, step: Step) -> bool:
    """Whether the request has the text that the step typed, or the name of a file that it chose."""
    texts = [upload.name for upload in step.uploads] or [step.typed.strip()]
    return any(text and text in value for text in texts for value in entry.call.fields.values())


def _was_only_acknowledged(entry: Entry, index: Index) -> bool:
    exchange, body = entry.exchange, index.body(entry.exchange)
    if entry.message is not None or roles.is_redirect(exchange):
        return False
    found_nothing = not body.strip() and not entry.deliberate
    return roles.only_acknowledges(exchange, body) and not found_nothing


@dataclass(frozen=True)
class _Cleared:
    """A request that witnesses cleared. It stands for others that differ from it only in `free` fields."""

    action: tuple[str, ...]
    fields: dict[str, str]
    free: frozenset[str]
    controls: frozenset[str]

    def covers(self, fields: dict[str, str], also_free: frozenset[str]) -> bool:
        differing = {name for name in fields.keys() | self.fields.keys() if fields.get(name) != self.fields.get(name)}
        return all(_control_of(name) in self.controls for name in differing - self.free - also_free)


class Consent:
    """Decides for one site. `free` names more fields that a caller knows to carry only its own input."""

    def __init__(self, index: Index, free: Iterable[str] = ()) -> None:
        self._index = index
        self._free = frozenset(free)

    def is_needed_for(self, call: Call, request: Request) -> bool:
        """Whether sending this request to the live site needs the user's consent."""
        ruled = self._index.builder.ruled_role(call)
        if ruled in ("read", "write"):
            return ruled == "write"
        if is_safe_by_protocol(call):
            return call.method == "GET" and self._index.role_of(call, request) == "write"
        fields = self._index.reducer.reduce(call).fields
        return not any(each.covers(fields, self._free) for each in self._cleared.get(_kind_of(call), ()))

    def writes_in(self, timeline: Timeline) -> list[Entry]:
        """The requests of a visit that cannot be repeated without consent, and cannot be left out either."""
        needing = (each for each in timeline.entries if self.is_needed_for(each.call, each.exchange.request))
        return [each for each in needing if not self._is_chatter(each)]

    def _is_chatter(self, entry: Entry) -> bool:
        """What a page reports by itself. An unattended visit withholds it and goes on."""
        if entry.role == "beacon":
            return True
        if entry.role == "write":
            return False
        if entry.message is not None:  # it cannot be withheld, so it passes only if it holds nothing of the user's
            typed = (step for step in _steps_on_page(entry, self._index) if step.kind in ENTERING)
            return not entry.deliberate and not any(_carries(entry, step) for step in typed)
        unanswered = entry.exchange.response is None
        return not entry.deliberate and (unanswered or _was_only_acknowledged(entry, self._index))

    @cached_property
    def _cleared(self) -> dict[tuple[object, ...], list[_Cleared]]:
        """The requests that witnesses saw change nothing, filed by `_kind_of`."""
        cleared: dict[tuple[object, ...], list[_Cleared]] = defaultdict(list)
        seen_changing: set[tuple[object, ...]] = set()
        for timeline in self._index.timelines.values():
            effects = {(effect.at, effect.endpoint): effect for effect in timeline.visit.effects}
            if not effects:
                continue
            for entry in timeline.entries:
                effect = effects.get((entry.at, entry.call.endpoint))
                if effect is None:
                    continue
                if effect.changed or self._was_stored(entry, timeline):
                    log.debug("Request %s needs consent, because the site changed after it", entry.key)
                    seen_changing.add(roles.action_of(entry.call))
                elif effect.unchanged:
                    log.debug("No witness changed after request %s", entry.key)
                    cleared[_kind_of(entry.call)].append(self._generalise(entry))
        # One sighting of a change outweighs any number of sightings of none.
        return {kind: [each for each in found if each.action not in seen_changing] for kind, found in cleared.items()}

    def _was_stored(self, entry: Entry, timeline: Timeline) -> bool:
        """Whether a later read showed what the request carried, though nothing in that read asked for it.

        After a search, `/results?q=tea` shows "tea" because its address says so. `/wish-list` does because it was kept.
        """
        index = self._index
        typed = [step for step in _steps_on_page(entry, index) if step.kind in ENTERING and _carries(entry, step)]
        reads = [each for each in timeline.entries if each.call.method == "GET" and each.role == "read"]
        sent = {plain_value(value).casefold() for name, value in entry.call.fields.items() if _is_in_body(name)}
        for text in (step.typed.strip() for step in typed if len(step.typed.strip()) >= QUOTED_LENGTH):
            showing = [each for each in reads if _shows(each, text, index)]
            if any(each.at < entry.at for each in showing):
                continue  # the site knew it already
            # Once a read has asked for it, such as a page of results, the pages that it links to may show it too.
            if showing and not _asks_for(showing[0], text, sent):
                return True
        return False

    def _generalise(self, entry: Entry) -> _Cleared:
        """Which other requests a cleared one stands for.

        A button or a hidden field may choose another action, so only what people fill in is free to differ.
        """
        steps = _steps_on_page(entry, self._index)
        given = values_entered(steps) | {value for step in steps for _, value in step.edited}
        selectors = roles.selectors(entry.call)

        def is_free(name: str, value: str) -> bool:
            value = plain_value(value)
            if name in selectors or name.startswith("path."):
                return name not in selectors and value in given
            if not value or value.startswith(MARK) or FORGERY_NAMES.search(leaf(name)) or re.search(r"\d", value):
                return True
            return any(text.startswith(value) or (len(text) >= QUOTED_LENGTH and text in value) for text in given)

        fields = entry.reduced.fields
        free = frozenset(name for name, value in fields.items() if is_free(name, value))
        controls = _controls(steps, self._index) - vocabulary.SELECTORS
        return _Cleared(roles.action_of(entry.call), fields, free, controls)


def _kind_of(call: Call) -> tuple[object, ...]:
    return call.method, call.origin, len(call.path), call.operation


def _is_in_body(name: str) -> bool:
    return not name.startswith(("path.", "header."))


def _shows(entry: Entry, text: str, index: Index) -> bool:
    response = entry.exchange.response
    if response is None:
        return False
    return facts.read(response.status, response.headers, index.body(entry.exchange), entry.at).shows(text)


def _asks_for(read: Entry, text: str, sent: set[str]) -> bool:
    """Whether the read's query repeats the text, or something else that the request sent."""
    asked = [value.casefold() for name, value in read.call.fields.items() if name.startswith("query") and value]
    return any(text.casefold() in value or value in sent for value in asked)


def _control_of(field: str) -> str:
    return leaf(field).replace("\\", "") if field.startswith(("form.", "json.")) else ""


def _controls(steps: Sequence[Step], index: Index) -> frozenset[str]:
    """The names of the controls that a person could fill in on the page."""
    if not steps or not steps[-1].dom:
        return frozenset()
    nodes = orjson.loads(index.blob(steps[-1].dom))
    controls = (node.get("attributes", {}) for node in nodes if node["tag"] in ("input", "select", "textarea"))
    return frozenset(each["name"] for each in controls if each.get("name") and each.get("type") not in BUTTON_TYPES)


def ways_to_consent(calls: Sequence[Call], site: str) -> str:
    """What to tell a user whose requests were held back."""
    advice = "Pass --allow-writes to consent."
    rules = dict.fromkeys(offer("read", call) for call in calls if call.method in AMBIGUOUS_METHODS)
    if rules:
        commands = "; ".join(shlex.join(["wobrec", "site", "rule", site, rule]) for rule in list(rules)[:OFFERED_RULES])
        advice += f" If one of them only reads, say so with: {commands}"
    return advice
