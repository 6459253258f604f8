"""The parts of a result or a function that a program relies on."""

import inspect
import re

ID = re.compile(r"\b[a-z][0-9a-f]{10,16}\b")
JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}


def keys_of(value, path=""):
    """Each key's path with its JSON type: `.tasks[].id string`. A list or an object with nothing in it is `empty`."""
    if isinstance(value, dict | list | tuple) and not value:
        return {f"{path} empty"}
    if isinstance(value, dict):
        return set().union(*(keys_of(each, f"{path}.{ID.sub('ID', name)}") for name, each in value.items()))
    if isinstance(value, list | tuple):
        return set().union(*(keys_of(each, f"{path}[]") for each in value))
    return {f"{path} {JSON_TYPES[type(value)]}"}


def printed_keys(printed):
    return {name: sorted(set().union(*map(keys_of, results))) for name, results in printed.items()}


def lost_keys(promised, found):
    """A key may have been added. One that held nothing may hold anything, and a list may have no items this time."""
    empty_lists = tuple(f"{key.removesuffix(' empty')}[]" for key in found if key.endswith(" empty"))
    lost = []
    for key in set(promised) - set(found):
        path, _, kind = key.rpartition(" ")
        is_there = any(each.startswith((f"{path} ", f"{path}.", f"{path}[]")) for each in found)
        if not (is_there and kind in ("empty", "null")) and not path.startswith(empty_lists):
            lost.append(key)
    return sorted(lost)


def only_as_in(promised, value):
    """`value` without the keys that were added since."""
    if isinstance(promised, dict) and isinstance(value, dict):
        return {name: only_as_in(promised[name], each) for name, each in value.items() if name in promised}
    if isinstance(promised, list) and isinstance(value, list) and len(promised) == len(value):
        return [only_as_in(*pair) for pair in zip(promised, value, strict=True)]
    return value


def parameters_of(function):
    """Each parameter's name, kind and default. A default that is no plain value counts only as being there."""
    described = []
    for each in inspect.signature(function).parameters.values():
        is_plain = isinstance(each.default, str | int | float | tuple | None)
        default = "required" if each.default is each.empty else repr(each.default) if is_plain else "optional"
        described.append([each.name, each.kind.name, default])
    return described
