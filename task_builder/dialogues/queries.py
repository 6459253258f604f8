"""Which of an instructor's lines say what is wanted. "Hi!" does not, and must not become a task's query."""

from collections.abc import Iterable, Sequence

import regex

from storage.records.demonstration import Step, Utterance
from task_builder.text.words import UNSPACED, fold, shows

# Where a script puts no spaces between words, a Chinese character is about a word, and so are three other letters.
SPACED_LETTER = rf"(?:(?!{UNSPACED})[\p{{L}}\p{{N}}]\p{{M}}*)"
WORD = regex.compile(rf"\p{{Han}}|(?:(?!\p{{Han}}){UNSPACED}\p{{M}}*){{1,3}}|{SPACED_LETTER}+")
REQUEST_WORDS = 3  # a shorter line asks for something only if the navigator's work bears it out
SHORT_WORD = 2  # letters; a word such as "to" is on every page


def words_in(text: str) -> list[str]:
    """The words of a text, or their estimate in a script that marks none."""
    return WORD.findall(fold(text))


def work_of(steps: Iterable[Step], picked: Iterable[str] = ()) -> list[str]:
    """The texts that a navigator entered or acted on. `picked` has those in and around the answer."""
    texts = list(picked)
    for step in steps:
        if step.element:
            texts += [step.value, step.label, step.element.name, step.element.text]
        elif step.kind == "type":
            texts.append(step.value)
    return [text for text in texts if text]


def names_work(line: str, work: Sequence[str]) -> bool:
    """Whether a line has a word of the navigator's work, as "Find Emma" has if they typed "Emma"."""
    telling = [word for word in words_in(line) if len(word) > SHORT_WORD or regex.match(UNSPACED, word)]
    return any(shows(fold(text), word) for word in telling for text in work)


def requests_in(lines: Iterable[Utterance], work: Sequence[str]) -> list[Utterance]:
    """The instructor's lines that may ask for something."""
    instructions = (line for line in lines if line.speaker == "instructor")
    return [line for line in instructions if len(words_in(line.text)) >= REQUEST_WORDS or names_work(line.text, work)]


def query_of(lines: Iterable[Utterance], steps: Sequence[Step], work: Sequence[str]) -> str:
    """What the instructor asked before the navigator began, up to the first line that the work bears out.

    "Hi!", "I need a book.", "Look up Emma.", "The year, please." gives "I need a book. Look up Emma.".
    It is "" if nothing was asked.
    """
    requests = requests_in(lines, work)
    began = min((step.at for step in steps if step.kind != "load"), default=float("inf"))
    opening = []
    for line in [line for line in requests if line.at < began] or requests[:1]:
        opening.append(line.text)
        if names_work(line.text, work):
            break
    return " ".join(opening)
