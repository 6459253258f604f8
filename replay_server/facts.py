"""Reading a response as facts, and finding the facts in which two readings of it differ.

A fact is one piece of text at one place: a text node or an attribute of a page, a leaf of JSON, a line of anything
else. Comparing facts and not bytes lets a clock in the footer be told apart from a new row in the list.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import lxml.html
from lxml import etree
from werkzeug.http import parse_options_header

from replay_server.ages import has_only_aged
from storage.records.http import Headers, header

SHELL_TEXTS = 10
TWINS_LIMIT = 8  # new facts of one shape that are tried as a later reading of a clock

# A session's or a form's token: a long run of letters and digits, with a digit in it and no space.
OPAQUE = re.compile(r"(?<![\w+/=-])(?=[\w+/-]*\d)(?=[\w+/-]*[A-Za-z\d]{12})[\w+/-]{16,}={0,2}", re.ASCII)
TIMING = re.compile(r"\d+(?:\.\d+)?\s?(?:ms|µs)\b")
NUMBER = re.compile(r"\d+(?:[.:]\d+)*")
TIME_OF_DAY = re.compile(r"\d\d?:(\d\d)(?::(\d\d))?(?:\.\d+)?")
EPOCH = re.compile(r"(\d{10})(?:\d{3}){0,3}(?:\.\d+)?")
CLOCK_SLACK_SECONDS = 90
UNREADABLE = (ValueError, LookupError, RecursionError, etree.LxmlError)
ZONE_STEP_SECONDS = 15 * 60  # every time zone is a multiple of this away from UTC


class Fact(NamedTuple):
    place: str
    text: str

    @property
    def shape(self) -> tuple[str, str]:
        """The same for "3 items" and "4 items" at one place."""
        return self.place, NUMBER.sub("#", self.text)

    @property
    def is_visible(self) -> bool:
        """Whether it is text that a page shows, or data, and not an attribute or a part of a script."""
        return "@" not in self.place and not self.place.endswith(("/script", "/style"))

    @property
    def may_be_address(self) -> bool:
        """Whether a later request could be made from it: an attribute, a script, or data."""
        return not self.place.startswith("html") or not self.is_visible


@dataclass(frozen=True)
class Reading:
    """What one response said, and when, in Unix seconds."""

    status: int
    facts: tuple[Fact, ...]
    at: float

    def shows(self, text: str) -> bool:
        wanted = " ".join(text.split())
        return any(wanted in fact.text for fact in self.facts if fact.is_visible or fact.place.endswith("@value"))

    def has_fact(self, text: str) -> bool:
        """Whether the text stands by itself somewhere, as an item of a list does."""
        wanted = " ".join(text.split())
        return any(wanted == fact.text for fact in self.facts if fact.is_visible)


@dataclass(frozen=True)
class Change:
    """The facts that only the earlier reading has, and those that only the later has."""

    gone: tuple[Fact, ...] = ()
    new: tuple[Fact, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.gone or self.new)


def read(status: int, headers: Headers, body: bytes, at: float) -> Reading:
    return Reading(status, tuple(facts_of(headers, body)), at)


def facts_of(headers: Headers, body: bytes) -> Iterator[Fact]:
    kind, options = parse_options_header(header(headers, "content-type"))
    for place, text in _pieces(kind.lower(), options.get("charset"), body):
        if words := " ".join(text.split()):
            yield Fact(place, words)


def is_shell(headers: Headers, body: bytes) -> bool:
    """Whether it is a page that has scripts and no link, and so little text that the scripts must be what fills it."""
    found = [fact for fact in facts_of(headers, body) if fact.place.startswith("html")]
    has_script = any("/script" in fact.place for fact in found)
    return has_script and sum(fact.is_visible for fact in found) <= SHELL_TEXTS and not links_of(headers, body)


def links_of(headers: Headers, body: bytes) -> list[tuple[str, str]]:
    """The address and the label of each link of a page."""
    _, options = parse_options_header(header(headers, "content-type"))
    try:
        links = _document(options.get("charset"), body).iterfind(".//a[@href]")
    except UNREADABLE:
        return []
    return [
        (link.get("href", ""), link.text_content().strip() or link.get("aria-label") or link.get("title", ""))
        for link in links
    ]


def _document(charset: str | None, body: bytes) -> lxml.html.HtmlElement:
    return lxml.html.document_fromstring(body, lxml.html.HTMLParser(encoding=charset))


def _pieces(kind: str, charset: str | None, body: bytes) -> Iterator[tuple[str, str]]:
    try:
        if body.lstrip()[:1] in (b"{", b"["):
            return iter(list(_leaves("", json.loads(body))))
        if "html" in kind:
            return _nodes(_document(charset, body))
    except UNREADABLE:
        pass  # it is not what it claims to be, so it is compared line by line
    return (("", line) for line in body.decode(errors="replace").splitlines())


def _leaves(place: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(f"{place}.{name}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(f"{place}[]", inner)
    else:
        yield place, value if isinstance(value, str) else json.dumps(value)


def _nodes(root: lxml.html.HtmlElement) -> Iterator[tuple[str, str]]:
    path: list[str] = []
    for event, element in etree.iterwalk(root, events=("start", "end", "comment")):
        if event == "start":
            path.append(_name_of(element))
            place = "/".join(path)
            for attribute, value in element.attrib.items():
                yield f"{place}@{attribute!s}", str(value) or "(set)"
            # A script may hold the page's data beside a timestamp, so it is split into statements.
            text = element.text or ""
            for piece in re.split(r"[;,\n]", text) if element.tag == "script" else [text]:
                yield place, piece
            continue
        if event == "end":
            path.pop()
        yield "/".join(path), element.tail or ""


def _name_of(element: etree._Element) -> str:
    """Its tag and what tells it from its siblings, without the numbers that a page may make up."""
    label = element.get("name") or element.get("id") or element.get("class") or ""
    return f"{element.tag!s}.{NUMBER.sub('#', OPAQUE.sub('#', label))}".rstrip(".")


def change_between(before: Reading, after: Reading, noise: Sequence[Reading] = ()) -> Change:
    """The facts that differ, apart from noise.

    `noise` has readings of the same thing that were taken with nothing between them. Whatever differs among those
    differs by itself.
    """
    if before.status != after.status:
        return Change((Fact("status", str(before.status)),), (Fact("status", str(after.status)),))
    unsteady = _Noise(noise or [after])
    old, new = unsteady.without(before), unsteady.without(after)
    gone, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    if not gone and not added and old != new and not unsteady.shuffles:
        first = next(place for place in range(len(old)) if old[place] != new[place])
        return Change((old[first],), (new[first],))
    change = _without_clocks(list(gone.elements()), list(added.elements()), before.at, after.at)
    return _without_ages(change, before.at <= after.at)


class _Noise:
    """What differs between readings that have nothing between them."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self._shapes: set[tuple[str, str]] = set()
        self._places: set[str] = set()
        first = _masked(readings[0])
        for other in map(_masked, readings[1:]):
            one, two = Counter(first), Counter(other)
            self._shapes |= {fact.shape for fact in (one - two) + (two - one)}
            # Where the words differ too, as in a rotating advertisement, nothing at that place can be relied on.
            shapes, other_shapes = (Counter(fact.shape for fact in each) for each in (first, other))
            self._places |= {place for place, _ in (shapes - other_shapes) + (other_shapes - shapes)}
        self.shuffles = any(self.without(each) != self.without(readings[0]) for each in readings[1:])

    def without(self, reading: Reading) -> list[Fact]:
        facts = _masked(reading)
        if not self._shapes:
            return facts
        return [fact for fact in facts if fact.place not in self._places and fact.shape not in self._shapes]


