"""Translating one of WebArena-Verified's checks into a tree of our conditions."""

import json
import re
from itertools import permutations, product
from urllib.parse import urlencode, urlsplit

from webarena_tasks import is_pattern, namings

from replay_server.requests.fields import parse
from storage.records.http import Request
from storage.records.tasks import Target
from task_builder.checks.at import AtCheck
from task_builder.checks.form import FormCheck
from task_builder.checks.infeasible import InfeasibleCheck
from task_builder.checks.joined import AllCheck, AnyCheck, NotCheck
from task_builder.checks.literal import LiteralCheck

END_OF_VALUE = "(?=[&#]|$)"
END_OF_NAME = "(?=[=&#]|$)"


class Inexpressible(Exception):
    """Its message names the kind of demand for which we have no condition."""


def translate(case):
    parts = [InfeasibleCheck()] if case.is_infeasible else []
    if case.answer:
        answers = (json.dumps(items, ensure_ascii=False) for items in product(*case.answer))
        parts.append(_joined(AnyCheck, [LiteralCheck(each) for each in answers]))
    pages = [event for event in case.events if event.is_last_page]
    if len(pages) > 1:
        raise Inexpressible("two different pages that must both be the last")
    parts += [_joined(AnyCheck, [_at(event, address) for address in event.addresses]) for event in pages]
    required = [event for event in case.events if not event.is_forbidden]
    # The request for the last page is a target too, since its status and headers count.
    if required:
        ways = product(*map(namings, required))
        parts.append(_joined(AnyCheck, [FormCheck(tuple(map(_target, way)), allow_url=True) for way in ways]))
    for event in (each for each in case.events if each.is_forbidden):
        parts.append(NotCheck((FormCheck((_target(event),), allow_url=True),)))
    return _joined(AllCheck, parts)


def _joined(kind, parts):
    return parts[0] if len(parts) == 1 else kind(tuple(parts))


def _at(event, address):
    if is_pattern(address.base) or address.ignored or any(is_pattern(each.options[0]) for each in address.query):
        return AtCheck(pattern=_address_pattern(address))
    query = urlencode([(each.name, each.options[0]) for each in address.query])
    return AtCheck(url=f"{address.base}?{query}" if query else address.base)


def _target(event):
    if event.has_query_in_path:
        raise Inexpressible("a query that is written in base64 inside the path")
    pairs, patterns = {}, {"url": _either(map(_address_pattern, event.addresses))}
    if event.status > 0 and not event.is_forbidden:  # -1 stands for a request that got no answer
        patterns["status"] = str(event.status)
    if event.referers:
        patterns["header.referer"] = _either(map(_address_pattern, event.referers))
    for field in event.fields:
        if field.format == "json":
            pairs |= _leaves(_field_name(field), json.loads(field.options[0]))
        else:
            patterns[_field_name(field)] = _either(_value_pattern(each, field.format) for each in field.options)
    return Target(f"{event.method} /**", pairs, patterns=patterns)


def _field_name(field):
    if field.part in ("response", "cookie"):
        raise Inexpressible("a value in a response" if field.part == "response" else "a cookie that a response sets")
    if is_pattern(field.name):
        raise Inexpressible("a field whose name is a pattern")
    if field.name.startswith("$"):
        raise Inexpressible("items of a JSON array that are chosen by a filter")
    if field.part != "form":
        return f"{field.part}.{field.name}"
    form = Request("POST", "http://site.test/", (), urlencode({field.name: "1"}).encode())
    return next(name for name in parse(form).fields if name.startswith("form."))


def _leaves(name, document):
    """The fields of a JSON text that is sent inside the field `name`."""
    fields = parse(Request("POST", "http://site.test/", (), json.dumps(document).encode())).fields
    return {f"{name}:{path}": value for path, value in fields.items() if path.startswith("json")}


def _either(patterns):
    """With no patterns it fits only the empty text, which is how an absent field is read."""
    return "|".join(f"(?:{each})" for each in patterns)


def _value_pattern(text, format_name):
    """Like the benchmark's, our patterns ignore case, which a pair does not."""
    if is_pattern(text):
        return text
    if format_name == "string_list":
        return _either(r"\s*,\s*".join(map(re.escape, order)) for order in permutations(text.split(",")))
    if format_name == "currency":
        whole, _, cents = f"{float(text):.2f}".partition(".")
        return rf"{whole}\.{cents.rstrip('0')}0*" if int(cents) else rf"{whole}(?:\.0*)?"
    words = ("[-*+]" if format_name == "markdown" and word == "-" else re.escape(word) for word in text.split())
    return r"\s*" + r"\s+".join(words) + r"\s*"


def _address_pattern(address):
    """The address with each of the query's fields, in any order, and no other that is not ignored."""
    if is_pattern(address.base):
        base = address.base[1:-1].replace(".*", "[^?#]*")
    else:
        parts = urlsplit(address.base)
        base = re.escape(f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}")
    demands, allowed = [], [f"[^&#=]*={END_OF_VALUE}", *map(_ignored_pattern, address.ignored)]
    for field in address.query:
        option = field.options[0]
        pair = f"{_encoded(field.name)}=(?:{option[1:-1] if is_pattern(option) else _encoded(option)}){END_OF_VALUE}"
        allowed.append(pair)
        may_be_absent = re.fullmatch(option, "") if is_pattern(option) else not option
        if not may_be_absent:
            demands.append(f"(?=[^#]*[?&]{pair})")
    return f"{''.join(demands)}{base}/?(?:[?&](?:{_either(allowed)}))*(?:#.*)?"


def _ignored_pattern(name_pattern):
    """The benchmark searches for its pattern in a field's name."""
    start = "" if name_pattern.startswith("^") else "[^&#=]*?"
    return f"(?={start}{name_pattern.removeprefix('^').replace('$', END_OF_NAME)})[^&#]*"


def _encoded(text):
    """A pattern for the text in a query, however its characters are escaped."""
    spellings = []
    for character in text:
        escaped = "".join(f"%{byte:02X}" for byte in character.encode())
        plain = r"\+" if character == " " else re.escape(character)
        spellings.append(character if character.isascii() and character.isalnum() else f"(?:{plain}|{escaped})")
    return "".join(spellings)
