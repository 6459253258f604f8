"""The learned noise and tokens, filed so that a look-up costs the same however many there are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from replay_server.index.endpoint_patterns import EndpointPatterns
from replay_server.index.findings import Findings
from replay_server.requests.fields import Call, plain_value
from replay_server.requests.typed_values import values_entered
from storage.records.recording import Noise, Recording


class LearnedVariation:
    """`calls_in` gives the calls of a visit, by its id."""

    def __init__(self, recording: Recording, findings: Findings, calls_in: Callable[[str], Iterable[Call]]) -> None:
        noise = cache(lambda: sorted(set(recording.learned.noise) - _entered(recording, calls_in)))
        self._exact = findings.catalogue("exact noise", Noise, lambda: _by_endpoint(noise(), has_star=False))
        self._wild = EndpointPatterns(findings, "wild noise", Noise, lambda: _by_endpoint(noise(), has_star=True))
        self._places = findings.catalogue("token places", str, lambda: _token_places(recording))
        self._token_fields = findings.value("token fields", set[str], lambda: _token_fields(recording))

    def noise_at(self, endpoint: str) -> Sequence[Noise]:
        return [*self._exact[endpoint], *self._wild.fitting(endpoint)]

    def token_place(self, field: str, value: str) -> str | None:
        places = self._places[field, value] if field in self._token_fields() else ()
        return places[-1] if places else None


def _by_endpoint(noise: Iterable[Noise], has_star: bool) -> Iterator[tuple[str, Noise]]:
    return ((each.endpoint, each) for each in noise if ("*" in each.endpoint) == has_star)


def _token_fields(recording: Recording) -> set[str]:
    return {field for token in recording.learned.tokens for field in token.fields}


def _token_places(recording: Recording) -> Iterator[tuple[tuple[str, str], str]]:
    for token in recording.learned.tokens:
        yield from (((field, value), token.place) for field in token.fields for value in token.values)


def _entered(recording: Recording, calls_in: Callable[[str], Iterable[Call]]) -> set[Noise]:
    """The learned noise in whose place some demonstration typed or chose a value, and which is none after all."""
    learned = recording.learned.noise
    if not learned:
        return set()
    noise = EndpointPatterns(Findings(), "noise", Noise, lambda: ((each.endpoint, each) for each in learned))
    entered = set()
    for visit, steps in recording.steps.items():
        if values := values_entered(steps):
            for call in calls_in(visit):
                names = {name for name, value in call.fields.items() if plain_value(value) in values}
                entered |= {each for each in noise.fitting(call.endpoint) if each.field in names}
    return entered
