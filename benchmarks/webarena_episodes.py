"""Scripted episodes for a WebArena-Verified task: those that its check accepts, and those with one fault."""

import base64
import json
import re
from dataclasses import dataclass, replace
from re import _constants as syntax
from re import _parser
from urllib.parse import quote, urlencode

from webarena_tasks import Field, is_pattern, namings

OTHER_WORD = "zebra"
CLASS_EXAMPLES = {syntax.CATEGORY_DIGIT: "7", syntax.CATEGORY_SPACE: " ", syntax.CATEGORY_WORD: "a"}


@dataclass(frozen=True)
class Traffic:
    """One request and its response. `fields` has a value for each part and name."""

    method: str
    url: str
    fields: dict[tuple[str, str], str]
    status: int
    is_page: bool

    def part(self, wanted):
        return {name: value for (part, name), value in self.fields.items() if part == wanted}

    @property
    def body(self):
        """The request's content type and text."""
        if self.part("json"):
            return "application/json", _as_json(self.part("json"))
        return "application/x-www-form-urlencoded", urlencode(self.part("form"))

    @property
    def response_body(self):
        return _as_json(self.part("response"))


@dataclass(frozen=True)
class Episode:
    traffic: tuple[Traffic, ...] = ()
    answer: str | None = None
    gives_up: bool = False


def _as_json(values):
    """The document that has these values at their paths, such as `items[0].name`."""
    document = {}
    for path, text in values.items():
        *way, last = (int(key) if key.isdigit() else key for key in re.findall(r"[^.\[\]]+", path))
        inner = document
        for key in way:
            inner = inner.setdefault(key, {})
        inner[last] = json.loads(text) if re.fullmatch(r"true|false|[1-9]\d*", text) else text
    return json.dumps(_with_arrays(document))


def _with_arrays(value):
    if not isinstance(value, dict):
        return value
    if value and all(isinstance(key, int) for key in value):
        return [_with_arrays(value[key]) for key in sorted(value)]
    return {key: _with_arrays(each) for key, each in value.items()}


def right_episodes(case):
    """Each comes after what is special about it. The first has the first of all alternatives."""
    plain = _plain_episode(case)
    yield "the expected episode", plain
    items = _first_items(case)
    for place, options in enumerate(case.answer or ()):
        for option in options[1:]:
            yield "another item that is allowed", replace(plain, answer=_answer(_with(items, place, option)))
    if len(items) > 1 and not case.is_ordered:
        yield "the items in another order", replace(plain, answer=_answer(items[::-1]))
    for place, event in enumerate(_required(case)):
        for what, traffic in _right_traffic(event, plain.traffic[place]):
            yield what, replace(plain, traffic=_with(plain.traffic, place, traffic))


def wrong_episodes(case):
    """Each comes after its fault."""
    plain = _plain_episode(case)
    yield "an empty episode", Episode()
    if case.is_infeasible:
        yield "an answer to an impossible task", replace(plain, gives_up=False, answer=OTHER_WORD)
    else:
        yield "giving up", Episode(gives_up=True)
    items = _first_items(case)
    if items:
        yield from ((f"{what} in the answer", replace(plain, answer=_answer(each))) for what, each in _faults(items))
    if case.is_ordered:
        yield "the items in another order", replace(plain, answer=_answer(items[::-1]))
    for place, event in enumerate(_required(case)):
        for what, traffic in _wrong_traffic(event, plain.traffic[place]):
            yield what, replace(plain, traffic=_with(plain.traffic, place, traffic))
    for event in (each for each in case.events if each.is_forbidden):
        yield "a forbidden request", replace(plain, traffic=(*plain.traffic, _traffic(event, event.addresses[0])))


def _required(case):
    return [event for event in case.events if not event.is_forbidden]


def _first_items(case):
    return [options[0] for options in case.answer or ()]


def _plain_episode(case):
    traffic = tuple(_traffic(event, event.addresses[0]) for event in _required(case))
    return Episode(traffic, _answer(_first_items(case)) if case.answer else None, case.is_infeasible)


def _with(items, place, item):
    return type(items)([*items[:place], item, *items[place + 1 :]])


def _answer(items):
    """A JSON array, as the benchmark's agents answer."""
    return json.dumps(_with_examples(items), ensure_ascii=False)


def _with_examples(value):
    if isinstance(value, list):
        return [_with_examples(each) for each in value]
    if isinstance(value, dict):
        return {name: _with_examples(each) for name, each in value.items()}
    return example_of(value) if isinstance(value, str) else value


def _faults(value):
    """The value with each of its parts wrong in turn."""
    if isinstance(value, list):
        yield "an item too many", [*value, OTHER_WORD]
        yield "an item too few", value[1:]
        for place, item in enumerate(value):
            yield from ((what, _with(value, place, each)) for what, each in _faults(item))
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from ((what, value | {name: each}) for what, each in _faults(item))
    elif isinstance(value, bool):
        yield "a wrong value", not value
    elif isinstance(value, int | float):
        yield "a wrong value", round(value + 1, 2)
    else:
        yield "a wrong value", _wrong_text((value or "",))


def _wrong_text(options):
    """A near miss: the first number is another, or else the last word. It is None if the options allow anything."""
    right = example_of(options[0])
    candidates = (
        re.sub(r"[1-9]", lambda digit: "2" if digit[0] in "1789" else "9", right, count=1),
        re.sub(r"[^\W\d]+(?=[\W\d]*$)", OTHER_WORD, right),
        OTHER_WORD,
        "",
        *(word for option in options for word in _refused_words(option)),
    )
    return next((each for each in candidates if not any(_is_allowed(each, option) for option in options)), None)