def _masked(reading: Reading) -> list[Fact]:
    return [Fact(place, TIMING.sub("…", OPAQUE.sub("…", text))) for place, text in reading.facts]


def _without_clocks(gone: list[Fact], added: list[Fact], then: float, now: float) -> Change:
    """A clock that shows minutes reads the same twice running, so it is known by telling the time."""
    candidates: dict[tuple[str, str], list[Fact]] = defaultdict(list)
    for fact in added:
        candidates[fact.shape].append(fact)
    left = []
    for old in gone:
        twins = candidates[old.shape]
        ticked = next((new for new in twins[:TWINS_LIMIT] if _only_ticked(old.text, new.text, then, now)), None)
        if ticked:
            twins.remove(ticked)
        else:
            left.append(old)
    return Change(tuple(left), tuple(fact for twins in candidates.values() for fact in twins))


def _without_ages(change: Change, is_in_order: bool) -> Change:
    """An age of "5 minutes ago" becomes "1 hour ago" by itself. `is_in_order` says that what is gone was read first."""
    if not change.gone or not change.new:
        return change
    candidates: dict[str, list[Fact]] = defaultdict(list)
    for fact in change.new:
        candidates[fact.place].append(fact)
    left, aged = [], Counter[Fact]()
    for old in change.gone:
        twins = candidates[old.place]
        for new in twins[:TWINS_LIMIT]:
            earlier, later = (old, new) if is_in_order else (new, old)
            if has_only_aged(earlier.text, later.text):
                twins.remove(new)
                aged[new] += 1
                break
        else:
            left.append(old)
    return Change(tuple(left), tuple((Counter(change.new) - aged).elements()))


def _only_ticked(old: str, new: str, then: float, now: float) -> bool:
    pairs = zip(NUMBER.findall(old), NUMBER.findall(new), strict=False)
    return all(one == other or (_tells_time(one, then) and _tells_time(other, now)) for one, other in pairs)


def _tells_time(number: str, moment: float) -> bool:
    """Whether a number is `moment` as a Unix time, or as a time of day in some zone."""
    if epoch := EPOCH.fullmatch(number):
        return abs(int(epoch[1]) - moment) < CLOCK_SLACK_SECONDS
    if clock := TIME_OF_DAY.fullmatch(number):
        shown = 60 * int(clock[1]) + int(clock[2] or 0)
        ahead = (shown - moment) % ZONE_STEP_SECONDS
        return min(ahead, ZONE_STEP_SECONDS - ahead) < CLOCK_SLACK_SECONDS
    return False
