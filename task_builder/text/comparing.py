"""Comparing an answer with the expected one, by the expected one's type."""

import ast
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from storage.errors import WobrecError
from task_builder.text.statements import DIFFERENT, Question, Statement
from task_builder.text.tokens import plain, tokens_of
from task_builder.text.vocabulary import NO, YES
from task_builder.text.words import fold

# Takes the given answer, the expected one and the question, and says what is wrong.
Comparison = Callable[[str, str, Question], str]

LENGTH_LIMIT = 20_000
UNKNOWN_QUESTION = Question()
WRAPPING = " \n\"'`*"
SHORT_TRUTHS = {"y": True, "1": True, "n": False, "0": False}
BULLET = re.compile(r"^ ?(?:[-*•]|\d+[.)]) ", re.MULTILINE)
COMMA = r",(?!\d{3}\b)(?!(?<=\d,)\d\d?\b(?!,))"  # not that of 1,200 or 4,50
SEPARATORS = (r"\n+", r";(?: and )?|\n+", rf"{COMMA}(?: and )?|[;\n]+", rf"{COMMA}(?: and )?|[;\n]+| and | & ")
ASKS_FOR_ORDER = re.compile(
    r"\b(in (\w+ )?order|sorted|ranked|ordered by|ascending|descending|"
    r"(low|high|\w+est) (to (low|high|\w+est)|first))\b",
    re.IGNORECASE,
)


def answer_matches(expected: str, given: str) -> bool:
    """Whether `given` states the `expected` answer, however it is spelled, alone or in a sentence.

    The expected answer's form gives its type: a number, money, a measure, a date, a time, a duration, yes or no, a
    list (a JSON array), a record (a JSON object), a pattern (`^...$`), or else text. An answer that hedges between
    values, or denies the value, does not match.
    """
    for text in (expected, given):
        if not isinstance(text, str):
            raise WobrecError(f"answer_matches compares two strings, and got {type(text).__name__}. Pass str(value).")
    return not fault_in(given, expected)


def fault_in(given: str, expected: str, question: Question = UNKNOWN_QUESTION) -> str:
    """Why the answer is not the one that an author wrote down, or "" if it is."""
    if is_pattern(expected):
        return _pattern_fault(given, expected.strip())
    structure = _structure(expected)
    if isinstance(structure, dict):
        return _record_fault(given, structure, question)
    if structure is not None:
        return list_fault(given, [_as_text(item) for item in structure], question)
    fault = value_fault(given, expected, question)
    items = re.split(r", |; |\n", expected.strip())
    # Among numbers, as in a pair of coordinates, the order is too likely to matter.
    is_list = len(items) > 1 and not any(token.meanings for token in tokens_of(expected))
    return list_fault(given, items, question) if fault and is_list else fault


def value_fault(given: str, expected: str, question: Question = UNKNOWN_QUESTION) -> str:
    """The same for one value or text, such as a page shows. It is never read as a pattern, a list or a record."""
    if fold(given) == fold(expected):
        return ""
    if len(given) > LENGTH_LIMIT:
        return f"it is longer than {LENGTH_LIMIT:,} characters"
    wanted, bare = tokens_of(expected), fold(given).strip(WRAPPING + ".")
    if len(wanted) == 1 and wanted[0].word in YES | NO:
        truth = wanted[0].word in YES
        return "" if SHORT_TRUTHS.get(bare) == truth else Statement(given, question).fault_for_truth(truth)
    if len(wanted) == 1 and wanted[0].digits == "0" and bare == "none":
        return ""
    return Statement(given, question).fault_for(wanted)


def is_pattern(expected: str) -> bool:
    return expected.strip().startswith("^") and expected.strip().endswith("$")


def _pattern_fault(given: str, pattern: str) -> str:
    try:
        compiled = re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise WobrecError(f'The expected answer "{pattern}" is not a regular expression: {error}. Fix it.') from None
    text = " ".join(plain(given).split())
    spellings = (given.strip(), text, text.removesuffix(".").strip(WRAPPING))
    fits = len(given) <= LENGTH_LIMIT and any(map(compiled.fullmatch, spellings))
    return "" if fits else "it does not fit the pattern"


