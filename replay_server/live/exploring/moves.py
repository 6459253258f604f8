"""The moves that an agent can make from a page, and how likely it is to make each."""

import mimetypes
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from replay_server.live.exploring.pages import Form, Link

WORD = re.compile(r"[^\W\d]{3,}")
# The shares of a page's visitors who search it for the query's words, who search it for its own, and who use a list.
QUERY_SHARE = 0.15
PAGE_SHARE = 0.25
LIST_SHARE = 0.05
# What a link weighs beside one in plain sight.
HIDDEN_WEIGHT = 0.05
MINOR_WEIGHT = 0.1  # it has no text, or leads to data and not to a page
NAMED_WEIGHT = 3  # it has a word of the query
DATA_TYPES = re.compile(r"json|csv|xml")


class Move(NamedTuple):
    """`link` names the place and the text of the link that is followed, if one is."""

    url: str
    chance: float
    link: str = ""


@dataclass
class Wanted:
    """What agents are told to look for: the `values` of the tasks' slots, and the `words` of their queries."""

    values: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)

    @property
    def searches(self) -> list[str]:
        texts = [*self.values, *(value.lower() for value in self.values), *self.words]
        return list(dict.fromkeys(texts))


def words_in(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(word for text in texts for word in WORD.findall(text)))


def link_moves(shown: Sequence[Link], hidden: Sequence[Link], wanted: Wanted) -> list[Move]:
    named = {word.casefold() for word in words_in(wanted.values)}
    weighed = [(link, _weight(link, named)) for link in shown] + [(link, HIDDEN_WEIGHT) for link in hidden]
    total = max(1, sum(weight for _, weight in weighed))
    return [Move(link.url, weight / total, f"{link.place} {link.text}") for link, weight in weighed]


def form_moves(forms: Sequence[Form], wanted: Wanted, page_words: Sequence[str]) -> Iterator[Move]:
    for form in forms:
        for name, value in form.choices:
            yield Move(form.url_with(name, value), LIST_SHARE / len(form.choices))
        if form.is_search:
            yield from (Move(form.url_with(form.box, text), chance) for text, chance in searches(wanted, page_words))
        elif form.box:
            yield from (Move(form.url_with(form.box, text), LIST_SHARE / len(wanted.values)) for text in wanted.values)


def searches(wanted: Wanted, page_words: Sequence[str]) -> list[tuple[str, float]]:
    """The texts that agents may search a page for, each with its chance."""
    asked = wanted.searches
    return [
        *((text, QUERY_SHARE / len(asked)) for text in asked),
        *((word, PAGE_SHARE / len(page_words)) for word in page_words),
    ]


def _weight(link: Link, named: Collection[str]) -> float:
    kind, _ = mimetypes.guess_type(urlsplit(link.url).path)
    if not link.text or DATA_TYPES.search(kind or ""):
        return MINOR_WEIGHT
    return NAMED_WEIGHT if any(word.casefold() in named for word in WORD.findall(link.text)) else 1
