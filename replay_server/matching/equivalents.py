"""Spellings of a typed text that the site was seen to answer alike: "Bos", "bos" and " Bos".

The evidence is in the recording itself. For one field of one endpoint, a kind of difference does not matter if two
texts each got the same answer with and without it, those answers showed the texts, and no pair says otherwise.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary, proxy

from replay_server.index.entries import Entry
from replay_server.index.index import Index
from replay_server.requests.fields import Call
from replay_server.requests.keys import Reduced, digest

log = logging.getLogger(__name__)

TEXTS_NEEDED = 2
VALUE_LIMIT = 200  # characters; nobody expects suggestions for more
# Each takes one kind of difference out of a text. Many databases ignore case only in the letters A to Z.
FOLDS: dict[str, Callable[[str], str]] = {
    "case": lambda text: "".join(letter.lower() if letter.isascii() else letter for letter in text),
    "case beyond A to Z": lambda text: "".join(letter if letter.isascii() else letter.lower() for letter in text),
    "leading spaces": lambda text: text.lstrip(" "),
    "trailing spaces": lambda text: text.rstrip(" "),
}


class Equivalents:
    """One recording's evidence. A field's is worked out when a request first needs it."""

    def __init__(self, index: Index) -> None:
        self._index = proxy(index)  # it is kept for as long as the index is, so it must not keep that
        self._reads: dict[str, list[Entry]] = defaultdict(list)
        self._fields: dict[str, set[str]] = defaultdict(set)
        for entry in index.entries():
            if entry.role == "read" and entry.message is None and entry.servable and entry.exchange.response:
                self._reads[entry.call.endpoint].append(entry)
                self._fields[entry.call.endpoint].update(entry.reduced.fields)
        self._ignored: dict[tuple[str, str], list[str]] = {}
        self._spellings: dict[tuple[str, str], dict[str, list[str]]] = {}

    def calls_like(self, call: Call, reduced: Reduced) -> Iterator[Call]:
        """The call with one field as the recording spells it, wherever the difference does not matter."""
        for name in self.ignored_by_field(call, reduced):
            for spelling in self._recorded_spellings(call.endpoint, name, reduced.fields[name]):
                yield replace(call, fields=call.fields | {name: spelling})

    def ignored_by_field(self, call: Call, reduced: Reduced) -> dict[str, list[str]]:
        """The call's fields in which some kinds of difference do not matter, each with those kinds."""
        known = self._fields.get(call.endpoint, ())
        found = {}
        for name, value in reduced.fields.items():
            is_text = len(value) <= VALUE_LIMIT and not name.startswith(("path.", "header."))
            if is_text and name in known and (kinds := self.ignored_in(call.endpoint, name)):
                found[name] = kinds
        return found

    def ignored_in(self, endpoint: str, field: str) -> list[str]:
        """The kinds of difference that do not matter in a field."""
        if (endpoint, field) not in self._ignored:
            entries = [each for each in self._reads[endpoint] if field in each.reduced.fields]
            found = [kind for kind, fold in FOLDS.items() if self._is_ignored(entries, field, fold)]
            log.debug("In %s of a request, the site ignores: %s", field, ", ".join(found) or "nothing")
            self._ignored[endpoint, field] = found
        return self._ignored[endpoint, field]

    def _recorded_spellings(self, endpoint: str, field: str, value: str) -> list[str]:
        def folded(text: str) -> str:
            for kind in self.ignored_in(endpoint, field):
                text = FOLDS[kind](text)
            return text

        if (endpoint, field) not in self._spellings:
            spellings = self._spellings[endpoint, field] = defaultdict(list)
            for text in {each.reduced.fields.get(field, "") for each in self._reads[endpoint]}:
                spellings[folded(text)].append(text)
        return sorted(text for text in self._spellings[endpoint, field].get(folded(value), ()) if text != value)

    def _is_ignored(self, entries: list[Entry], field: str, fold: Callable[[str], str]) -> bool:
        alike: dict[tuple[str, str], dict[str, Entry]] = defaultdict(dict)
        for entry in entries:
            fields = entry.reduced.fields
            rest = digest(sorted((fields | {field: ""}).items()), entry.exchange.visit, entry.writes)
            alike[fold(fields[field]), rest].setdefault(fields[field], entry)
        shown = set()
        for (text, _), by_spelling in alike.items():
            first, *others = by_spelling.values()
            if not all(self._index.same_answer(first, other) for other in others):
                return False
            # Two spellings that both find nothing prove nothing.
            if others and text.strip().lower() in self._index.body(first.exchange).decode(errors="replace").lower():
                shown.add(text.strip().lower())
        return len(shown) >= TEXTS_NEEDED


_known: WeakKeyDictionary[Index, Equivalents] = WeakKeyDictionary()


def equivalents_in(index: Index) -> Equivalents:
    if index not in _known:
        _known[index] = Equivalents(index)
    return _known[index]