def _structure(text: str) -> list[object] | dict[object, object] | None:
    """The list or record that the text is, in JSON or as Python prints it."""
    text = re.sub(r"^```\w*|```$", "", text.strip()).strip()
    if not text.startswith(("[", "{")) or len(text) > LENGTH_LIMIT:
        return None
    for read in (lambda source: json.loads(source, parse_float=_decimal), ast.literal_eval):
        try:
            value = read(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, list | dict) else None
    return None


def _decimal(spelled: str) -> str:
    """In JSON, 1.000 is one. A fourth decimal keeps it from being read as a thousand."""
    return f"{spelled}0" if re.search(r"\.\d{3}$", spelled) else spelled


def _as_text(item: object) -> str:
    if isinstance(item, list | dict):
        return json.dumps(item, ensure_ascii=False, default=str, skipkeys=True)
    return str(item)


def list_fault(given: str, items: Sequence[str], question: Question, compare: Comparison = fault_in) -> str:
    """Each item must be given once, and nothing else. Their order matters only if the query asks for one."""
    if not items:
        is_empty = _structure(given) == [] or fold(given).strip(WRAPPING + ".") in ("none", "nothing")
        return "" if is_empty else DIFFERENT
    fault = f"it does not have {len(items)} items"
    for parts in _ways_to_split(given):
        if len(parts) != len(items):
            continue
        missing = _first_missing(items, parts, question, compare)
        if missing is None:
            return ""
        fault = f"it lacks {missing!r}, or has it out of place"
    return fault


def _ways_to_split(given: str) -> Iterator[list[str]]:
    structure = _structure(given)
    if structure is not None:
        yield [_as_text(item) for item in structure] if isinstance(structure, list) else [given]
        return
    text = BULLET.sub("", plain(given))
    without_opening = re.sub(r"^[^\n:,]*\b(?:are|were|is|found|following|\w+s):\s", "", text)
    for body in dict.fromkeys((text, without_opening)):
        for separator in SEPARATORS:
            yield [part.strip() for part in re.split(separator, body) if part.strip()]


def _first_missing(items: Sequence[str], parts: Sequence[str], question: Question, compare: Comparison) -> str | None:
    if ASKS_FOR_ORDER.search(question.query):
        return next(
            (item for item, part in zip(items, parts, strict=True) if compare(part, item, UNKNOWN_QUESTION)), None
        )
    left = list(parts)
    for item in sorted(items, key=len, reverse=True):  # so that "5" does not take the part that "5 kg" needs
        part = next((part for part in left if not compare(part, item, UNKNOWN_QUESTION)), None)
        if part is None:
            return item
        left.remove(part)
    return None


def _record_fault(given: str, record: Mapping[object, object], question: Question) -> str:
    """The answer has the same fields, as JSON or as "name: value" pairs."""
    structure = _structure(given)
    if isinstance(structure, list) and len(structure) == 1:
        structure = structure[0] if isinstance(structure[0], dict) else None
    if isinstance(structure, dict):
        pairs = [(str(name), _as_text(value)) for name, value in structure.items()]
    else:
        names = "|".join(re.escape(str(name)).replace("_", "[_ ]") for name in record)
        pieces = re.split(rf"\b({names})\b[\"*]* ?(?:[:=]|is\b)", plain(given), flags=re.IGNORECASE)
        values = (re.sub(r"[,;\s]*(?:\band\b)?(?: the)?[-*\s]*$", "", piece) for piece in pieces[2::2])
        pairs = list(zip(pieces[1::2], values, strict=True))
    fields = {_field_name(name): value for name, value in pairs}
    if len(pairs) != len(record) or fields.keys() != set(map(_field_name, record)):
        return f"its fields are not {', '.join(map(str, record))}"
    for name, value in record.items():
        if fault := fault_in(fields[_field_name(name)], _as_text(value), Question(question.query)):
            return f"in {name}, {fault}"
    return ""


def _field_name(name: object) -> str:
    return re.sub(r"[\W_]+", "", fold(str(name)))
