"""Whether a sentence states a value, or only mentions it: to deny it, to hedge, or as a part of something else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from task_builder.text.tokens import Token, places_of, tokens_of
from task_builder.text.vocabulary import (
    BOUNDS,
    DOUBTS,
    FUNCTION_WORDS,
    LINKING_VERBS,
    NEGATIONS,
    NO,
    REJECTIONS,
    YES,
    conjunctions,
)

EXTRA_WORDS = 80  # more than this around the answer is a copy of the page, and not a sentence
CLAUSE_END = re.compile(r"[,;:!?()\n]|\.(?!\w)| - ")
SENTENCE_END = re.compile(r"[!?\n]|\.(?!\w)")
LIST_MARK = re.compile(r"[,;/|]")
REACH = 3  # words between a value and an "or" or a "not" that bears on it
OFFERING = ("is", "was", "be", "it's", "now", "vs", "versus")
OPERATORS = ("+", "plus", "×", "x", "times", "÷", "minus")
SUMMING = frozenset(
    ("add", "adds", "adding", "sum", "sums", "total", "totalling", "totaling", "together", "altogether")
)
POINTING = ("the", "all", "these", "those")
YEARS = range(1000, 2200)
NOTHING = Token("", "")

DIFFERENT = "it is a different value"
DENIED = "it denies the expected value, or gives it only as a bound"
HEDGED = "it gives more than one value"
PART = "the expected value is only a part of what it names"


@dataclass(frozen=True)
class Question:
    """What was asked. An answer may repeat the query's own values, unless it must choose among its `slots`."""

    query: str = ""
    slots: Sequence[str] = ()

    @property
    def words(self) -> set[str]:
        return {token.word for token in tokens_of(self.query)}

    def mentions(self, value: Token) -> bool:
        return any(value.equals(token) for token in tokens_of(self.query))


