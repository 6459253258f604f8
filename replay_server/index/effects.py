"""Finding the learned effect that a request falls under."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from replay_server.requests import roles
from replay_server.requests.fields import Call, endpoint_of
from replay_server.requests.keys import Reduced
from replay_server.requests.rules import covers
from storage.records.recording import Effect

# Where several fit, the first of these holds. "write" comes last because it is also what lack of evidence gives.
PRECEDENCE = ("autosave", "background", "inert", "quiet", "read", "write")


class Action(NamedTuple):
    """What a request asks for, whatever its values: its endpoint, and the fields that select among its uses."""

    endpoint: str
    selectors: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        return " ".join([self.endpoint, *(f"{name}={value}" for name, value in self.selectors)])


def action_of(call: Call, reduced: Reduced) -> Action:
    """Its endpoint has a star for each part of the path that is noise or a token."""
    path = tuple(part if reduced.fields.get(f"path.{n}") == part else "*" for n, part in enumerate(call.path, 1))
    endpoint = endpoint_of(call.method, call.origin, path, call.operation)
    return Action(endpoint, tuple(sorted(roles.selectors(call).items())))


def without_places(field: str) -> str:
    """The same for every item of a list: `json.tags[]` for `json.tags[2]`."""
    return re.sub(r"#(\d+|count)$", "", re.sub(r"\[\d+\]", "[]", field))


def stands_for(effect: Effect, call: Call, reduced: Reduced) -> bool:
    """Whether the request has the effect's fixed values. A read stands only for requests with no other fields."""
    fields = reduced.fields
    if effect.kind not in ("read", "quiet"):
        return covers(effect.endpoint, call.endpoint) and all(fields.get(name) == value for name, value in effect.fixed)
    # Its path is among the fields, so only the method and the origin are left to compare.
    if not effect.endpoint.startswith(f"{call.method} {call.origin}/"):
        return False
    fixed = dict(effect.fixed)
    others = {without_places(name) for name in fields.keys() - fixed.keys()}
    return all(fields.get(name) == value for name, value in fixed.items()) and others.issubset(effect.free)


class Effects:
    """A site's learned effects, filed by method and origin."""

    def __init__(self, effects: Iterable[Effect]) -> None:
        self._by_origin: dict[str, list[Effect]] = defaultdict(list)
        self.affecting: dict[str, list[Effect]] = defaultdict(list)
        for effect in sorted(effects, key=lambda each: PRECEDENCE.index(each.kind)):
            self._by_origin["/".join(effect.endpoint.split("/")[:3])].append(effect)
            for endpoint in effect.affects:
                self.affecting[endpoint].append(effect)

    def of(self, call: Call, reduced: Reduced) -> Effect | None:
        return next((each for each in self._at(call) if stands_for(each, call, reduced)), None)

    def at_endpoint(self, call: Call) -> list[Effect]:
        """The effects of all requests that ask the same endpoint for the same action."""
        selectors = roles.selectors(call).items()
        return [
            each for each in self._at(call) if covers(each.endpoint, call.endpoint) and selectors <= set(each.fixed)
        ]

    def takes_only_reports(self, call: Call) -> bool:
        """Whether the call goes to a host that was sent unsafe requests, all of which were inert."""
        effects = self._at(call)
        return bool(effects) and all(each.kind == "inert" for each in effects)

    def _at(self, call: Call) -> list[Effect]:
        return self._by_origin.get(f"{call.method} {call.origin}", [])
