"""The JavaScript that runs in pages."""

from functools import cache
from importlib.resources import files

import orjson

WORLD = "wobrec"  # the name of the isolated world in which our scripts run


@cache
def source(*names: str) -> str:
    """The text of these files of `scripts/`, one after another."""
    return "\n".join(files("recorder.browser").joinpath(f"scripts/{name}.js").read_text("utf-8") for name in names)


def invocation(function: str, *arguments: object) -> str:
    """A JavaScript call, with its arguments written as JSON so that text stays text."""
    return f"{function}({','.join(orjson.dumps(argument).decode() for argument in arguments)})"
