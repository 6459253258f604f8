"""Reading a page's HTML without a browser: its links, its forms that ask with a GET, its files and its template."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote, urlencode, urljoin, urlsplit

import lxml.html
from lxml import etree
from lxml.html import HtmlElement
from werkzeug.http import parse_options_header

from replay_server.requests.fragments import is_route
from replay_server.requests.keys import digest
from replay_server.requests.vocabulary import SEARCH_FIELDS
from storage.records.http import Headers, header

# Attributes by which a site's script sends a control as a write or asks first: `data-method`, `hx-delete`...
ACTING_ATTRIBUTE = re.compile(r"-(method|confirm)(-|$)|^(data-)?hx-(post|put|patch|delete)$")
ACTING_HANDLER = re.compile(r"\bconfirm\w*\(|\.submit\(", re.IGNORECASE)
FILES = {
    "script": "//script/@src",
    "style": "//link[contains(@rel, 'stylesheet')]/@href",
    "image": "//img/@src",
}
SCRIPT_VALUES = re.compile(r"""\d+|"[^"\n]*"|'[^'\n]*'""")
TEMPLATE_DEPTH = 3  # levels below <body> in which the pages of one template are alike
PLACE_DEPTH = 4  # ancestors by which a link's place is named
OPTION_LIMIT = 30  # of one list


@dataclass(frozen=True, slots=True)
class Link:
    """`label` is all that it says of itself. It `acts` if a script sends it as a write, or asks before following it.

    `place` is the same for the links of one menu or column, on every page of a template.
    """

    url: str
    text: str = ""
    label: str = ""
    place: str = ""
    acts: bool = False
    nofollow: bool = False
    downloads: bool = False


@dataclass(frozen=True)
class Form:
    """A form that is sent with a GET. `values` are what it sends untouched, with its first button.

    `box` names its only text field, if it has just one, and `choices` has the other options of its lists.
    """

    action: str
    values: tuple[tuple[str, str], ...]
    box: str
    is_search: bool
    choices: tuple[tuple[str, str], ...]
    encoding: str

    def url_with(self, name: str, value: str) -> str:
        values = [(own, value if own == name else old) for own, old in self.values]
        query = urlencode(values, encoding=self.encoding, errors="xmlcharrefreplace")
        return urlsplit(self.action)._replace(query=query, fragment="").geturl()


class Page:
    """One HTML response. A body that cannot be parsed is an empty page."""

    def __init__(self, url: str, headers: Headers, body: bytes) -> None:
        self._root = lxml.html.Element("html")
        charset = parse_options_header(header(headers, "content-type"))[1].get("charset")
        with suppress(ValueError, LookupError, etree.LxmlError):
            self._root = lxml.html.document_fromstring(body, lxml.html.HTMLParser(encoding=charset))
        self._base = address(url, next(iter(self._texts("//base/@href")), "")) or url
        self._url = url

    def links(self) -> list[Link]:
        anchors = (each for each in self._root.iter("a", "area") if each.get("href") is not None)
        links = (link_of(each, address(self._base, each.get("href", ""))) for each in anchors)
        return [link for link in links if link.url]

    def files(self) -> Iterator[tuple[str, str]]:
        """The address of each script, stylesheet and picture, with its `Sec-Fetch-Dest`."""
        for kind, path in FILES.items():
            addresses = (address(self._base, each) for each in self._texts(path))
            yield from ((url, kind) for url in addresses if url)

    def forms(self) -> list[Form]:
        asking = (each for each in self._root.iter("form") if each.get("method", "get").lower() == "get")
        return [self._form(each) for each in asking if not acts(each)]

    @cached_property
    def template(self) -> str:
        """The same for pages with the same scripts and the same outer layout, whatever their content."""
        scripts = [
            SCRIPT_VALUES.sub("", each.get("src", "").partition("?")[0] or each.text or "")
            for each in self._root.iter("script")
        ]
        level = list(self._root.iter("body"))
        layout = set()
        for depth in range(TEMPLATE_DEPTH + 1):
            # The outermost elements' classes often say which kind of page it is.
            layout |= {(depth, _name_of(each, all_classes=depth < TEMPLATE_DEPTH)) for each in level}
            level = [child for each in level for child in each if isinstance(child.tag, str)]
        return digest(sorted(set(scripts)), sorted(layout))

    def _texts(self, path: str) -> list[str]:
        found = self._root.xpath(path)
        return [str(each) for each in found] if isinstance(found, list) else []

    def _form(self, form: HtmlElement) -> Form:
        values: list[tuple[str, str]] = []
        choices: list[tuple[str, str]] = []
        boxes: list[HtmlElement] = []
        has_button = False
        for control in form.iter("input", "select", "textarea", "button"):
            name = control.get("name", "")
            kind = control.get("type", "submit" if control.tag == "button" else "text").lower()
            if control.get("disabled") is not None or kind in ("button", "reset", "image", "file"):
                continue
            value: str | None = control.get("value", "")
            if control.tag == "select":
                value, others = _options_of(control)
                choices += [(name, other) for other in others if name]
            elif control.tag == "textarea":
                value = control.text or ""
            elif kind == "submit":  # Enter presses the first
                value = None if has_button else value
                has_button = True
            elif kind in ("checkbox", "radio"):
                value = control.get("value", "on") if control.get("checked") is not None else None
            elif kind in ("text", "search") and name:
                boxes.append(control)
            if name and value is not None:
                values.append((name, value))
        box = boxes[0].get("name", "") if len(boxes) == 1 else ""
        is_search = bool(box) and (
            boxes[0].get("type") == "search" or form.get("role") == "search" or box.lower() in SEARCH_FIELDS
        )
        action = address(self._base, form.get("action", "")) if form.get("action") else self._url
        encoding = self._root.getroottree().docinfo.encoding or "utf-8"
        return Form(action, tuple(values), box, is_search, tuple(choices), encoding)


