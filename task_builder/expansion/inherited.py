"""Finding the text that a demonstration typed only because its own record showed it.

A script that reads a page's text, adds a sentence and fills the field with both has typed that page's text. Repeated on
another page, it would overwrite that one.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from replay_server import facts
from replay_server.index.entries import Entry
from replay_server.index.index import Index
from storage.records.demonstration import TYPING_STEPS, Step
from storage.records.http import Headers
from storage.records.tasks import Task
from task_builder.examples import dom_before, target_of
from task_builder.text.words import whole_words

PHRASE_WORDS = 4  # shorter runs of words recur by chance
PHRASE_LETTERS = 16  # the same, for scripts that put no spaces between words


def words_of(text: str) -> str:
    """Its words, between single spaces, so that `in` finds whole words whatever the markup."""
    words = " ".join(re.findall(r"[^\W_]+", text))
    return f" {words} "


def words_in_response(headers: Headers, body: bytes) -> str:
    return words_of(" ".join(fact.text for fact in facts.facts_of(headers, body)))


class Inherited:
    """The text in a task's demonstration that came from the site, and not from its author."""

    def __init__(self, task: Task, index: Index) -> None:
        self._task = task
        self._index = index
        self._steps = index.recording.steps[task.visit]

    def kept_from_field(self, place: int) -> list[str]:
        """The parts of a step's text that its field had held before the step typed over it."""
        step = self._steps[place]
        if step.kind != "text_input" or step.edit:
            return []
        field = target_of(step, dom_before(step, self._index.blob))
        held = words_of(field["value"] or field["text"]) if field else ""
        # Typing again just what the field held, and nothing else, may be the point of the step.
        parts = [part for part in self._own_parts(step) if part != words_of(step.value)]
        kept = [part for part in parts if part in held]
        return kept + [phrase for part in parts for phrase in _phrases(part) if phrase in held]

    @cached_property
    def copied_from_pages(self) -> set[str]:
        """The phrases that the demonstration typed after the site had shown them."""
        reads = [each for each in self._index.timelines[self._task.visit].entries if each.role in ("read", "write")]
        copied: set[str] = set()
        typed: set[str] = set()
        for step in (each for each in self._steps if each.kind in TYPING_STEPS):
            if phrases := {phrase for part in self._own_parts(step) for phrase in _phrases(part)} - typed:
                shown = list(self._texts(each for each in reads if each.exchange.answered < step.at))
                copied |= {phrase for phrase in phrases if any(phrase in text for text in shown)}
                typed |= phrases
        asked = words_of(self._task.template)
        return {phrase for phrase in copied if phrase not in asked}

    def _texts(self, entries: Iterable[Entry]) -> Iterator[str]:
        for entry in entries:
            if response := entry.exchange.response:
                yield words_in_response(response.headers, self._index.body(entry.exchange))

    def _own_parts(self, step: Step) -> list[str]:
        """What the step typed, apart from the slots' values, which each row replaces."""
        parts = [step.typed]
        for value in filter(str.strip, self._task.slots.values()):
            parts = [piece for part in parts for piece in whole_words(value).split(part)]
        return [words for words in map(words_of, parts) if words.strip()]


def _phrases(text: str) -> Iterator[str]:
    """Each run of words, and each long word, that is unlikely to recur by chance."""
    words = text.split()
    for start in range(len(words) - PHRASE_WORDS + 1):
        yield f" {' '.join(words[start : start + PHRASE_WORDS])} "
    yield from (f" {word} " for word in words if len(word) >= PHRASE_LETTERS)
