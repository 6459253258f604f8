"""Records to JSON and back, validated on the way in."""

from functools import cache
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter, ValidationError

from storage.errors import WobrecError

Record = TypeVar("Record")

NOT_INSTALLED = "not_installed"  # the type of a validation error that a missing plug-in causes
RESTORE = "Restore it from a copy."
BYTES_AS_BASE64 = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def dump(record: object, indent: int | None = None) -> str:
    kind: Any = type(record)
    return _adapter(kind).dump_json(record, indent=indent).decode()


def plain(record: object) -> Any:
    """The record as dicts, lists and scalars."""
    kind: Any = type(record)
    return _adapter(kind).dump_python(record, mode="json")


def parse(kind: type[Record], text: str | bytes, source: str = "A stored record") -> Record:
    try:
        return cast(Record, _adapter(cast(Any, kind)).validate_json(text))
    except ValidationError as error:
        raise _damaged(source, error) from None


def build(kind: type[Record], value: Any, source: str = "A stored record", advice: str = RESTORE) -> Record:
    """The reverse of `plain`."""
    try:
        return cast(Record, _adapter(cast(Any, kind)).validator.validate_python(value))
    except ValidationError as error:
        raise _damaged(source, error, advice) from None


def _damaged(source: str, error: ValidationError, advice: str = RESTORE) -> WobrecError:
    fault = error.errors()[0]
    if fault["type"] == NOT_INSTALLED:
        return WobrecError(f"{source} {fault['msg']}. Upgrade wobrec, or install the package that provides it.")
    place = ".".join(map(str, fault["loc"]))
    return WobrecError(f"{source} is damaged: {place[:200]} {fault['msg']}. {advice}")
