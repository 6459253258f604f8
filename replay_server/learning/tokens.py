"""Finding tokens: values that the server issued, and that differ between responses at the same place."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple
from urllib.parse import quote, unquote

from replay_server.index.entries import Entry
from replay_server.index.index import Index, gist
from replay_server.requests.fields import leaf, plain_value
from replay_server.requests.keys import digest
from replay_server.requests.typed_values import values_entered
from replay_server.requests.vocabulary import FORGERY_NAMES, SESSION_NAMES, TOKEN_NAMES
from storage.records.recording import Token

VALUE = r"[\w+/=.:%~$\\-]"
LOOKS_ISSUED = re.compile(rf"(?=.*\d){VALUE}{{8,}}|{VALUE}{{16,}}")
# These bound the search on a large recording.
LOOKBACK = 100  # earlier responses in which a value is sought
VALUES_PER_FIELD = 20
SEARCHED_BYTES = 2**22  # of each response
OCCURRENCES = 4  # of a value in one response
COMPARED_READS = 8
CONTEXT_LENGTH = 48  # characters on either side of a value that may mark its spot


@dataclass(frozen=True)
class _Spot:
    """The text on either side of a token in a response."""

    before: str
    after: str

    def values_in(self, text: str) -> set[str]:
        if self.before not in text:
            return set()
        found = re.findall(f"{re.escape(self.before)}({VALUE}{{6,}}?){re.escape(self.after)}", text)
        return {unquote(value).replace("\\/", "/") for value in found}


class _Use(NamedTuple):
    """A field whose value, after a `prefix` of its own such as "Bearer ", stood at a spot in an earlier response."""

    field: str
    prefix: str
    issuer: Entry
    spot: _Spot


def _can_issue(entry: Entry) -> bool:
    return entry.role != "asset" and entry.message is None and entry.exchange.response is not None


def find_tokens(index: Index) -> tuple[Token, ...]:
    """A site's tokens. If two visits got `csrf=a1` and `csrf=b2` from one form, either value stands for the other."""
    return _Finder(index).tokens()


