"""Saying how a request would be treated, and why. Nothing is sent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urljoin

from replay_server.episodes.episode import Episode
from replay_server.index.deciding import Decision
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.matching.equivalents import Equivalents
from replay_server.matching.free_fields import probes_like
from replay_server.matching.matching import Asked
from replay_server.matching.misses import explain
from replay_server.requests.keys import MARK
from storage.errors import WobrecError
from storage.records.http import Miss, Request

REQUEST_FORMS = "Give a path or a URL, with its method unless that is GET, or a number from `wobrec site show`."
PLAIN_ROLES = {"asset": "asset", "read": "read", "write": "write", "beacon": "inert"}


@dataclass(frozen=True)
class Match:
    """A recording that answers the request: its number in its visit, and the writes after which it is served.

    `difference` says how that recording differs from the request, if it does.
    """

    visit: str
    number: int
    status: int | None
    after: tuple[str, ...]
    in_any_state: bool
    difference: str = ""


@dataclass(frozen=True)
class Explanation:
    """`ignored` gives the reason for each field that need not match, and `consent` the reason if that is needed.

    `may_vary` says of other fields how far their values may differ from the recording's. `affects` has the endpoints
    that depend on a background write. `miss` is set if no recording answers the request.
    """

    request: Request
    role: str
    why: str
    affects: tuple[str, ...]
    consent: str | None
    ignored: dict[str, str]
    may_vary: dict[str, str]
    matches: list[Match]
    miss: Miss | None


def request_from(text: str, data: str | None, index: Index, visit: str | None) -> Request:
    """`text` is "POST /cart", a URL, or a recorded request's number. With no `data`, a recorded body is taken."""
    words = text.split()
    if len(words) == 1 and re.fullmatch(r"#?\d+", words[0]):
        entries = index.timelines[visit or index.recording.visits[-1].id].entries
        number = int(words[0].lstrip("#"))
        if not 1 <= number <= len(entries):
            raise WobrecError(f"That visit has requests 1 to {len(entries)}. See: wobrec site show SITE")
        return entries[number - 1].exchange.request
    method = words.pop(0).upper() if len(words) == 2 else "POST" if data else "GET"
    if len(words) != 1 or not re.match(r"/|https?://[^/\[\]]", words[0]) or not method.isalpha():
        raise WobrecError(f'"{text}" is not a request. {REQUEST_FORMS}')
    url = urljoin(index.recording.url, words[0]).encode().decode("latin-1")
    if data is not None:
        kind = "application/json" if data.lstrip().startswith(("{", "[")) else "application/x-www-form-urlencoded"
        return Request(method, url, (("Content-Type", kind),), data.encode())
    recorded = [each.exchange.request for each in index.entries() if each.call.method == method]
    same = [each for each in recorded if each.url == url]
    if not same and method != "GET" and "?" not in url:
        same = [each for each in recorded if each.url.partition("?")[0] == url]
    if not same and words[0].startswith("/"):  # a path may be on another host, as a tracker's or an API's is
        same = [each for each in recorded if urljoin(each.url, words[0]) in (each.url, each.url.partition("?")[0])]
    as_a_link = (("Sec-Fetch-Mode", "navigate"),) if method == "GET" else ()
    return same[0] if same else Request(method, url, as_a_link)


def explain_request(request: Request, index: Index, visit: str | None) -> Explanation:
    episode = Episode(index, visit)
    asked = episode.ask(request)
    recorded = _recordings_of(asked.reduced.key, index)
    own = next((entry for entry in recorded if not entry.exchange.witness), None)
    decision = Decision(own.role, own.why, own.effect) if own else index.decide(asked.call, request)
    consent = Consent(index).why_needed(asked.call, request)
    if consent and decision.role == "beacon":
        consent = "it may change what no witness shows, so unattended visits hold it back and go on"
    matches = [_match_of(entry, index) for entry in recorded if entry.servable]
    matches = matches or [*_other_spellings(asked, index), *_probes_standing_in(asked, index)]
    return Explanation(
        request=request,
        role=PLAIN_ROLES[decision.role],
        why=decision.why,
        affects=decision.effect.affects if decision.effect else (),
        consent=consent,
        ignored=_ignored_fields(asked),
        may_vary=_fields_with_equivalents(asked, index) | _free_fields(asked, index),
        matches=matches,
        miss=None if recorded or matches else explain(asked, index, episode.progress),
    )


def _recordings_of(key: str, index: Index) -> list[Entry]:
    return [entry for entries in index.by_key.get(key, {}).values() for entry in entries]


def _other_spellings(asked: Asked, index: Index) -> Iterator[Match]:
    for call in Equivalents(index).calls_like(asked.call, asked.reduced):
        name = next(name for name, value in call.fields.items() if value != asked.call.fields[name])
        for entry in _recordings_of(index.reducer.reduce(call).key, index):
            if entry.servable and entry.role != "write":
                yield _match_of(entry, index, f'which has "{call.fields[name]}" in {name}')


def _probes_standing_in(asked: Asked, index: Index) -> Iterator[Match]:
    for free, probed, text in probes_like(asked, index):
        if not free.objection_to(probed, text):
            yield _match_of(probed.write, index, f"which has a probe in {probed.field}; the answer is derived from it")


def _fields_with_equivalents(asked: Asked, index: Index) -> dict[str, str]:
    differences = Equivalents(index).ignored_by_field(asked.call, asked.reduced)
    return {name: f"the site was seen to ignore {', '.join(kinds)}" for name, kinds in differences.items()}


def _free_fields(asked: Asked, index: Index) -> dict[str, str]:
    """A field's longest probe comes last, so that is the one which is described."""
    described = {}
    for free, probed, text in probes_like(asked, index):
        if objection := free.objection_to(probed, text):
            described[probed.field] = f"a free field, but {objection}"
        else:
            described[probed.field] = f"a free field: plain text of up to {len(probed.probe)} characters is answered"
    return described


def _ignored_fields(asked: Asked) -> dict[str, str]:
    ignored = {}
    for name in asked.call.fields:
        reduced = asked.reduced.fields.get(name)
        if name in asked.reduced.noise:
            ignored[name] = f"noise: {asked.reduced.noise[name].noise.evidence}"
        elif reduced is None:
            ignored[name] = "your rule ignores it"
        elif reduced.startswith(MARK):
            ignored[name] = "a token: any value that the site issued at the same place will do"
    return ignored


def _match_of(entry: Entry, index: Index, difference: str = "") -> Match:
    timeline, response = index.timeline_of(entry), entry.exchange.response
    return Match(
        visit=timeline.visit.id,
        number=timeline.entries.index(entry) + 1,
        status=response.status if response else None,
        after=tuple(write.call.endpoint for write in timeline.writes[: entry.writes]),
        in_any_state=entry.stateless,
        difference=difference,
    )
