"""Reading a page or its data as the texts that it shows, each known to belong to the task's record or not.

The task's record goes by its `subjects`, such as an issue's title. In a list it is the row that shows one. On a page
that has one in its heading, it is all but the rows that stand beside such a row.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import lxml.html
from lxml import etree
from werkzeug.http import parse_options_header

from replay_server.ages import age_in
from replay_server.facts import NUMBER, OPAQUE, TIMING
from storage.records.http import Headers, header
from task_builder.text.words import fold, shows

HtmlElement = lxml.html.HtmlElement

ROW_TAGS = ("tr", "li", "article")
# What these show depends on the route and the hour, and not on the records. The head is not among them, since a page
# with no <body> tag may be parsed into it.
PASSING_TAGS = ("script", "style", "template", "noscript", "title", "nav", "footer", "time", "relative-time", "svg")
PASSING_ROLES = ("alert", "status", "navigation")
PASSING_CLASSES = re.compile(r"breadcrumb|flash|toast|snackbar|messagelist|(?<![\w-])(alert|notice)", re.IGNORECASE)
MOMENT = re.compile(r"\d\d?:\d\d|^\d{10,13}(\.\d+)?$")
MARKING_ATTRIBUTES = ("class", "aria-pressed", "aria-checked", "aria-label", "title")


class Shown(NamedTuple):
    """One text. `place` is its element with that one's parent, or its name in data.

    `part` is "row" in the subject's row, "other" in a row beside that, and "" elsewhere. A `value` is in a form's
    control, a `mark` is an attribute, which may be all that shows a star, and `data` is in JSON.
    """

    place: str
    text: str
    part: str
    is_own: bool
    form: str = "text"

    @property
    def is_steady(self) -> bool:
        """Whether it is likely to read the same again. A time may be a record's own, or may be the clock's."""
        return MOMENT.search(self.text) is None and age_in(self.text) is None

    @property
    def shape(self) -> tuple[str, str]:
        """The same for "3 open" and "4 open" at one place."""
        return self.place, NUMBER.sub("#", self.text)


@dataclass(frozen=True)
class Showing:
    """All that a response shows. `rows` counts the subject's row and those beside it."""

    texts: tuple[Shown, ...] = ()
    rows: int = 0

    @property
    def own(self) -> list[Shown]:
        return [each for each in self.texts if each.is_own]


def parsed_page(headers: Headers, body: bytes) -> HtmlElement | None:
    kind, options = parse_options_header(header(headers, "content-type"))
    if "html" not in kind.lower():
        return None
    try:
        return lxml.html.document_fromstring(body, lxml.html.HTMLParser(encoding=_charset(options, body)))
    except (ValueError, LookupError, etree.LxmlError):
        return None


def _charset(options: dict[str, str], body: bytes) -> str | None:
    """None leaves it to the page's own declaration. A fragment has none, and lxml would take it for Latin-1."""
    return options.get("charset") or (None if b"charset" in body[:2048].lower() else "utf-8")


def showing_of(headers: Headers, body: bytes, subjects: Sequence[str]) -> Showing:
    """With no `subjects`, everything is the record's own."""
    try:
        if body.lstrip()[:1] in (b"{", b"["):
            return _data_showing(json.loads(body), subjects)
    except (ValueError, RecursionError):
        pass  # it only began like JSON
    if (root := parsed_page(headers, body)) is not None:
        return _page_showing(root, subjects)
    lines = (_steady(line) for line in body.decode(errors="replace").splitlines())
    return Showing(tuple(Shown("", line, "", True) for line in lines if line))


def _steady(text: str) -> str:
    """The text on one line, or "" if it is a token or a timing, which would not read the same again."""
    line = " ".join(text.split())
    return "" if OPAQUE.fullmatch(line) or TIMING.search(line) else line


def _naming(texts: Sequence[str], subjects: Sequence[str]) -> set[str]:
    """The texts that name a subject. Where one is "Fence", "Paint the fence" names another record."""
    found: set[str] = set()
    for subject in subjects:
        containing = {text for text in texts if shows(text, subject)}
        found |= {text for text in containing if fold(text) == fold(subject)} or containing
    return found


def _page_showing(root: HtmlElement, subjects: Sequence[str]) -> Showing:
    pieces = list(_pieces(root))
    naming = _naming([text for _, text, form in pieces if form == "text"], subjects)
    named = [element for element, text, form in pieces if form == "text" and text in naming]
    own_rows = {row for row in map(_row_around, named) if row is not None}
    beside = {each for row in own_rows for each in _rows_like(row)} - own_rows
    headings = [each.text_content() for each in root.iter("title", "h1", "h2") if _row_around(each) not in own_rows]
    is_about = any(shows(heading, subject) for heading in headings for subject in subjects)
    # A record's form may name it only in a field.
    in_fields = {fold(text) for _, text, form in pieces if form == "value"}
    is_about = is_about or (not named and not in_fields.isdisjoint(map(fold, subjects)))
    is_all_own = not subjects or is_about or (bool(named) and not own_rows)
    parts = {element: "other" for row in beside for element in row.iter()}
    parts |= {element: "row" for row in own_rows for element in row.iter()}
    texts = []
    for element, text, form in pieces:
        part = parts.get(element, "")
        texts.append(Shown(_place_of(element), text, part, part == "row" or (is_all_own and not part), form))
    return Showing(tuple(texts), len(own_rows | beside))