def address(base: str, reference: str) -> str:
    """The web address as a browser would ask for it, or "" if it is none. Only a fragment that names a view stays."""
    try:
        parts = urlsplit(urljoin(base, reference.strip()))
    except ValueError:
        return ""
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return ""
    return parts._replace(
        path=quote(parts.path or "/", safe="/%:@!$&'()*+,;=[]|"),
        query=quote(parts.query, safe="/%:@!$&()*+,;=?[]|{}^`\\"),
        fragment=parts.fragment if is_route(parts.fragment) else "",
    ).geturl()


def link_of(element: HtmlElement, url: str) -> Link:
    ancestors = list(element.iterancestors())[:PLACE_DEPTH]
    return Link(
        url,
        text=" ".join(element.text_content().split()),
        label=label_of(element),
        place="<".join(_name_of(each) for each in ancestors),
        acts=acts(element),
        nofollow="nofollow" in element.get("rel", "").lower().split(),
        downloads=element.get("download") is not None,
    )


def element_from(markup: str) -> HtmlElement:
    """One element, from the `outerHTML` that a browser gave."""
    return lxml.html.fragment_fromstring(markup, create_parent="div")[0]


def label_of(element: HtmlElement) -> str:
    """What a control says of itself. One that is only an icon says it in a picture's name or in a class."""
    icons = list(element.iterdescendants("img", "svg", "i"))
    names = [each.get(key, "") for each in (element, *icons) for key in ("aria-label", "title", "alt")]
    classes = [icon.get("class", "") for icon in icons]
    return " ".join(" ".join([element.text_content(), *names, *classes]).split())


def acts(element: HtmlElement) -> bool:
    handlers = element.get("onclick", "") + element.get("onsubmit", "")
    return any(ACTING_ATTRIBUTE.search(name) for name in element.attrib) or bool(ACTING_HANDLER.search(handlers))


def _options_of(select: HtmlElement) -> tuple[str | None, list[str]]:
    """The value that a list sends untouched, and those of its other options."""
    options = list(select.iter("option"))
    values = [each.get("value", " ".join(each.text_content().split())) for each in options]
    selected = [value for each, value in zip(options, values, strict=True) if each.get("selected") is not None]
    chosen = next(iter(selected or values), None)
    return chosen, [value for value in values if value != chosen][:OPTION_LIMIT]


def _name_of(element: HtmlElement, all_classes: bool = False) -> str:
    """Its tag and its first class. Later classes often say what it holds, or whether it is selected."""
    classes = element.get("class", "").split()
    return re.sub(r"\d+", "", ".".join([str(element.tag), *(classes if all_classes else classes[:1])]))
