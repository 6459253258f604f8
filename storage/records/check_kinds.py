"""The kinds of check that a stored task may name.

A kind is a class, which holds its own schema. It is registered by its import path, so that nothing is imported until a
task is read. Other packages add theirs through the entry point group "wobrec.checks".
"""

from pkgutil import resolve_name

ENTRY_POINT_GROUP = "wobrec.checks"

_paths: list[str] = []


def register(*paths: str) -> None:
    """Each path has the form "module:Class"."""
    _paths.extend(path for path in paths if path not in _paths)


def installed() -> list[type]:
    from importlib.metadata import entry_points  # slow to import, and most commands read no task

    others = [entry.load() for entry in entry_points(group=ENTRY_POINT_GROUP)]
    return [*map(resolve_name, _paths), *others]
