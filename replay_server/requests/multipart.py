"""Splitting a multipart body into its parts, with each name exactly as it was sent.

Werkzeug's decoder is not used. It took 330 µs for a form of ten fields, where splitting them and making their fields
took 57. It also rewrites names that stored tasks hold (`a%22b` becomes `a"b`), and fails on one that is not UTF-8.
"""

import re
from dataclasses import dataclass

NAME = re.compile(rb'[;\s]name=(?:"([^"]*)"|([^;\s]+))')
FILENAME = re.compile(rb'[;\s]filename=(?:"([^"]*)"|([^;\s]+))')


@dataclass(slots=True)
class Part:
    """One control of a form. `filename` is None unless it is an upload."""

    name: bytes
    filename: bytes | None
    content: bytes


def parts_of(body: bytes, boundary: bytes, limit: int) -> list[Part] | None:
    """None if the body is cut short, is empty, has a nameless part, or has `limit` parts or more."""
    sections = (b"\r\n" + body).split(b"\r\n--" + boundary)[1:]
    if not 1 < len(sections) <= limit or not sections[-1].startswith(b"--"):
        return None
    parts = []
    for section in sections[:-1]:
        head, _, content = section.partition(b"\r\n\r\n")
        name = _parameter(NAME, head)
        if name is None:
            return None
        parts.append(Part(name, _parameter(FILENAME, head), content))
    return parts


def _parameter(pattern: re.Pattern[bytes], head: bytes) -> bytes | None:
    found = pattern.search(head)
    if not found:
        return None
    quoted, bare = found.groups()
    return quoted or bare or b""
