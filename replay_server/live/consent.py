"""Which requests may go to a live site without the user's consent.

Three things make a request safe: its protocol (a safe method, a GraphQL query), the user's `read` rule, and the
evidence of witnesses. A word in a request can make it need consent, and never the reverse.
"""

import shlex
from collections.abc import Sequence

from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.learning.sightings import AMBIGUOUS_METHODS, steps_carried, was_only_acknowledged
from replay_server.requests import roles
from replay_server.requests.fields import Call
from replay_server.requests.rules import offer
from storage.records.http import Request

OFFERED_RULES = 5
HARMLESS = ("read", "quiet")


class Consent:
    """Decides for one site, whose index must have its learned effects."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def is_needed_for(self, call: Call, request: Request) -> bool:
        """Whether sending this request to the live site needs the user's consent."""
        return self.why_needed(call, request) is not None

    def why_needed(self, call: Call, request: Request) -> str | None:
        """The reason, to follow "because". None if it needs no consent."""
        decider = self._index.decider
        known = decider.known(call, self._index.reducer.reduce(call))
        if known and (known.effect.kind in HARMLESS if known.effect else known.role == "read"):
            return None
        if roles.is_safe_by_protocol(call):
            decision = self._index.decide(call, request)
            return decision.why if call.method == "GET" and decision.role == "write" else None
        if known:
            return known.why
        if self.is_variant_of_a_read(call):
            return "it has another choice or button than the request that was seen to change nothing"
        return "no witness has shown that it changes nothing"

    def is_variant_of_a_read(self, call: Call) -> bool:
        """Whether all that is known of its endpoint is that other requests to it changed nothing."""
        decider = self._index.decider
        if roles.is_safe_by_protocol(call) or decider.known(call, self._index.reducer.reduce(call)):
            return False
        effects = decider.effects.at_endpoint(call)
        return bool(effects) and all(each.kind in HARMLESS for each in effects)

    def writes_in(self, timeline: Timeline) -> list[Entry]:
        """The requests of a visit that cannot be repeated without consent, and cannot be left out either."""
        needing = (each for each in timeline.entries if self.is_needed_for(each.call, each.exchange.request))
        return [each for each in needing if not self._is_chatter(each)]

    def _is_chatter(self, entry: Entry) -> bool:
        """What a page reports by itself. An unattended visit withholds it and goes on."""
        if entry.role == "beacon" or entry.in_background:
            return True
        if entry.role == "write":
            return False
        if entry.message is not None:  # it cannot be withheld, so it passes only if it holds nothing of the user's
            return not entry.deliberate and not steps_carried(entry, self._index)
        unanswered = entry.exchange.response is None
        return not entry.deliberate and (unanswered or was_only_acknowledged(entry, self._index))


def ways_to_consent(calls: Sequence[Call], site: str) -> str:
    """What to tell a user whose requests were held back."""
    advice = "Pass --allow-writes to consent."
    rules = dict.fromkeys(offer("read", call) for call in calls if call.method in AMBIGUOUS_METHODS)
    if rules:
        commands = "; ".join(shlex.join(["wobrec", "site", "rule", site, rule]) for rule in list(rules)[:OFFERED_RULES])
        advice += f" If one of them only reads, say so with: {commands}"
    return advice
