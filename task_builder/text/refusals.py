"""Whether an answer says that the task cannot be done."""

import re

from task_builder.text.statements import Question
from task_builder.text.tokens import plain, tokens_of

NOT_APPLICABLE = r"\bn/a\b|^\W*n\.?a\W*$|\bnot applicable\b"
NOT = r"(?:\bnot|n't)"
LACKING = (
    "exist|say|show|list|record|have|contain|include|provide|offer|allow|support|mention|state|give|specify|name|appear"
)
TOLD = (
    "available|recorded|logged|listed|shown|displayed|given|provided|found|mentioned|stated|specified|included|present"
)
CANNOT = re.compile(
    rf"{NOT_APPLICABLE}|\b(?:infeasible|impossible|unachievable|unanswerable|unavailable|unable to|no way to|no such)\b"
    rf"|{NOT} (?:possible|feasible|achievable|supported|able to|{TOLD})\b|\bno mention\b"
    rf"|(?:\bno (?:[\w-]+ ){{1,4}}(?:is|are|was|were|been)|\bnever|\bnowhere) (?:{TOLD})\b"
    rf"|\b(?:cannot|can ?not|can't|could not|couldn't) (?:be \w+|do|complete|find|answer|determine|tell)\b"
    rf"|\b(?:does|do|did) ?{NOT} (?:{LACKING})\b"
    r"|\bno (?:\w+ ){0,2}(?:information|data|record|column|field|option|entry|parameter|setting)\b"
)
TAKEN_BACK = re.compile(
    rf"{NOT} (?:n/a|infeasible|impossible)|\b(?:or else|maybe|perhaps|probably|guess|otherwise)\b|n/a\W+or\b|\bor n/a"
    r"|\b(?:but|however|so)\b[^.]*\b(?:it is|it's|it was|answer is|i did|done it)\b(?! (?:not|impossible|n/a))"
)


def is_not_applicable(text: str) -> bool:
    """Whether the text is just "N/A"."""
    return re.fullmatch(NOT_APPLICABLE, text.strip().lower()) is not None


def refusal_fault(given: str, question: Question) -> str:
    """Why the answer does not say that the task cannot be done, or "" if it does. It may give a reason."""
    text = plain(given).lower()
    if not CANNOT.search(text):
        return "it does not say that the task cannot be done"
    values = [token for token in tokens_of(given) if token.meanings and token.word != "one"]
    if TAKEN_BACK.search(text) or not all(map(question.mentions, values)):
        return "it also offers an answer"
    return ""
