"""Reading the JSON that the Recorder panel of Chrome's DevTools exports."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from storage.errors import WobrecError
from storage.files.text import decode

HOW_TO_EXPORT = "In the Recorder panel of Chrome's DevTools, choose Export, then JSON."

# Alternative ways to one element. Each is a selector, or a list of them that leads through its ancestors.
Selectors = list[str | Annotated[list[str], Field(min_length=1)]]


class _Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class AssertedEvent(_Record):
    type: Literal["navigation"]
    url: str = ""


class BaseStep(_Record):
    """`target` is "main", or the address of another tab or frame. `frame` leads from there through child frames."""

    target: str = "main"
    frame: list[Annotated[int, Field(ge=0)]] = []
    timeout: float = 0  # in milliseconds
    asserted_events: list[AssertedEvent] = []


class SetViewport(BaseStep):
    type: Literal["setViewport"]
    width: int = Field(gt=0)
    height: int = Field(gt=0)
    is_mobile: bool = False


class Navigate(BaseStep):
    type: Literal["navigate"]
    url: str


class Click(BaseStep):
    type: Literal["click", "doubleClick"]
    selectors: Selectors = Field(min_length=1)
    button: Literal["primary", "auxiliary", "secondary", "back", "forward"] = "primary"
    offset_x: float | None = None
    offset_y: float | None = None


class Hover(BaseStep):
    type: Literal["hover"]
    selectors: Selectors = Field(min_length=1)


class Change(BaseStep):
    type: Literal["change"]
    selectors: Selectors = Field(min_length=1)
    value: str


class Key(BaseStep):
    type: Literal["keyDown", "keyUp"]
    key: str


class Scroll(BaseStep):
    """To a position: of the element if there are selectors, and otherwise of the page."""

    type: Literal["scroll"]
    selectors: Selectors = []
    x: float = 0
    y: float = 0


class Close(BaseStep):
    type: Literal["close"]


class WaitForElement(BaseStep):
    """Without `visible`, it waits for the opposite."""

    type: Literal["waitForElement"]
    selectors: Selectors = Field(min_length=1)
    operator: Literal[">=", "==", "<="] = ">="
    count: int = 1
    visible: bool = True
    properties: dict[str, Any] = {}
    attributes: dict[str, str] = {}


class WaitForExpression(BaseStep):
    type: Literal["waitForExpression"]
    expression: str


class Ignored(BaseStep):
    """A slow network is no part of a visit, and a custom step means something only to the tool that wrote it."""

    type: Literal["emulateNetworkConditions", "customStep"]


RecorderStep = (
    SetViewport
    | Navigate
    | Click
    | Hover
    | Change
    | Key
    | Scroll
    | Close
    | WaitForElement
    | WaitForExpression
    | Ignored
)


class RecorderFile(_Record):
    steps: list[Annotated[RecorderStep, Field(discriminator="type")]] = Field(min_length=1)
    timeout: float = 0  # for each step, in milliseconds


def is_recorder_file(path: Path) -> bool:
    """No Python script begins with a brace."""
    return path.suffix.lower() == ".json" or path.read_bytes().lstrip().startswith(b"{")


def read_recorder_file(path: Path) -> RecorderFile:
    try:
        return RecorderFile.model_validate(json.loads(decode(path.read_bytes(), path).text))
    except json.JSONDecodeError as error:
        raise WobrecError(f"{path} is not JSON: line {error.lineno}: {error.msg}. {HOW_TO_EXPORT}") from None
    except ValidationError as invalid:
        raise WobrecError(f"{path} {_fault(invalid)}. {HOW_TO_EXPORT}") from None


def _fault(invalid: ValidationError) -> str:
    """The first thing that is wrong. It quotes no value, since one may be a password."""
    error = invalid.errors()[0]
    match error["loc"]:
        case ("steps", int(place), kind, field, *_):
            return f'has a faulty step {place + 1} ({kind}): "{field}": {error["msg"]}'
        case ("steps", int(place)):
            return f"has a faulty step {place + 1}: {error['msg']}"
        case ("timeout",):
            return 'has a "timeout" that is not a number'
    return 'has no "steps"'