class _Finder:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._issuers = [each for each in index.entries() if _can_issue(each)]
        self._text = lru_cache(4 * LOOKBACK)(self._text_of)

    def tokens(self) -> tuple[Token, ...]:
        fields: dict[str, set[str]] = defaultdict(set)
        values: dict[str, set[str]] = defaultdict(set)
        examined = set()
        for name, prefix, issuer, spot in self._uses():
            forgery = FORGERY_NAMES.search(leaf(name)) is not None
            spot_name = f"{issuer.call.endpoint} after {spot.before!r} {digest(self._place(issuer))[:6]}"
            place = f"anti-forgery field {name}" if forgery else f"{name} from {spot_name}"
            if (place, spot) not in examined:
                examined.add((place, spot))
                found = self._anywhere(spot) if forgery else self._at_place(name, issuer, spot)
                fields[place].add(name)
                values[place] |= {prefix + value for value in found}
        tokens = [Token(place, tuple(sorted(fields[place])), tuple(sorted(found))) for place, found in values.items()]
        return tuple(_merged(token for token in tokens if len(token.values) > 1 and not self._selects_content(token)))

    def _uses(self) -> Iterator[_Use]:
        for timeline in self._index.timelines.values():
            typed = values_entered(self._index.recording.steps.get(timeline.visit.id, ()))
            earlier: list[Entry] = []
            seen: dict[str, set[str]] = defaultdict(set)
            for entry in timeline.entries:
                for name, prefix, value in _possible_tokens(entry):
                    if value in typed or value in seen[name] or len(seen[name]) >= VALUES_PER_FIELD:
                        continue
                    seen[name].add(value)
                    for issuer in earlier[-LOOKBACK:]:
                        yield from (_Use(name, prefix, issuer, spot) for spot in self._spots(issuer, value))
                if _can_issue(entry):
                    earlier.append(entry)

    def _text_of(self, entry: Entry) -> str:
        response = entry.exchange.response
        assert response
        head = "".join(f"{name.lower()}: {value}\n" for name, value in response.headers)
        return head + html.unescape(self._index.body(entry.exchange)[:SEARCHED_BYTES].decode("latin-1")) + "\n"

    def _spots(self, issuer: Entry, value: str) -> Iterator[_Spot]:
        """Where a response has the value, with enough text around it to find that place in another."""
        text = self._text(issuer)
        for spelling in {value, quote(value, safe=""), value.replace("/", "\\/")}:
            start = text.find(spelling)
            for _ in range(OCCURRENCES):
                if start < 0:
                    break
                before = re.split(r"[<\n{,]|(?=[\w-]*\d)[\w-]{8,}", text[max(0, start - CONTEXT_LENGTH) : start])[-1]
                after = re.match(
                    r".(?:[\"' ]?\s?name=[\"'][\w-]+)?", text[start + len(spelling) :][:CONTEXT_LENGTH], re.DOTALL
                )
                if len(before) >= 3 and after and not re.match(VALUE, after[0].replace("\\", "").replace("/", "")[:1]):
                    yield _Spot(before, after[0])
                start = text.find(spelling, start + 1)

    def _place(self, issuer: Entry) -> tuple[str, int]:
        """The request that a response answered, and the state in which it did."""
        return issuer.key, self._index.timeline_of(issuer).states[issuer.writes]

    def _anywhere(self, spot: _Spot) -> set[str]:
        """The values at a spot in any response."""
        return {
            value
            for each in self._issuers
            for value in spot.values_in(self._text(each))
            if LOOKS_ISSUED.fullmatch(value)
        }

    def _at_place(self, name: str, issuer: Entry, spot: _Spot) -> set[str]:
        """The values at a spot in all answers to the issuer's request in its state.

        One of several values in a list is a choice and no token. So is one whose page says something else each time.
        """
        named = TOKEN_NAMES.search(leaf(name)) is not None
        twins = (
            each for entries in self._index.by_key[issuer.key].values() for each in entries if each.exchange.response
        )
        found = set()
        for twin in (each for each in twins if self._place(each) == self._place(issuer)):
            values, own = spot.values_in(self._text(twin)), spot.values_in(self._text(issuer))
            if len(values) == len(own) == 1 and (named or self._same_but_for(issuer, twin, *own, *values)):
                found |= values
        return found

    def _same_but_for(self, one: Entry, other: Entry, *values: str) -> bool:
        first, second = (gist(self._index.body(each.exchange), values) for each in (one, other))
        return first == second

    def _selects_content(self, token: Token) -> bool:
        """Whether two reads that differ only in this value got different answers. Then it is an id."""
        name = token.fields[0]
        if FORGERY_NAMES.search(leaf(name)) or SESSION_NAMES.search(leaf(name)):
            return False
        groups: dict[str, list[Entry]] = defaultdict(list)
        for entry in self._issuers:
            if entry.role == "read" and entry.call.fields.get(name) in token.values:
                groups[digest(sorted((entry.reduced.fields | {name: ""}).items()), entry.writes)].append(entry)
        pairs = (pair for entries in groups.values() for pair in combinations(entries[:COMPARED_READS], 2))
        return any(
            one.call.fields[name] != other.call.fields[name] and not self._same_but_for(one, other, *token.values)
            for one, other in pairs
        )


def _possible_tokens(entry: Entry) -> Iterator[tuple[str, str, str]]:
    """The name, the prefix and the value of each field that looks as if a server had issued it."""
    if entry.role not in ("read", "write"):
        return
    for name, whole in entry.call.fields.items():
        value = plain_value(whole)
        if name.startswith("header."):
            value = value.rpartition(" ")[2]
        if name not in entry.reduced.noise and LOOKS_ISSUED.fullmatch(value):
            yield name, whole.removesuffix(value), value


def _merged(tokens: Iterator[Token]) -> list[Token]:
    """A value that was issued at two places makes them one."""
    merged: list[Token] = []
    for token in sorted(tokens):
        for other in [each for each in merged if each.fields == token.fields and set(each.values) & set(token.values)]:
            merged.remove(other)
            token = Token(other.place, token.fields, tuple(sorted({*other.values, *token.values})))
        merged.append(token)
    return merged
