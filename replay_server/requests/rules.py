"""A site's rules file, for what evidence cannot settle."""

import re
from dataclasses import dataclass
from functools import lru_cache

from replay_server.requests.fields import Call
from storage.errors import WobrecError

VERBS = {
    "ignore": "ignore METHOD PATH FIELD",
    "keep": "keep METHOD PATH FIELD",
    "read": "read METHOD PATH",
    "write": "write METHOD PATH",
    "beacon": "beacon METHOD PATH",
    "static": "static METHOD PATH",
    "unordered": "unordered METHOD PATH",
}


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
    return method in ("*", its_method) and _glob(place).fullmatch(its_place) is not None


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


def parse_rule(line: str) -> Rule:
    words = line.split(None, 3)
    verb, method, place, field = words + [""] * (4 - len(words))
    if verb not in VERBS:
        raise WobrecError(f'"{line}" is not a rule. A rule starts with one of: {", ".join(VERBS)}.')
    if not re.match(r"/|https?://[^/]+/", place) or bool(field) != VERBS[verb].endswith("FIELD"):
        raise WobrecError(f'"{line}" is not a rule. Write it as: {VERBS[verb]}')
    return Rule(verb, f"{method.upper()} {place}", field.strip())


class Rules:
    """A site's rules, read from the text of its file. `site` is only for naming the file in an error."""

    def __init__(self, text: str, site: str = "") -> None:
        self._rules = []
        for number, line in enumerate(map(str.strip, text.splitlines()), 1):
            if line and not line.startswith("#"):
                try:
                    self._rules.append(parse_rule(line))
                except WobrecError as error:
                    raise WobrecError(f"sites/{site}/rules.txt, line {number}: {error}") from None

    def about(self, call: Call) -> list[Rule]:
        endpoint = call.endpoint if self._rules else ""
        return [rule for rule in self._rules if covers(rule.endpoint, endpoint)]


def offer(verb: str, call: Call, field: str = "") -> str:
    """The line that a user could add."""
    return str(Rule(verb, call.endpoint.replace(call.origin, "", 1), field))
