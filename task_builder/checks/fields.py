"""Comparing one request's fields with those that a target wants."""

import html
import re
from collections.abc import Mapping

import regex

from replay_server.requests.charsets import readings
from replay_server.requests.fields import Call, plain_value
from replay_server.requests.rules import covers
from storage.errors import WobrecError
from storage.records.http import header
from storage.records.tasks import Target
from task_builder.checks.view import Submission
from task_builder.text.words import fold, shows

PROSE_LENGTH = 40  # in a longer text, spaces and line breaks do not count
PATTERN_SECONDS = 1.0
# How JSON says that a field has nothing in it.
EMPTY_VALUES = ("", "=null", "=[]", "={}")


def wanted_count(target: Target) -> int:
    """How many things about its request earn credit."""
    return len(target.pairs) + len(target.patterns.keys() - {"url"})


def right_pairs(target: Target, submission: Submission) -> int:
    return wanted_count(target) - len(wrong_names(target, submission))


def wrong_names(target: Target, submission: Submission) -> list[str]:
    """The target's pairs and patterns that the request does not meet."""
    wrong = [name for name in target.pairs if not _is_right(target, name, submission)]
    patterns = ((name, pattern) for name, pattern in target.patterns.items() if name != "url")
    return wrong + [name for name, pattern in patterns if not fits(pattern, value_of(submission, name))]


def value_of(submission: Submission, name: str) -> str:
    """A field's value. "url", "status", and headers that are no fields, such as "header.referer", are read too."""
    request = submission.request
    if name in submission.call.fields:
        value = submission.call.fields[name]
        return "" if value == "=null" else plain_value(value)
    if name == "status":
        return str(submission.status or "")
    if name == "url":
        return request.url if request else ""
    return header(request.headers, name.removeprefix("header.")) if request and name.startswith("header.") else ""


def fits(pattern: str, text: str) -> bool:
    """Whether the whole text fits a regular expression. The text is an agent's, so the time is limited."""
    try:
        return regex.fullmatch(pattern, text, regex.IGNORECASE | regex.DOTALL, timeout=PATTERN_SECONDS) is not None
    except TimeoutError:
        return False
    except regex.error as error:
        raise WobrecError(f'The pattern "{pattern}" is not a regular expression: {error}. Fix it.') from None


def fits_address(target: Target, submission: Submission) -> bool:
    if not covers(target.endpoint, submission.call.endpoint):
        return False
    return "url" not in target.patterns or fits(target.patterns["url"], value_of(submission, "url"))


def is_other_record(target: Target, call: Call) -> bool:
    """Whether the call names another record than the target's."""
    named = (name for name in target.record if name in call.fields)
    return any(not is_same(plain_value(call.fields[name]), target.pairs.get(name, "")) for name in named)


def is_same(sent: str, wanted: str) -> bool:
    sent, wanted = (each.replace("\r\n", "\n").strip() for each in (sent, wanted))
    if len(wanted) > PROSE_LENGTH:
        return "".join(sent.split()) == "".join(wanted.split())
    return sent == wanted


def texts_in(value: str) -> set[str]:
    """What a field may say: in any charset, and also if an editor sent it as HTML, in which "&" is "&amp;"."""
    return {spelling for text in readings(value) for spelling in (text, html.unescape(text))}


def holds(value: str, part: str) -> bool:
    """Whether a field's text has the part as whole words."""
    return any(shows(text, part) for text in texts_in(value))


def _is_right(target: Target, name: str, submission: Submission) -> bool:
    sent, wanted = value_of(submission, name), target.pairs[name]
    if name in target.containing:
        has_text = bool(re.sub(r"<[^>]*>", "", sent).strip())
        return has_text and all(holds(sent, part) for part in target.containing[name])
    if _has_surplus(name, target, submission.call.fields):
        return False
    if wanted == "null" and name in submission.call.fields and not sent:
        return True
    if name in target.numbers and _is_same_number(sent, wanted):
        return True
    # Only a drafted target is known to be a search, whose words may have any case.
    is_search = target.replaces and submission.change == "none"
    return is_same(sent, wanted) or (is_search and fold(sent) == fold(wanted))


def _is_same_number(sent: str, wanted: str) -> bool:
    """90.00 is 90. Three zeros may be thousands, and so may a mark that the demonstration did not use."""
    mark = "," if "," in wanted else r"\."
    idle_zeros = re.compile(rf"{mark}0{{1,2}}$|(?<={mark}\d)0$")
    return idle_zeros.sub("", sent.strip()) == idle_zeros.sub("", wanted.strip())


def _has_surplus(name: str, target: Target, fields: Mapping[str, str]) -> bool:
    """Ticking the right box and one more is not right."""
    repeated, listed = re.fullmatch(r"(.*)#(\d+)", name), re.fullmatch(r"(.*)\[(\d+)\]", name)
    following = f"{repeated[1]}#{int(repeated[2]) + 1}" if repeated else f"{name}#2"
    following = f"{listed[1]}[{int(listed[2]) + 1}]" if listed else following
    return following in fields and following not in target.pairs and following not in target.others
