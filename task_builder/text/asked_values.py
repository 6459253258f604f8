"""Finding, in an element's text, the value that a query asks for: the 57 of "1-20 of 57" for "How many ...?"."""

import re
from collections.abc import Sequence

from task_builder.text.statements import CLAUSE_END, Question, is_in_range, is_scale, is_year
from task_builder.text.tokens import Token, tokens_of
from task_builder.text.vocabulary import FUNCTION_WORDS

# The kinds of value that a wording asks for, the likeliest first. The wording that comes first in the query decides.
ASKING = {
    r"how many|(?<!\w )number of|the number of|\bcount\b": ("number", "duration", "months", "length", "mass"),
    r"how (tall|high|wide|deep|far)|\b(height|width|depth|distance)\b": ("length", "number"),
    r"how long|\b(length|duration)\b": ("duration", "length", "months", "number"),
    r"how heavy|\bweigh": ("mass", "number"),
    r"how old|\bage\b": ("months", "number"),
    r"how much(?!.*\bweigh)|\b(price|cost|fare|fee)s?\b": ("money", "number"),
    r"(what|which) time": ("time",),
    r"(what|which) year": ("year",),
    r"^when\b|(what|which) day|\bdate\b": ("date", "time", "year"),
    r"\b(who|whose|where|which|name|title|address)\b": (),
}
NEAR = 4  # words on each side of a value that say what it is
STEM = 4  # letters that two forms of a word share


def asked_values(text: str, question: Question) -> list[str]:
    """The parts of the text that answer the question by themselves. If that is in doubt, there are none."""
    tokens = tokens_of(text)
    places = [place for place, token in enumerate(tokens) if token.meanings and token.word != "one"]
    places = [place for place in places if not is_in_range(tokens, place) and not is_scale(tokens, place)]
    places = [place for place in places if not question.mentions(tokens[place])] or places
    kinds = _kinds_asked_for(question.query)
    if kinds is None:
        places = [place for place in places if not _is_in_a_name(tokens, place)]
    else:
        of_each_kind = ([place for place in places if _is_of_kind(tokens[place], kind)] for kind in kinds)
        places = next(filter(None, of_each_kind), [])
    closeness = {place: _closeness(tokens, place, question) for place in places}
    values = [tokens[place] for place in places if closeness[place] == max(closeness.values())]
    alone = [one for one in values if all(one.equals(other) for other in values if one.kinds & other.kinds)]
    return list(dict.fromkeys(value.text for value in alone))


def _kinds_asked_for(query: str) -> tuple[str, ...] | None:
    """None if the query does not say. No kinds at all if it asks for a name."""
    found = [(said.start(), kinds) for words, kinds in ASKING.items() if (said := re.search(words, query.lower()))]
    return min(found, key=lambda each: each[0])[1] if found else None


def _is_of_kind(token: Token, kind: str) -> bool:
    return is_year(token) if kind == "year" else kind in token.kinds


def _is_in_a_name(tokens: Sequence[Token], place: int) -> bool:
    """As in "Terminal 5" and "Yoga Ball 65 cm"."""
    token = tokens[place]
    if place == 0 or token.gap not in (" ", "-") or token.kinds & {"money", "date", "time"}:
        return False
    before = tokens[place - 1]
    return not before.text.islower() and before.word not in FUNCTION_WORDS


def _closeness(tokens: Sequence[Token], place: int, question: Question) -> float:
    """How near the value's clause has a word of the query. The word after it counts most: "3 open, 4 closed"."""
    stems = {word[:STEM] for word in question.words - FUNCTION_WORDS | question.words & {"tall", "long", "wide"}}
    best = 0.0
    for step, weight in ((1, 1.0), (-1, 0.9)):
        for distance in range(1, NEAR + 1):
            index = place + step * distance
            if not 0 <= index < len(tokens) or tokens[index].meanings:
                break
            if CLAUSE_END.search(tokens[max(index, index - step)].gap.replace(":", "")):
                break
            if tokens[index].word[:STEM] in stems:
                best = max(best, weight / distance)
    return best
