"""Finding tokens: values that the server issued, and that differ between responses at the same place."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from urllib.parse import quote, unquote

from replay_server.index.entries import Entry
from replay_server.index.index import Index, gist
from replay_server.requests.fields import leaf, plain_value
from replay_server.requests.keys import digest
from replay_server.requests.typed_values import values_entered
from replay_server.requests.vocabulary import FORGERY_NAMES as FORGERY_NAMES
from replay_server.requests.vocabulary import SESSION_NAMES, TOKEN_NAMES
from storage.records.recording import Token

VALUE = r"[\w+/=.:%~$\\-]"
LOOKS_ISSUED = re.compile(rf"(?=.*\d){VALUE}{{8,}}|{VALUE}{{16,}}")
LOOKBACK = 100
VALUES_PER_FIELD = 20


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


def find_tokens(index: Index) -> tuple[Token, ...]:
    return _Finder(index).tokens()


class _Finder:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._issuers = [
            each for each in index.entries() if each.role != "asset" and each.message is None and each.exchange.response
        ]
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

    def _uses(self) -> Iterator[tuple[str, str, Entry, _Spot]]:
        """Each field whose value an earlier response supplied: its name, its own prefix, the issuer and the spot."""
        for timeline in self._index.timelines.values():
            typed = values_entered(self._index.recording.steps.get(timeline.visit.id, ()))
            earlier: list[Entry] = []
            seen: set[tuple[str, str]] = set()
            counts: Counter[str] = Counter()
            for entry in timeline.entries:
                for name, whole in entry.call.fields.items() if entry.role in ("read", "write") else ():
                    value = plain_value(whole).rpartition(" ")[2] if name.startswith("header.") else plain_value(whole)
                    fresh = (
                        (name, value) not in seen
                        and counts[name] < VALUES_PER_FIELD
                        and name not in entry.reduced.noise
                    )
                    if fresh and value not in typed and LOOKS_ISSUED.fullmatch(value):
                        seen.add((name, value))
                        counts[name] += 1
                        for issuer in earlier[-LOOKBACK:]:
                            yield from (
                                (name, whole.removesuffix(value), issuer, spot) for spot in self._spots(issuer, value)
                            )
                if entry.role != "asset" and entry.message is None and entry.exchange.response:
                    earlier.append(entry)

    def _text_of(self, entry: Entry) -> str:
        response = entry.exchange.response
        assert response
        head = "".join(f"{name.lower()}: {value}\n" for name, value in response.headers)
        return head + html.unescape(self._index.body(entry.exchange)[: 2**22].decode("latin-1")) + "\n"

    def _spots(self, issuer: Entry, value: str) -> Iterator[_Spot]:
        text = self._text(issuer)
        for spelling in {value, quote(value, safe=""), value.replace("/", "\\/")}:
            start = text.find(spelling)
            for _ in range(4):
                if start < 0:
                    break
                before = re.split(r"[<\n{,]|(?=[\w-]*\d)[\w-]{8,}", text[max(0, start - 48) : start])[-1]
                after = re.match(r".(?:[\"' ]?\s?name=[\"'][\w-]+)?", text[start + len(spelling) :][:48], re.DOTALL)
                if len(before) >= 3 and after and not re.match(VALUE, after[0].replace("\\", "").replace("/", "")[:1]):
                    yield _Spot(before, after[0])
                start = text.find(spelling, start + 1)

    def _place(self, issuer: Entry) -> tuple[str, int]:
        return issuer.key, self._index.timeline_of(issuer).states[issuer.writes]

    def _anywhere(self, spot: _Spot) -> set[str]:
        return {
            value
            for each in self._issuers
            for value in spot.values_in(self._text(each))
            if LOOKS_ISSUED.fullmatch(value)
        }

    def _at_place(self, name: str, issuer: Entry, spot: _Spot) -> set[str]:
        """One of several values in a list is a choice. So is one whose page says something else each time."""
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
        pairs = (pair for entries in groups.values() for pair in combinations(entries[:8], 2))
        return any(
            one.call.fields[name] != other.call.fields[name] and not self._same_but_for(one, other, *token.values)
            for one, other in pairs
        )


def _merged(tokens: Iterator[Token]) -> list[Token]:
    """A value that was issued at two places makes them one."""
    merged: list[Token] = []
    for token in sorted(tokens):
        for other in [each for each in merged if each.fields == token.fields and set(each.values) & set(token.values)]:
            merged.remove(other)
            token = Token(other.place, token.fields, tuple(sorted({*other.values, *token.values})))
        merged.append(token)
    return merged
