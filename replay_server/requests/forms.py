"""Reading which inputs a recorded page or script declares, without running it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from html.parser import HTMLParser
from urllib.parse import urljoin

from replay_server.requests.fields import text_of
from storage.records.passwords import is_password_input

# Tags are sought in the text, and not in a parsed page, because scripts and JSON hold them too, as templates.
TAG = re.compile(r"""<(?:input|textarea|select|/?form)\b(?:"[^"]{0,2000}"|'[^']{0,2000}'|[^<>"']){0,2000}+>""", re.I)
STRING_ESCAPES = {
    '\\"': '"',
    "\\'": "'",
    "\\/": "/",
    "\\n": " ",
    "\\u003c": "<",
    "\\u003C": "<",
    "\\u003e": ">",
    "\\u003E": ">",
}
# What JSX and its like compile an input to: {type: "password", name: "kennwort"}.
PASSWORD_PROPERTY = re.compile(
    r"""\b(?:type|autocomplete)["']?\s*:[^,{}]{0,40}["'`](?:current-|new-)?password["'`]""", re.I
)
NAMING_PROPERTY = re.compile(r"""\b(name|id)["']?\s*:\s*["'`]([^"'`]{1,100})["'`]""")
PROPERTY_REACH = 300  # characters on either side of the type, in which to seek the name


@dataclass(frozen=True)
class Input:
    """One control of a form. `action` is the URL, without a query, to which it is sent. It is empty outside a form."""

    name: str
    id: str
    is_password: bool
    action: str = ""
    method: str = ""


def inputs_in(body: bytes, url: str) -> list[Input]:
    """The inputs in the response to `url`. A name is read as a request's field is, so the two agree in any charset."""
    text = body.decode(errors="surrogateescape")
    for escape, letter in STRING_ESCAPES.items():
        text = text.replace(escape, letter)
    inputs = []
    action = method = ""
    for tag in TAG.findall(text):
        attributes = _attributes_of(tag)
        if tag.lower().startswith("</form"):
            action = method = ""
        elif tag.lower().startswith("<form"):
            method = (attributes.get("method") or "GET").upper()
            with suppress(ValueError):
                action = without_query(urljoin(url, attributes.get("action", "")))
        else:
            inputs.append(
                Input(_name_in(attributes), _id_in(attributes), is_password_input(attributes), action, method)
            )
    for found in PASSWORD_PROPERTY.finditer(text):
        before = re.split("[{}]", text[max(0, found.start() - PROPERTY_REACH) : found.start()])[-1]
        after = re.split("[{}]", text[found.end() : found.end() + PROPERTY_REACH])[0]
        properties = dict(NAMING_PROPERTY.findall(f"{before} {after}"))
        inputs.append(Input(_name_in(properties), _id_in(properties), is_password=True))
    return inputs


def _name_in(attributes: dict[str, str]) -> str:
    return text_of(attributes.get("name", "").encode(errors="surrogateescape"))


def _id_in(attributes: dict[str, str]) -> str:
    """Without the bytes that are not UTF-8, like the scripts in which it is sought."""
    return attributes.get("id", "").encode(errors="ignore").decode()


def names_given_to(element_id: str, script: str) -> list[str]:
    """What a script calls an input's value: `geheim` in `{geheim: document.getElementById("p").value}`."""
    quoted = rf"""[\w$.]{{1,40}}\(["']#?{re.escape(element_id)}["']\)"""
    # Minified code has variables of one or two letters everywhere, so such an id counts only in its own page.
    is_distinct = len(element_id) > 2 or "<input" in script
    element = rf"(?:{quoted}|(?:[\w$]+\.){{0,3}}{re.escape(element_id)})" if is_distinct else quoted
    if element_id not in script:
        return []
    return re.findall(rf"""\b(\w{{1,60}})(?:["']?\s*[:=]|["']\s*,)\s*{element}\.val(?:ue\b|\(\))""", script)


def without_query(url: str) -> str:
    return re.split("[?#;]", url)[0]


class _TagReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.attributes: dict[str, str] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.attributes = {name: value or "" for name, value in attrs}


@lru_cache(maxsize=4096)
def _attributes_of(tag: str) -> dict[str, str]:
    reader = _TagReader()
    reader.feed(tag)
    return reader.attributes