def _pieces(root: HtmlElement) -> Iterator[tuple[HtmlElement, str, str]]:
    """Each text with its element and its form, in the page's order."""
    walk = etree.iterwalk(root, events=("start", "end", "comment"))
    for event, element in walk:
        found: list[tuple[HtmlElement | None, str, str]] = []
        if event != "start":
            found = [(element.getparent(), element.tail or "", "text")]
        elif _is_passing(element):
            walk.skip_subtree()
        else:
            found = [(element, text, form) for text, form in _texts_of(element)]
        for holder, text, form in found:
            if holder is not None and (line := _steady(text)):
                yield holder, line, form


def _is_passing(element: HtmlElement) -> bool:
    if element.tag in PASSING_TAGS or element.get("role") in PASSING_ROLES:
        return True
    return element.tag not in ("html", "body") and PASSING_CLASSES.search(element.get("class", "")) is not None


def _texts_of(element: HtmlElement) -> Iterator[tuple[str, str]]:
    kind = element.get("type", "").lower()
    if element.tag == "textarea" or (element.tag == "option" and element.get("selected") is not None):
        yield element.text or "", "value"
    elif element.tag == "input" and kind in ("checkbox", "radio"):
        yield f"{element.get('value', '')} {'off' if element.get('checked') is None else 'on'}", "value"
    elif element.tag == "input" and kind not in ("hidden", "password"):
        yield element.get("value", ""), "value"
    elif element.tag != "option":
        yield element.text or "", "text"
    yield from ((f"{name}={value}", "mark") for name in MARKING_ATTRIBUTES if (value := element.get(name)))


def _place_of(element: HtmlElement) -> str:
    parent = element.getparent()
    return _name_of(element) if parent is None else f"{parent.tag!s} > {_name_of(element)}"


def _name_of(element: HtmlElement) -> str:
    """Its tag and name, or else its classes, without the numbers that a page may make up."""
    words = [name] if (name := element.get("name")) else element.get("class", "").split()
    return NUMBER.sub("#", OPAQUE.sub("#", ".".join([str(element.tag), *words])))


def _row_around(element: HtmlElement) -> HtmlElement | None:
    """The nearest item of a list: by its tag, or else by having neighbours that are built as it is."""
    around = [element, *element.iterancestors()]
    repeated = (each for each in around if each.tag in ("div", "section") and len(each) and len(_rows_like(each)) > 1)
    tagged = (each for each in around if each.tag in ROW_TAGS)
    candidates = [row for row in (next(tagged, None), next(repeated, None)) if row is not None]
    # A table's row may hold repeated blocks of its own.
    if candidates and candidates[0].tag == "tr":
        return candidates[0]
    return min(candidates, key=around.index, default=None)


def _rows_like(row: HtmlElement) -> list[HtmlElement]:
    parent = row.getparent()
    siblings = [] if parent is None else [each for each in parent if each.tag == row.tag]
    if row.tag in ROW_TAGS:
        return siblings
    return [each for each in siblings if row.get("class") and _build_of(each) == _build_of(row)] or [row]


def _build_of(row: HtmlElement) -> list[tuple[object, list[str]]]:
    """The tag and first class of a row and of its first child. Later classes tend to be its state."""
    return [(each.tag, each.get("class", "").split()[:1]) for each in (row, *row.findall("*")[:1])]


class _Leaf(NamedTuple):
    """`items` are the list items around it, outermost first, each as its list's id and its position there."""

    name: str
    text: str
    items: tuple[tuple[int, int], ...]


def _data_showing(data: Any, subjects: Sequence[str]) -> Showing:
    leaves = list(_leaves(data, "", ()))
    naming = _naming([each.text for each in leaves], subjects)
    named = [each for each in leaves if each.text in naming]
    own_rows = {each.items[-1] for each in named if each.items}
    lists = {own_list for own_list, _ in own_rows}
    is_all_own = not subjects or any(not each.items for each in named)
    texts = []
    for leaf in leaves:
        is_beside = any(own_list in lists for own_list, _ in leaf.items)
        part = "row" if own_rows.intersection(leaf.items) else ("other" if is_beside else "")
        texts.append(Shown(leaf.name, leaf.text, part, part == "row" or (is_all_own and not part), "data"))
    return Showing(tuple(texts), len({item for leaf in leaves for item in leaf.items if item[0] in lists}))


def _leaves(value: Any, name: str, items: tuple[tuple[int, int], ...]) -> Iterator[_Leaf]:
    if isinstance(value, dict):
        # Records may be filed by their ids, and not in a list.
        is_filing = len(value) > 1 and all(isinstance(each, dict) for each in value.values())
        is_filing = is_filing and len({frozenset(each) for each in value.values()}) == 1
        for position, (key, inner) in enumerate(value.items()):
            yield from _leaves(inner, key, (*items, (id(value), position)) if is_filing else items)
    elif isinstance(value, list):
        for position, inner in enumerate(value):
            yield from _leaves(inner, name, (*items, (id(value), position)) if isinstance(inner, dict) else items)
    elif line := _steady(value if isinstance(value, str) else json.dumps(value)):
        yield _Leaf(name, line, items)
