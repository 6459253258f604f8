"""A site's rules file, for what evidence cannot settle."""

import re
from dataclasses import dataclass
from functools import lru_cache

from replay_server.requests import roles
from replay_server.requests.fields import Call
from replay_server.requests.vocabulary import ASSET_NAMES, says
from storage.errors import WobrecError

VERBS = {
    "ignore": "ignore METHOD PATH FIELD",
    "keep": "keep METHOD PATH FIELD",
    "read": "read METHOD PATH",
    "write": "write METHOD PATH",
    "beacon": "beacon METHOD PATH",
    "static": "static METHOD PATH",
    "unordered": "unordered METHOD PATH",
    "word": "word write WORD, or: word logout WORD",
}
WORD_LISTS = ("write", "logout")
FIELD_STARTS = ("path.", "query", "form", "json", "header.", "cookie.", "body", "frame", "message", "part[", "*")


@lru_cache(maxsize=4096)
def _glob(pattern: str) -> re.Pattern[str]:
    pieces = {"**": ".*", "*": "[^/]*"}
    return re.compile("".join(pieces.get(piece) or re.escape(piece) for piece in re.split(r"(\*\*?)", pattern)))


def covers(pattern: str, endpoint: str) -> bool:
    """Whether `METHOD PATH` or `METHOD URL` names an endpoint. `*` stands for a segment and `**` for any number."""
    method, place = pattern.split(" ", 1)
    its_method, its_place = endpoint.split(" ", 1)
    if "#" not in place:
        its_place = its_place.partition("#")[0]
    if place.startswith("/"):
        its_place = "/" + its_place.split("/", 3)[3]
    if method not in ("*", its_method):
        return False
    return _glob(place).fullmatch(its_place) is not None if "*" in place else place == its_place


@dataclass(frozen=True)
class Rule:
    """One line of a rules file, such as `ignore GET /search query.session`."""

    verb: str
    endpoint: str
    field: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.endpoint} {self.field}".strip()

    def names(self, field: str) -> bool:
        return _glob(self.field).fullmatch(field) is not None


@dataclass(frozen=True, kw_only=True)
class WordRule(Rule):
    """A line such as `word logout tschüss`, which adds a word to one of the vocabulary's lists for one site.

    To the calls that it `applies_to` it is a `write` rule, so it can only make a decision more cautious.
    """

    verb: str = "write"
    endpoint: str = "* /**"
    word_list: str
    word: str

    def __str__(self) -> str:
        return f"word {self.word_list} {self.word}"

    def applies_to(self, call: Call) -> bool:
        """A GET with a word of writing is most often the page that has the form, so only logging out counts there."""
        is_file = ASSET_NAMES.fullmatch(call.path[-1]) is not None
        may_log_out = self.word_list == "logout" and call.method == "GET" and not is_file
        return (may_log_out or not roles.is_safe_by_protocol(call)) and says(roles.wording(call), self.word)


def _parse_word_rule(line: str) -> WordRule:
    found = re.fullmatch(rf"word\s+({'|'.join(WORD_LISTS)})\s+([^\W_].*)", line.strip())
    if not found:
        raise WobrecError(f'"{line}" is not a rule. Write it as: {VERBS["word"]}')
    return WordRule(word_list=found[1], word=found[2])


def parse_rule(line: str) -> Rule:
    words = line.split(None, 3)
    verb, method, place, field = words + [""] * (4 - len(words))
    if verb not in VERBS:
        raise WobrecError(f'"{line}" is not a rule. A rule starts with one of: {", ".join(VERBS)}.')
    if verb == "word":
        return _parse_word_rule(line)
    if not re.match(r"/|https?://[^/]+/", place) or bool(field) != VERBS[verb].endswith("FIELD"):
        raise WobrecError(f'"{line}" is not a rule. Write it as: {VERBS[verb]}')
    return Rule(verb, f"{method.upper()} {place}", field.strip())


class Rules:
    """A site's rules, read from the text of its file. `site` is only for naming the file in an error."""

    def __init__(self, text: str, site: str = "") -> None:
        parsed = []
        for number, line in enumerate(map(str.strip, text.splitlines()), 1):
            if line and not line.startswith("#"):
                try:
                    parsed.append(parse_rule(line))
                except WobrecError as error:
                    raise WobrecError(f"sites/{site}/rules.txt, line {number}: {error}") from None
        self._rules = [rule for rule in parsed if not isinstance(rule, WordRule)]
        self._word_rules = [rule for rule in parsed if isinstance(rule, WordRule)]

    def words(self, *word_lists: str) -> list[str]:
        """The words that the site adds to these of the `WORD_LISTS`."""
        return [rule.word for rule in self._word_rules if rule.word_list in word_lists]

    def about(self, call: Call) -> list[Rule]:
        """The last has the most say, so a rule that names the endpoint outranks one about a word."""
        by_word: list[Rule] = [rule for rule in self._word_rules if rule.applies_to(call)]
        endpoint = call.endpoint if self._rules else ""
        return by_word + [rule for rule in self._rules if covers(rule.endpoint, endpoint)]


def offer(verb: str, call: Call, field: str = "") -> str:
    """The line that a user could add."""
    return str(Rule(verb, call.endpoint.replace(call.origin, "", 1), field))