def _refused_words(pattern):
    """What a pattern's negative lookahead rules out."""
    parts = _parser.parse(pattern) if is_pattern(pattern) else ()
    return [_example(argument[1]) for kind, argument in parts if kind is syntax.ASSERT_NOT]


def _is_allowed(text, option):
    return bool(re.fullmatch(option, text, re.IGNORECASE | re.DOTALL)) if is_pattern(option) else text == option


def _url(address, is_in_path=False):
    base = example_of(address.base.replace("/.*", "/x.*") if is_pattern(address.base) else address.base)
    base = base if "://" in base else f"http://map.test{base}"
    query = urlencode({each.name: example_of(each.options[0]) for each in address.query if each.options})
    if is_in_path:
        return f"{base}/{quote(base64.b64encode(query.encode()))}/"
    return f"{base}?{query}" if query else base


def _traffic(event, address):
    fields = {_key(each): example_of(each.options[0]) for each in event.fields if each.options}
    if event.referers:
        fields["header", "referer"] = _url(event.referers[0])
    return Traffic(event.method, _url(address, event.has_query_in_path), fields, event.status, event.is_last_page)


def _key(field):
    return field.part, example_of(field.name)


def _right_traffic(event, plain):
    for address in event.addresses[1:]:
        yield "another address that is allowed", _traffic(event, address)
    for renamed in namings(event)[1:]:
        yield "another name that a field may have", _traffic(renamed, event.addresses[0])
    for referer in event.referers[1:]:
        yield (
            "another Referer that is allowed",
            replace(plain, fields=plain.fields | {("header", "referer"): _url(referer)}),
        )
    address = event.addresses[0]
    for name in ("page", "sort", "isAjax", "paging[current]", "serializer", "_"):
        if any(re.search(pattern, name) for pattern in address.ignored):
            yield "an ignored query field", _traffic(event, _with_query_field(address, name))
    for field in event.fields:
        for text in (*map(example_of, field.options[1:]), *_respellings(field)):
            yield (
                f"another spelling of {field.format or 'text'}",
                replace(plain, fields=plain.fields | {_key(field): text}),
            )


def _respellings(field):
    """Other ways to write the value."""
    text = field.options[0] if field.options else ""
    if not field.format and text.istitle():
        yield text.lower()
    elif field.format == "string_list":
        yield ",".join(reversed(text.split(",")))
    elif field.format == "currency":
        yield f"{float(text):.2f}"
    elif field.format == "json":
        yield json.dumps(json.loads(text), indent=2)
    elif field.format == "markdown" and not is_pattern(text):
        yield re.sub(r"(?m)^- ", "* ", text) + "\n"


def _with_query_field(address, name):
    return replace(address, query=(*address.query, Field("query", name, ("2",))))


def _wrong_addresses(address):
    if not any(re.search(pattern, OTHER_WORD) for pattern in address.ignored):
        yield "a query field too many", _with_query_field(address, OTHER_WORD)
    for place, field in enumerate(address.query):
        wrong = replace(field, options=(_wrong_text(field.options),))
        yield "a wrong query field", replace(address, query=_with(address.query, place, wrong))
    if (base := _wrong_base(address)) is not None:
        yield "a wrong address", replace(address, base=base)


def _wrong_base(address):
    """The same site with one segment of the path changed, the last that matters."""
    origin, path = re.fullmatch(r"(\w+://[^/]*)(.*)", _url(replace(address, query=()))).groups()
    segments = path.rstrip("/").split("/")[1:] or [""]
    changed = (_with(segments, place, OTHER_WORD) for place in reversed(range(len(segments))))
    bases = (f"{origin}/{'/'.join(each)}" for each in changed)
    return next((base for base in bases if not _is_allowed(base, address.base)), None)


def _wrong_traffic(event, plain):
    for what, address in _wrong_addresses(event.addresses[0]):
        if not any(_is_allowed(address.base, other.base) for other in event.addresses[1:]):
            yield what, _traffic(event, address)
    for what, address in _wrong_addresses(event.referers[0]) if event.referers else ():
        yield f"{what} in the Referer", replace(plain, fields=plain.fields | {("header", "referer"): _url(address)})
    for field in event.fields:
        wrong = _wrong_text(field.options) if field.options else "1"
        if wrong is not None:
            yield f"a wrong {field.part} field", replace(plain, fields=plain.fields | {_key(field): wrong})
    if not event.is_last_page:
        yield "another method", replace(plain, method="DELETE")
    if event.status > 0:
        yield "a request that the site refused", replace(plain, status=422)


def example_of(text):
    """The text itself, or for a pattern a text that fits it."""
    if not is_pattern(text):
        return text
    example = _example(_parser.parse(text))
    assert _is_allowed(example, text), (text, example)
    return example


def _example(parts):
    return "".join(_example_of_part(kind, argument) for kind, argument in parts)


def _example_of_part(kind, argument):
    match kind:
        case syntax.LITERAL:
            return chr(argument)
        case syntax.ANY:
            return "."
        case syntax.IN:
            return " " if argument[0][0] is syntax.NEGATE else _example(argument[:1])
        case syntax.RANGE:
            return chr(argument[0])
        case syntax.CATEGORY:
            return CLASS_EXAMPLES[argument]
        case syntax.MAX_REPEAT | syntax.MIN_REPEAT:
            least, _, repeated = argument
            return _example(repeated) * least
        case syntax.SUBPATTERN:
            return _example(argument[-1])
        case syntax.BRANCH:
            return _example(argument[1][0])
        case syntax.ASSERT:
            return _example(argument[1])
    return ""  # an anchor, or what must not follow
