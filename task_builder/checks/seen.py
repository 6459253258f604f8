"""Whether an agent was shown an answer, anywhere in its episode."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote_plus

from task_builder.checks.view import EpisodeView
from task_builder.text.tokens import Token, places_of, read_tokens, tokens_of
from task_builder.text.vocabulary import NO, YES

log = logging.getLogger(__name__)

NEAR = 25  # tokens, or about a row of a table
TELLING_DIGITS = 3  # a number with fewer is on most pages by chance


@dataclass(frozen=True)
class _Source:
    url: str
    tokens: tuple[Token, ...]
    is_opening: bool


class Sightings:
    """Searches the pages and data that an episode was served, and the page as it stands.

    An answer counts where it stands with what the query is about. A list of trees that has some 26 in it does not
    show the height of tree 117, unless 117 is near that.
    """

    def __init__(self, view: EpisodeView) -> None:
        self._view = view

    def include(self, text: str, values: Sequence[str], row: str) -> bool:
        """`text` is the answer's element's, `values` the parts of it that answer, and `row` the text around it."""
        for source in self._sources():
            for spelling in (text, *values):
                if self._shows(source, tokens_of(spelling), tokens_of(row), is_whole=spelling == text):
                    return True
        log.debug("None of %d responses shows the answer with its subject", len(self._view.served))
        return False

    def _sources(self) -> Iterator[_Source]:
        view = self._view
        has_looked = any(not each.is_opening for each in view.served)
        if view.page_text:
            yield _Source(view.url, read_tokens(view.page_text), is_opening=not has_looked)
        for each in reversed(view.served):
            # Data that the first page loads by itself may hold every answer, and show none.
            if each.is_page or not each.is_opening:
                yield _Source(each.url, read_tokens(each.text), each.is_opening)

    def _shows(self, source: _Source, answer: tuple[Token, ...], row: tuple[Token, ...], is_whole: bool) -> bool:
        places = places_of(answer, source.tokens)
        if not places:
            return False
        if len(row) > len(answer) and places_of(row, source.tokens):
            return True
        is_telling = _is_telling(answer) and not source.is_opening
        slots = [tokens_of(value) for value in self._view.slots]
        if not slots:
            return is_telling and is_whole
        subjects = [place for slot in slots for place in places_of(slot, source.tokens) if place not in places]
        if any(abs(subject.start - place.start) <= NEAR for subject in subjects for place in places):
            return not source.is_opening or _is_telling(answer)
        in_address = any(places_of(slot, tokens_of(unquote_plus(source.url).replace("/", " "))) for slot in slots)
        return is_telling and (bool(subjects) or in_address)


def _is_telling(answer: tuple[Token, ...]) -> bool:
    """Whether a page is unlikely to have it by chance."""
    if len(answer) != 1:
        return True
    (token,) = answer
    if token.is_bare_number:
        return sum(map(str.isdigit, token.digits)) >= TELLING_DIGITS
    return token.word not in YES | NO
