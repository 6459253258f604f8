"""Deciding what a request does, and keeping the reason.

The user's rule comes first, then the protocol, then what witnesses showed. Only for an endpoint that was never
witnessed, as in an import, is the role guessed from the request and its answer.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from replay_server.index.effects import Effects
from replay_server.index.endpoint_patterns import EndpointPatterns
from replay_server.index.entries import Entry
from replay_server.index.findings import Findings
from replay_server.requests import roles, vocabulary
from replay_server.requests.cookies import changes_cookies
from replay_server.requests.fields import Call
from replay_server.requests.keys import Reduced, digest
from replay_server.requests.roles import Role
from replay_server.requests.rules import Rule, Rules
from storage.records.http import SAFE_METHODS, Exchange
from storage.records.recording import Effect, EffectKind, Learned

RULED_ROLES: dict[str, Role] = {"read": "read", "write": "write", "beacon": "beacon"}
EFFECT_ROLES: dict[EffectKind, Role] = {
    "read": "read",
    "inert": "beacon",
    "quiet": "write",
    "background": "write",
    "autosave": "write",
    "write": "write",
}


class Decision(NamedTuple):
    """`why` finishes the sentence "It is a read, because ...". `effect` is what it rests on, if anything.

    One that `is_sure` rests on a rule or on evidence, and not on caution or a guess.
    """

    role: Role
    why: str
    effect: Effect | None = None
    is_sure: bool = False


class Decider:
    """Decides for one site. `recorded` gives all its exchanges, each with its call."""

    def __init__(
        self,
        learned: Learned,
        rules: Rules,
        body: Callable[[Exchange], bytes],
        findings: Findings,
        recorded: Callable[[], Iterable[tuple[Exchange, Call]]],
    ) -> None:
        self.effects = Effects(learned.effects, findings)
        self._rules = rules
        self._body = body
        self._recorded = recorded
        self._hidden_writes = EndpointPatterns(
            findings, "hidden writes", str, lambda: zip(learned.writes, learned.writes, strict=True)
        )
        self._records = findings.value("records of writes", dict[str, list[str]], self._find_records)
        self._acting_gets = findings.value("acting GETs", set[str], self._find_acting_gets)

    def rule_for(self, call: Call) -> Rule | None:
        """The user's last rule that gives the call a role."""
        return next((rule for rule in reversed(self._rules.about(call)) if rule.verb in RULED_ROLES), None)

    def has_sibling(self, call: Call) -> bool:
        """Whether the recording does the same to another record."""
        return any(set(self._records().get(form, ())) - {record} for form, record in _records_in(call))

    def known(self, call: Call, reduced: Reduced) -> Decision | None:
        """What a rule or the evidence says about any request, recorded or not."""
        if rule := self.rule_for(call):
            return Decision(RULED_ROLES[rule.verb], f'your rule says "{rule}"', is_sure=True)
        effect = None if roles.is_safe_by_protocol(call) else self.effects.of(call, reduced)
        if effect and effect.kind in ("inert", "background", "autosave"):
            return Decision(EFFECT_ROLES[effect.kind], effect.evidence, effect, is_sure=True)
        if self._is_hidden_write(call) and (call.method != "GET" or digest(roles.form_of(call)) in self._acting_gets()):
            return Decision("write", "another read was seen to change after it", is_sure=True)
        if effect is None:
            return None
        return Decision(EFFECT_ROLES[effect.kind], effect.evidence, effect, is_sure=effect.kind == "read")

    def recorded(self, entry: Entry) -> Decision:
        call = entry.call
        known = self.known(call, entry.reduced)
        if known and known.is_sure:
            return known
        if entry.message is not None:
            return Decision("read", "a WebSocket's messages are replayed in their order")
        if call.method == "OPTIONS":
            return Decision("read", "its method is safe")
        if entry.exchange.witness and not known and not roles.is_safe_by_protocol(call):
            return Decision("read", "an exploration got data for it, and the pages that it watched were unchanged")
        if roles.is_safe_by_protocol(call) or not (known or self.effects.knows_endpoint(call)):
            return self._guessed(entry)
        if call.method == "POST" and not entry.deliberate and not self._may_store(entry):
            return Decision("read", "the page sent it by itself, and was answered with data")
        return known or Decision("write", "it differs from the requests to its endpoint that were seen to be reads")

    def _may_store(self, entry: Entry) -> bool:
        exchange = entry.exchange
        return changes_cookies(exchange) or roles.graphql_role(entry.call) == "write" or roles.is_redirect(exchange)

    def _guessed(self, entry: Entry) -> Decision:
        call, exchange = entry.call, entry.exchange
        said = roles.words(call)
        if roles.is_asset(call, exchange) and not said & vocabulary.TRACKING:
            return Decision("asset", "it is a file that no write changes")
        telling = call.method != "GET" or said & (vocabulary.WRITING | vocabulary.TRACKING)
        # Most bodies cannot affect the role, so they are not read from storage. "?" stands for some content.
        body = self._body(exchange) if telling or vocabulary.TRACKER_HOSTS.search(call.origin) else b"?"
        role = roles.recorded_role(call, exchange, body, entry.deliberate)
        if role == "read" and roles.is_asset(call, exchange):
            return Decision("asset", "it is a file that no write changes")
        if role == "read" and roles.is_safe_by_protocol(call):
            return Decision("read", "its method is safe, or it is a GraphQL query")
        return Decision(role, "its method, its words and its answer suggest so, and no witness has been asked")

    def _is_hidden_write(self, call: Call) -> bool:
        return bool(self._hidden_writes.fitting(call.endpoint))

    def _find_acting_gets(self) -> set[str]:
        """One address may serve every page of a site, so only GETs of the form that acted count as hidden writes."""
        return {
            digest(roles.form_of(call))
            for exchange, call in self._recorded()
            if call.method == "GET" and self._is_hidden_write(call) and roles.may_act(exchange, self._body(exchange))
        }

    def _find_records(self) -> dict[str, list[str]]:
        """For each form of unsafe call, two of the records that it was sent for. One of two differs from any call's."""
        unsafe = {call.endpoint: call for _, call in self._recorded() if call.method not in SAFE_METHODS}
        records: dict[str, list[str]] = defaultdict(list)
        for call in unsafe.values():
            for form, record in _records_in(call):
                if len(records[form]) < 2 and record not in records[form]:
                    records[form].append(record)
        return records


def _records_in(call: Call) -> Iterator[tuple[str, str]]:
    """Each segment of the path that may name a record, after a digest of the rest of the call's form."""
    for place in roles.record_places(call):
        others = (call.path[:place], call.path[place + 1 :])
        yield digest(call.method, call.origin, others, sorted(call.fields)), call.path[place]