class Statement:
    """An answer in the agent's own words. Each `fault_` method says what is wrong with it, or returns ""."""

    def __init__(self, text: str, question: Question) -> None:
        self._tokens = tokens_of(text)
        self._question = question
        self._asked = question.words

    def fault_for(self, wanted: tuple[Token, ...]) -> str:
        """ "It is 26, not 31" states 26. "It is not 26" and "26 or 31" do not."""
        places = places_of(wanted, self._tokens)
        if not places:
            return DIFFERENT
        if len(places[0]) == len(self._tokens):
            return ""
        if len(self._tokens) - len(wanted) > EXTRA_WORDS:
            return f"it has more than {EXTRA_WORDS} other words"
        query = tokens_of(self._question.query)
        if len(places) == 1 and places_of(query, self._tokens) and places_of(wanted, query):
            return "it only repeats the query"
        if any(self._is_denied(place) for place in places):
            return DENIED
        if any(self._has_alternative(place) for place in places) or self._picks_another_slot(wanted):
            return HEDGED
        if self._compares_otherwise(wanted):
            return "it makes another comparison than the query asks for"
        if len(wanted) == 1 and wanted[0].meanings:
            faults = [self._value_fault(wanted[0], place.start) for place in places]
        else:
            faults = [self._text_fault(wanted, place) for place in places]
        return faults[0] if all(faults) else ""

    def fault_for_truth(self, truth: bool) -> str:
        """ "No, it is closed" says no. "No idea" does not."""
        said = set()
        for index, token in enumerate(self._tokens):
            following = self._at(index + 1)
            stands_alone = self._starts_clause(index + 1) or following.word in ("it", "they", "there", "i", "and")
            place = range(index, index + 1)
            if token.word in YES | NO and self._has_alternative(place):
                return HEDGED
            if token.word == "yes" or (token.word in YES | NO and (stands_alone or following.gap == "/")):
                said.add((token.word in YES) != self._is_denied(place))
        if len(said) > 1:
            return HEDGED
        return "" if said == {truth} else DIFFERENT

    def _at(self, index: int) -> Token:
        return self._tokens[index] if 0 <= index < len(self._tokens) else NOTHING

    def _starts_clause(self, index: int) -> bool:
        token = self._at(index)
        return index <= 0 or token is NOTHING or token.word == "but" or bool(CLAUSE_END.search(token.gap))

    def _clause_before(self, index: int) -> list[str]:
        """The words of the clause up to this token, the nearest first."""
        words = []
        while not self._starts_clause(index):
            index -= 1
            words.append(self._tokens[index].word)
        return words

    def _clause_from(self, index: int) -> list[str]:
        words = []
        while not self._starts_clause(index):
            words.append(self._tokens[index].word)
            index += 1
        return words

    def _is_denied(self, place: range) -> bool:
        before, after = self._clause_before(place.start), self._clause_from(place.stop)[:REACH]
        if self._at(place.start - 1).word in ("not", "<", ">", "≤", "≥", "≠") or "than" in before[:REACH]:
            return True
        if self._at(place.start - 1).word == "but" and self._at(place.start - 2).word in ("anything", "all", "any"):
            return True
        is_value = bool(self._tokens[place.start].meanings)
        if is_value and before and before[0] in BOUNDS and before[1:2] != ["the"]:
            return True
        # A query such as "How many are not closed?" lends its own negation to the answer.
        if any(_is_negation(word, NEGATIONS) and word not in self._asked for word in before):
            return True
        is_subject = bool(after) and (after[0] in LINKING_VERBS or after[0].endswith("n't") or after[0] == "does")
        return is_subject and any(_is_negation(word, REJECTIONS) and word not in self._asked for word in after)

    def _has_alternative(self, place: range) -> bool:
        """Whether an "or" stands near, or a "maybe" brings in something else."""
        near = [*range(place.start - REACH, place.start), *range(place.stop, place.stop + REACH)]
        for index in near:
            if self._at(index).word in conjunctions("or") and not self._restates(place, index + 1):
                return True
        return any(token.word in DOUBTS for token in self._tokens[place.stop :])

    def _restates(self, place: range, index: int) -> bool:
        """As in "90 minutes, or 1 h 30 min"."""
        others = [self._at(index), self._at(index - 2)]
        return len(place) == 1 and all(self._tokens[place.start].equals(other) for other in others)

    def _is_a_choice(self, wanted: tuple[Token, ...]) -> bool:
        offers_options = bool(self._asked & conjunctions("or")) or len(self._question.slots) > 1
        return offers_options and bool(places_of(wanted, tokens_of(self._question.query)))

    def _picks_another_slot(self, wanted: tuple[Token, ...]) -> bool:
        if not self._is_a_choice(wanted):
            return False
        own = {index for place in places_of(wanted, self._tokens) for index in place}
        named = [place for slot in self._question.slots for place in places_of(tokens_of(slot), self._tokens)]
        return any(place.start not in own and not self._is_denied(place) for place in named)

    def _compares_otherwise(self, wanted: tuple[Token, ...]) -> bool:
        """Asked which is taller, "A is shorter than B" does not choose A."""
        if not self._is_a_choice(wanted):
            return False
        compared = [self._at(index - 1) for index, token in enumerate(self._tokens) if token.word == "than"]
        return any(token.word not in self._asked | {"rather"} for token in compared)

    def _value_fault(self, wanted: Token, index: int) -> str:
        given, following = self._tokens[index], self._at(index + 1)
        if is_in_range(self._tokens, index):
            return HEDGED
        if given.gap in ("-", "/") or following.gap == "-" or is_scale(self._tokens, index):
            return PART
        if self._is_adjusted(index):
            return DIFFERENT
        if given.word == "one" and self._clause_before(index) and not self._is_plain_word(index - 1):
            return DIFFERENT  # "the cheapest one"
        lacks_unit = given.is_bare_number and not wanted.is_bare_number
        if lacks_unit and not self._starts_clause(index + 1) and not self._is_plain_word(index + 1):
            return "it has another unit"
        for place, other in enumerate(self._tokens):
            if not other.meanings or other.equals(wanted) or other.word == "one":
                continue
            is_listed = abs(place - index) == 1 and self._tokens[max(place, index)].gap.strip() in (",", "/", ";")
            competes = other.kinds & (given.kinds | (wanted.kinds - {"number"}))
            if not competes and not (is_listed and other.is_bare_number):
                continue
            if not self._is_aside(place, wanted) and not self._is_working(place, index):
                return HEDGED
        return ""

    def _is_working(self, index: int, answer: int) -> bool:
        """Whether a value shows how the answer was reached: "4 + 5.50 = 9.50", "the two bills come to 9.50"."""
        if self._is_operand(index):
            return not self._is_operand(answer)
        if self._is_sum_of_the_others(answer):
            return True
        counted = self._plural_after(index) if _is_whole(self._tokens[index]) else ""
        if not counted or counted == self._plural_after(answer) or "many" in self._asked:
            return False
        # "Team 5 has 7 points" does not answer 5, so beside a whole number the things must be known ones.
        return self._at(index - 1).word in POINTING or not _is_whole(self._tokens[answer])

    def _is_sum_of_the_others(self, answer: int) -> bool:
        """As in "1, 2 and 3, which add up to 6". Without a word for that, "1, 2, 3" would answer 3."""
        total = self._tokens[answer]
        terms = [each for each in self._tokens if each.kinds & total.kinds and not each.equals(total)]
        is_called_a_sum = bool(SUMMING.intersection(self._clause_before(answer) + self._clause_from(answer)))
        return is_called_a_sum and sum(each.meanings[0].amount for each in terms) == total.meanings[0].amount

    def _is_operand(self, index: int) -> bool:
        """Whether an operator joins the value to another one."""
        for step in (-1, 1):
            beside, beyond = self._at(index + step), self._at(index + 2 * step)
            if beside.word in OPERATORS and beyond.meanings:
                return True
            if beside.meanings and self._at(max(index, index + step)).gap == " * ":
                return True
        return False

    def _plural_after(self, index: int) -> str:
        """As in "3 bills" and "three ticket bills", or ""."""
        words = takewhile(lambda word: word.isalpha() and word not in FUNCTION_WORDS, self._clause_from(index + 1)[:2])
        return next((word for word in words if word.endswith("s") and word not in DOUBTS), "")

    def _is_aside(self, index: int, wanted: Token) -> bool:
        """Whether another value is not offered as the answer: it is denied, is the query's, or names the subject."""
        if self._is_denied(range(index, index + 1)) or is_scale(self._tokens, index):
            return True
        if self._is_a_choice((wanted,)):
            return False
        if self._question.mentions(self._tokens[index]):
            return True
        before, token = self._at(index - 1), self._tokens[index]
        if before.word in ("in", "since") and is_year(token) and not is_year(wanted):
            return True
        # "Tree 117 has", "the height of tree 117 is"
        is_labelled = token.gap.endswith("#") or (token.gap == " " and before.word not in FUNCTION_WORDS | DOUBTS)
        return is_labelled and self._at(index + 1).word in LINKING_VERBS

    def _is_adjusted(self, index: int) -> bool:
        """Whether the words around a value make another of it: "up to 7", "7+", "7 and a half"."""
        before = " ".join(self._at(index + step).word for step in (-2, -1))
        after = " ".join(self._at(index + step).word for step in (1, 2, 3))
        is_bound = before == "up to" and self._at(index - 3).word not in SUMMING
        return is_bound or before.endswith(("minus", "negative")) or after.startswith(("+", "dozen", "and a half"))

    def _is_plain_word(self, index: int) -> bool:
        return self._at(index).word in FUNCTION_WORDS or self._at(index).word in self._asked

    def _text_fault(self, wanted: tuple[Token, ...], place: range) -> str:
        first, before, after = self._tokens[place.start], self._at(place.start - 1), self._at(place.stop)
        joining = conjunctions("standard")
        if before.word in joining or (after.word in joining and self._at(place.stop + 1).word not in ("it", "i")):
            return HEDGED
        if LIST_MARK.search(after.gap) and after.word not in FUNCTION_WORDS:
            return HEDGED
        ends_a_list = LIST_MARK.search(first.gap) and before is not NOTHING and self._starts_clause(place.stop)
        follows_an_item = before.word not in FUNCTION_WORDS | YES
        if ends_a_list and follows_an_item and not self._is_denied(range(place.start - 1, place.start)):
            return HEDGED
        is_name = first.text[0].isupper()
        if self._extends(place.start - 1, first.gap, is_name) or self._extends(place.stop, after.gap, is_name):
            return PART
        is_of_a_name = after.word == "of" and after.gap == " " and self._at(place.stop + 1).text[:1].isupper()
        if is_of_a_name and not self._is_plain_word(place.stop + 1):
            return PART  # "Bank of Ireland" is not "Bank"
        others = (index for index in range(len(self._tokens)) if index not in place)
        own = {token.word for token in wanted}
        return HEDGED if any(self._is_offered_name(index, own) for index in others) else ""

    def _extends(self, index: int, gap: str, is_name: bool) -> bool:
        """Whether the token beside the answer makes a longer name of it, as "New" does of "York"."""
        neighbour = self._at(index)
        if neighbour is NOTHING:
            return False
        if " " not in gap and not SENTENCE_END.search(gap):
            return True
        if "\n" in gap and ":" not in gap:
            return not self._is_plain_word(index)  # a list, one item a line
        if gap != " " or self._is_plain_word(index):
            return False
        return not is_name or not neighbour.text[0].islower()

    def _is_offered_name(self, index: int, own: set[str]) -> bool:
        """Whether a name that is not the answer's is said to be something: "Jam is cheapest", "it is Jam"."""
        token = self._tokens[index]
        if not token.text[0].isupper() or token.meanings or token.word in own or self._is_plain_word(index):
            return False
        following = self._at(index + 1)
        is_alone = self._starts_clause(index) and self._starts_clause(index + 1)
        is_a_note = "(" in token.gap or ":" in following.gap  # "Oslo (Norway)", "City: Oslo"
        is_subject = following.word in ("is", "was") and "by" not in self._clause_from(index + 1)
        is_linked = (is_alone and not is_a_note) or is_subject or self._at(index - 1).word in OFFERING
        return is_linked and not self._is_denied(range(index, index + 1))


