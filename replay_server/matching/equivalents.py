"""Spellings of a typed text that the site was seen to answer alike: "Bos", "bos" and " Bos".

The evidence is in the recording itself. For one field of one endpoint, a kind of difference does not matter if two
texts each got the same answer with and without it, those answers showed the texts, and no pair says otherwise.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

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
Ignored = dict[str, dict[str, list[str]]]  # the kinds of difference that do not matter, by endpoint and field


class Equivalents:
    """One recording's evidence. It is worked out when a request first needs it, and kept among the index's findings."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._ignored = index.findings.value("ignored differences", Ignored, self._find_ignored)
        self._spellings = index.findings.table("spellings", self._file_spellings)

    def calls_like(self, call: Call, reduced: Reduced) -> Iterator[Call]:
        """The call with one field as the recording spells it, wherever the difference does not matter."""
        for name in self.ignored_by_field(call, reduced):
            for spelling in self._recorded_spellings(call.endpoint, name, reduced.fields[name]):
                yield replace(call, fields=call.fields | {name: spelling})

    def ignored_by_field(self, call: Call, reduced: Reduced) -> dict[str, list[str]]:
        """The call's fields in which some kinds of difference do not matter, each with those kinds."""
        ignored, fields = self._ignored().get(call.endpoint, {}), reduced.fields
        return {name: ignored[name] for name, value in fields.items() if name in ignored and len(value) <= VALUE_LIMIT}

    def _recorded_spellings(self, endpoint: str, field: str, value: str) -> list[str]:
        entries = self._spellings[endpoint, field, _folded(value, self._ignored()[endpoint][field])]
        return sorted({entry.reduced.fields[field] for entry in entries} - {value})

    def _reads(self) -> Iterator[Entry]:
        answered = (each for each in self._index.entries() if each.servable and each.exchange.response)
        return (each for each in answered if each.role == "read" and each.message is None)

    def _find_ignored(self) -> Ignored:
        alike: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
        for entry in self._reads():
            for name, value in entry.reduced.fields.items():
                if not name.startswith(("path.", "header.")):
                    alike[entry.call.endpoint, name, value.casefold().strip(" ")].append(entry)
        # Only a text that was recorded in several spellings is evidence either way.
        evidence: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for (endpoint, name, _), entries in alike.items():
            if len({each.reduced.fields[name] for each in entries}) > 1:
                evidence[endpoint, name] += entries
        ignored: Ignored = {}
        for (endpoint, name), entries in evidence.items():
            if kinds := [kind for kind, fold in FOLDS.items() if self._is_ignored(entries, name, fold)]:
                log.debug("In %s of a request, the site ignores: %s", name, ", ".join(kinds))
                ignored.setdefault(endpoint, {})[name] = kinds
        return ignored

    def _file_spellings(self) -> Iterator[tuple[tuple[str, str, str], Entry]]:
        """One read for each spelling, by endpoint, field, and the text without the differences that do not matter."""
        seen = set()
        for entry in self._reads():
            endpoint, fields = entry.call.endpoint, entry.reduced.fields
            for name, kinds in self._ignored().get(endpoint, {}).items():
                if name in fields and (endpoint, name, fields[name]) not in seen:
                    seen.add((endpoint, name, fields[name]))
                    yield (endpoint, name, _folded(fields[name], kinds)), entry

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


def _folded(text: str, kinds: list[str]) -> str:
    for kind, fold in FOLDS.items():
        if kind in kinds:
            text = fold(text)
    return text
