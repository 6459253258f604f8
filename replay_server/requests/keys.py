"""Reducing a call to what must match: without its noise and ignored fields, and with tokens by their place."""

import hashlib
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from replay_server.requests.fields import Call, Fields
from replay_server.requests.rules import Rules
from replay_server.requests.timestamps import moment_in
from storage.records.recording import Noise

# No parsed field starts like this, so a page cannot pose as a reduced value.
MARK = "\ufffd\ufffd"


class NoisyValue(NamedTuple):
    """A field's value that was left out of a key, and the learned noise that it matched."""

    value: str
    noise: Noise


@dataclass(frozen=True, slots=True)
class Reduced:
    """What must match of a call. `key` is the digest of that, and `noise` has the values left out, by field."""

    key: str
    fields: Fields
    noise: dict[str, NoisyValue]


def digest(*parts: object) -> str:
    """A short hash of plain values, which is the same in every process."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


class Variation(Protocol):
    """What is known of the values that may vary on one site."""

    def noise_at(self, endpoint: str) -> Sequence[Noise]: ...

    def token_place(self, field: str, value: str) -> str | None:
        """Where the server issued the value, if it is a token."""


class Reducer:
    """Reduces calls by one site's noise, tokens and rules. `periods` holds the times of its visits."""

    def __init__(self, variation: Variation, rules: Rules, periods: Container[float | None]):
        self._variation = variation
        self._rules = rules
        self._periods = periods

    def noise_about(self, call: Call) -> Sequence[Noise]:
        """The learned noise of a call's endpoint. A preflight has that of the request that it announces."""
        endpoint = call.endpoint
        if asked := call.fields.get("header.access-control-request-method"):
            endpoint = endpoint.replace("OPTIONS", asked, 1)
        return self._variation.noise_at(endpoint)

    def reduce(self, call: Call, present: Container[float | None] = ()) -> Reduced:
        """`present` holds the times that the calling page's clock may show."""
        fields = dict(call.fields)
        noise: dict[str, NoisyValue] = {}
        rules = self._rules.about(call)
        kept = {name for rule in rules if rule.verb == "keep" for name in fields if rule.names(name)}
        for each in self.noise_about(call):
            value = call.fields.get(each.field)
            if value is not None and each.field not in kept and each.field not in noise:
                found = re.fullmatch(each.pattern, value)
                # A time far from the clock's was chosen by somebody: "since last week".
                if found and (each.source != "clock" or all(self._is_now(part, present) for part in found.groups())):
                    fields[each.field] = MARK + _fixed_part(found)
                    noise[each.field] = NoisyValue(value, each)
        for name, value in call.fields.items():
            if name not in kept and (place := self._variation.token_place(name, value)):
                fields[name] = MARK + place
        for rule in rules:
            if rule.verb == "ignore":
                fields = {name: value for name, value in fields.items() if name in kept or not rule.names(name)}
        return Reduced(digest(call.method, call.origin, sorted(fields.items())), fields, noise)

    def _is_now(self, text: str, present: Container[float | None]) -> bool:
        moment = moment_in(text)
        return moment in self._periods or moment in present


def _fixed_part(found: re.Match[str]) -> str:
    """The matched text with a star for each group: `jQuery*_*` for a callback's name."""
    pieces = []
    position = 0
    for group in range(1, len(found.groups()) + 1):
        pieces.append(found.string[position : found.start(group)])
        position = found.end(group)
    return "*".join([*pieces, found.string[position:]])
