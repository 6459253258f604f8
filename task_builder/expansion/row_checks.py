"""Carrying a check that its author wrote or changed over to another row of values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote, quote_plus

import regex

from storage.records import codec
from storage.records.tasks import Target
from task_builder.authoring.candidates import Candidate, own_fields
from task_builder.checks.base import Check
from task_builder.text.words import whole_words

# These hold names and places, in which a slot's value can be only by chance.
UNTOUCHED = (
    "kind",
    "place",
    "own_places",
    "other_places",
    "free",
    "others",
    "numbers",
    "record",
    "trigger",
    "selector",
)


def with_values(check: Check, old: Mapping[str, str], new: Mapping[str, str]) -> Check:
    """The check with the row's values wherever it has the demonstration's, also in an address."""
    spellings = {
        spell(old[name]).casefold(): spell(new[name])
        for spell in (quote, quote_plus, str)
        for name in old
        if old[name].strip()
    }
    if not spellings:
        return check
    longest_first = sorted(spellings, key=len, reverse=True)
    pattern = regex.compile("|".join(f"(?:{whole_words(each).pattern})" for each in longest_first), regex.IGNORECASE)

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: inner if name in UNTOUCHED else changed(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [changed(each) for each in value]
        if not isinstance(value, str):
            return value
        # A number may be a part of the host's address too.
        origin = regex.match(r"(?:[A-Z]+ )?https?://[^/]*", value)
        start = origin.end() if origin else 0
        return value[:start] + pattern.sub(lambda found: spellings.get(found[0].casefold(), found[0]), value[start:])

    return codec.build(type(check), changed(codec.plain(check)))


def as_sent_in_row(stated: Sequence[Target], made: Sequence[Target], sent: Sequence[Candidate]) -> tuple[Target, ...]:
    """The `stated` targets' rules, with the addresses and values of those that were `made` from the row's visit."""
    targets = []
    for rules, own, candidate in zip(stated, made, sent, strict=True):
        values = own_fields(candidate.entry)
        targets.append(
            replace(
                own,
                containing=rules.containing,
                numbers=rules.numbers,
                patterns=rules.patterns,
                unchanged={name: (values[name],) for name in rules.unchanged if name in values},
                hidden={name: (values[name],) for name in rules.hidden if name in values},
                free=rules.free,
                record=rules.record,
                replaces=rules.replaces,
                status=rules.status,
            )
        )
    return tuple(targets)
