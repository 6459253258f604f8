"""Finding the learned effect that a request falls under."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from replay_server.index.endpoint_patterns import EndpointPatterns
from replay_server.index.findings import Findings
from replay_server.requests import roles
from replay_server.requests.fields import Call, endpoint_of
from replay_server.requests.keys import Reduced
from replay_server.requests.rules import covers
from storage.records.recording import Effect

# Where several fit, the first of these holds. "write" comes last because it is also what lack of evidence gives.
PRECEDENCE = ("autosave", "background", "inert", "quiet", "read", "write")
ANY_VALUES = ("", "")  # what a question with no fixed value is filed under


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


@dataclass(frozen=True, order=True)
class Ranked:
    """An effect with its place in the order of precedence."""

    rank: int
    effect: Effect


class Effects:
    """A site's learned effects, filed so that a look-up costs the same however many there are."""

    def __init__(self, effects: Sequence[Effect], findings: Findings) -> None:
        self._effects = effects
        self._reports_only = findings.value("origins of effects", dict[str, bool], self._find_reports_only)
        self._all = EndpointPatterns(findings, "effects", Effect, self._file_all)
        self._by_value = findings.catalogue("effects by value", Ranked, self._file_by_value)
        self._value_fields = findings.value("fields of effects", set[str], self._find_value_fields)
        self._by_endpoint = EndpointPatterns(findings, "effects by endpoint", Ranked, self._file_by_endpoint)

    def of(self, call: Call, reduced: Reduced) -> Effect | None:
        origin = f"{call.method} {call.origin}"
        if origin not in self._reports_only():
            return None
        candidates = [*self._by_endpoint.fitting(call.endpoint), *self._by_value[ANY_VALUES]]
        for name in reduced.fields.keys() & self._value_fields():
            candidates += self._by_value[name, reduced.fields[name]]
        for effect in (each.effect for each in sorted(candidates)):
            if _origin_of(effect) == origin and stands_for(effect, call, reduced):
                return effect
        return None

    @cached_property
    def affecting(self) -> dict[str, list[Effect]]:
        """The background effects that bear on each endpoint."""
        affecting = defaultdict(list)
        for effect in self._in_order:
            for endpoint in effect.affects:
                affecting[endpoint].append(effect)
        return affecting

    def at_endpoint(self, call: Call) -> list[Effect]:
        """The effects of all requests that ask the same endpoint for the same action."""
        return list(self._at_endpoint(call))

    def knows_endpoint(self, call: Call) -> bool:
        """Whether `at_endpoint` has any."""
        return any(self._at_endpoint(call))

    def takes_only_reports(self, call: Call) -> bool:
        """Whether the call goes to a host that was sent unsafe requests, all of which were inert."""
        return self._reports_only().get(f"{call.method} {call.origin}", False)

    def _at_endpoint(self, call: Call) -> Iterator[Effect]:
        origin, selectors = f"{call.method} {call.origin}", roles.selectors(call).items()
        fitting = self._all.fitting(call.endpoint)
        return (each for each in fitting if _origin_of(each) == origin and selectors <= set(each.fixed))

    @cached_property
    def _in_order(self) -> list[Effect]:
        return sorted(self._effects, key=lambda each: PRECEDENCE.index(each.kind))

    @cached_property
    def _telling_values(self) -> list[tuple[str, str] | None]:
        """For each effect its rarest fixed value, or None if fewer others share its endpoint than share that.

        A question is known by its fields alone, so its endpoint is of no use.
        """
        values = Counter(pair for effect in self._in_order for pair in effect.fixed)
        endpoints = Counter(effect.endpoint for effect in self._in_order)
        telling: list[tuple[str, str] | None] = []
        for effect in self._in_order:
            rarest = min(effect.fixed, key=values.__getitem__, default=ANY_VALUES)
            is_rarer = bool(effect.fixed) and values[rarest] < endpoints[effect.endpoint]
            telling.append(rarest if is_rarer or effect.kind in ("read", "quiet") else None)
        return telling

    def _file_all(self) -> Iterator[tuple[str, Effect]]:
        return ((effect.endpoint, effect) for effect in self._in_order)

    def _file_by_value(self) -> Iterator[tuple[tuple[str, str], Ranked]]:
        ranked = enumerate(self._telling_values)
        return ((value, Ranked(rank, self._in_order[rank])) for rank, value in ranked if value)

    def _file_by_endpoint(self) -> Iterator[tuple[str, Ranked]]:
        ranked = enumerate(self._in_order)
        return ((effect.endpoint, Ranked(rank, effect)) for rank, effect in ranked if not self._telling_values[rank])

    def _find_value_fields(self) -> set[str]:
        return {value[0] for value in self._telling_values if value}

    def _find_reports_only(self) -> dict[str, bool]:
        """For each origin that has effects, whether all of them are inert."""
        with_others = {_origin_of(effect) for effect in self._in_order if effect.kind != "inert"}
        return {_origin_of(effect): _origin_of(effect) not in with_others for effect in self._in_order}


def _origin_of(effect: Effect) -> str:
    """With its method: `POST https://shop.test`."""
    return "/".join(effect.endpoint.split("/")[:3])
