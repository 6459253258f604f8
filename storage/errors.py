"""The one exception family for mistakes that a user can put right."""

import difflib
from collections.abc import Iterable


class WobrecError(Exception):
    """Its message names the cause and the fix, and is shown without a traceback."""


def unknown(kind: str, name: str, known: Iterable[str], see: str = "") -> WobrecError:
    """The error for a name that does not exist, with the nearest `known` one and a command to `see` them all."""
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0.5)
    guess = f' Did you mean "{nearest[0]}"?' if nearest else ""
    return WobrecError(f'No {kind} named "{name}".{guess}' + (f" See: {see}" if see else ""))


def first_line(error: BaseException) -> str:
    """The first line of an error's message, or its type if it has none."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def missing_extra(package: str, extra: str) -> WobrecError:
    return WobrecError(f'The {package} package is not installed. In wobrec\'s folder, run: pip install ".[{extra}]"')
