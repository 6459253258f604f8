"""Reading WebArena-Verified's checks. `webarena_checks.py` translates them."""

import json
import re
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from urllib.parse import parse_qsl
from zipfile import ZipFile

DATA_FILE = "webarena_verified/assets/dataset/webarena-verified.json"
SITE_MARK = re.compile(r"__([A-Z]+(?:_[A-Z]+)?)__")
# Within these formats the benchmark accepts a nearby value, such as 10% more minutes or a name that is nearly the same.
TOLERANT_FORMATS = ("distance", "duration", "coordinates", "location-name")


@dataclass(frozen=True)
class Field:
    """A value in a request or its response. Any of the `options` is right, and with none it must be absent.

    `part` is "query", "form", "json", "header", "response" or "cookie". A JSON field's name is its path.
    """

    part: str
    name: str
    options: tuple[str, ...]
    format: str = ""


@dataclass(frozen=True)
class Address:
    """An address or a pattern for it, with the query's fields. Others must be absent, unless they are `ignored`."""

    base: str
    query: tuple[Field, ...]
    ignored: tuple[str, ...]


@dataclass(frozen=True)
class Event:
    """A request to any of the `addresses`. It must be sent, or be the last page, or else is `forbidden`."""

    method: str
    addresses: tuple[Address, ...]
    fields: tuple[Field, ...]
    referers: tuple[Address, ...]
    status: int
    is_last_page: bool
    is_forbidden: bool
    has_query_in_path: bool


@dataclass(frozen=True)
class Case:
    """One task's check. Each item of the `answer` is a list of alternatives."""

    number: int
    kind: str
    query: str
    is_infeasible: bool
    answer: list[list] | None
    is_ordered: bool
    has_tolerance: bool
    events: tuple[Event, ...]


def is_pattern(text):
    return text.startswith("^") and text.endswith("$")


def namings(event):
    """The event once for each name that a field may have, where a pattern such as `^path|name$` lists them."""
    choices = []
    for field in event.fields:
        names = field.name[1:-1].split("|") if re.fullmatch(r"\^[\w|]+\$", field.name) else [field.name]
        choices.append([replace(field, name=name) for name in names])
    return [replace(event, fields=fields) for fields in product(*choices)]


def read_cases(source):
    """`source` is the package's wheel, or the data file in it."""
    path = Path(source)
    text = ZipFile(path).read(DATA_FILE).decode() if path.suffix == ".whl" else path.read_text("utf-8")
    text = SITE_MARK.sub(_site_address, text)
    return [_case(task) for task in json.loads(text)]


def _site_address(mark):
    host = f"{mark[1].lower().replace('_', '-')}.test"
    return host if mark[1].endswith("HOST") else f"http://{host}"


def _case(task):
    reply, *events = task["eval"]
    expected = reply["expected"]
    items = expected.get("retrieved_data")
    schema = json.dumps(reply["results_schema"])
    return Case(
        number=task["task_id"],
        kind=expected["task_type"],
        query=task["intent"],
        is_infeasible=expected["status"] != "SUCCESS",
        answer=items and [_as_list(item) for item in items],
        is_ordered=reply.get("ordered", False),
        has_tolerance=any(f'"format": "{name}"' in schema for name in TOLERANT_FORMATS),
        events=tuple(_event(each, expected["task_type"]) for each in events),
    )


def _event(check, kind):
    expected = check["expected"]
    method = expected.get("http_method", "GET")
    ignored = (
        *(f"^{re.escape(name)}$" for name in check.get("ignored_query_params", ())),
        *check.get("ignored_query_params_patterns", ()),
    )
    query = _fields("query", expected.get("query_params"), check.get("query_params_schema"))
    urls = _as_list(expected["url"])
    headers = {name.lower(): value for name, value in expected.get("headers", {}).items()}
    referers = _as_list(headers.pop("referer", []))
    body = expected.get("post_data", {})
    has_paths = any(name.startswith("$.") and not name.startswith("$.^") for name in body)
    return Event(
        method=method,
        addresses=tuple(_address(url, query, ignored) for url in urls),
        fields=(
            *_fields("json" if has_paths or method == "PUT" else "form", body, check.get("post_data_schema")),
            *_fields("header", headers),
            *_fields("response", expected.get("response_content")),
            *_fields("cookie", expected.get("response_cookies")),
        ),
        referers=tuple(_address(url, (), ignored) for url in referers),
        status=expected.get("response_status", 200),
        is_last_page=kind == "navigate" and method == "GET",
        is_forbidden=check.get("should_not_exist", False),
        has_query_in_path=check.get("decode_base64_query", False) and bool(query) and not is_pattern(urls[0]),
    )


def _address(url, query, ignored):
    base, _, own = (url, "", "") if is_pattern(url) else url.partition("?")
    fields = (*(Field("query", name, (value,)) for name, value in parse_qsl(own)), *query)
    kept = tuple(each for each in fields if not any(re.search(pattern, each.name) for pattern in ignored))
    return Address(base, kept, ignored)


def _fields(part, values, schema=None):
    """A list is an array in JSON, and otherwise alternatives."""
    found = []
    for key, value in (values or {}).items():
        described = (schema or {}).get("properties", {}).get(key, {})
        name, format_name = key.removeprefix("$."), described.get("items", described).get("format", "")
        if part == "json" and isinstance(value, list):
            found += [Field(part, f"{name}[{place}]", (_text(each),)) for place, each in enumerate(value)]
            found.append(Field(part, f"{name}[{len(value)}]", ()))
        else:
            options = _as_list(value)
            found.append(Field(part, name, tuple(_text(each) for each in options if each is not None), format_name))
    return tuple(found)


def _as_list(value):
    return value if isinstance(value, list) else [value]


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)
