"""A bundle's list of its files. It is also read before `--overwrite`, to tell a bundle from a user's own folder."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

Checksum = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
# No part starts with a dot, so none is "..".
InnerPath = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


@dataclass(frozen=True)
class Manifest:
    """`files` has the SHA-256 of every other file."""

    format: int
    counts: dict[str, int]
    splits: dict[str, int]
    files: dict[InnerPath, Checksum]