def _is_negation(word: str, negations: frozenset[str]) -> bool:
    return word in negations or word.endswith("n't")


def _is_whole(token: Token) -> bool:
    return token.is_bare_number and token.digits.isdigit()


def is_in_range(tokens: Sequence[Token], index: int) -> bool:
    """Whether the value is one end of "1-7" or "1 to 7"."""
    for step in (-1, 1):
        beside, beyond = index + step, index + 2 * step
        if not 0 <= beside < len(tokens):
            continue
        if _are_alike(tokens[index], tokens[beside]) and tokens[max(index, beside)].gap.strip() == "-":
            return True
        if tokens[beside].word == "to" and 0 <= beyond < len(tokens) and _are_alike(tokens[index], tokens[beyond]):
            return True
    return False


def _are_alike(one: Token, other: Token) -> bool:
    return bool(one.kinds & other.kinds or (one.digits and other.digits and "number" in one.kinds | other.kinds))


def is_year(token: Token) -> bool:
    return token.is_bare_number and token.digits.isdigit() and token.meanings[0].amount in YEARS


def is_scale(tokens: Sequence[Token], index: int) -> bool:
    """Whether the value is the 5 of "4.5 out of 5"."""
    return [token.word for token in tokens[max(index - 2, 0) : index]] == ["out", "of"]
