"""The JavaScript that runs in pages."""

from functools import cache
from importlib.resources import files

import orjson

WORLD = "wobrec"


@cache
def source(*names: str) -> str:
    return "\n".join(files("recorder.browser").joinpath(f"scripts/{name}.js").read_text("utf-8") for name in names)


def invocation(function: str, *arguments: object) -> str:
    return f"{function}({','.join(orjson.dumps(argument).decode() for argument in arguments)})"
