"""Scoring predicted turns. The figures equal the `weblinx` package's, so its quirks are kept and marked."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from urllib.parse import urlparse

from sacrebleu import sentence_chrf

from storage.records.demonstration import Box
from task_builder.dialogues.markup import UID
from task_builder.dialogues.turns import ON_ELEMENTS, Turn

CALL = re.compile(r'[^(]*?(\w*)\(((?:"[^"]*"?|[^")])*)')
ARGUMENT = re.compile(r'(?:"[^"]*"?|[^",])+')
TEXT_ARGUMENTS = {"say": ("utterance",), "text_input": ("text", "value"), "change": ("value",), "load": ("url",)}
Arguments = Mapping[str, str | float]


@dataclass(frozen=True)
class TurnScore:
    """A measure that does not apply is None. With a wrong intent, all are 0."""

    intent_match: float
    element_iou: float | None
    text_f1: float | None
    overall: float | None


def parse_prediction(text: str) -> tuple[str, Arguments]:
    """The intent and arguments of the first call in a model's reply, such as `click(uid="e7")`."""
    call = CALL.match(text)
    pairs = (each.partition("=") for each in ARGUMENT.findall(call[2] if call else ""))
    arguments = {name.strip(): _value(value.strip()) for name, equals, value in pairs if equals}
    intent = call[1].lower() if call else ""
    intent = str(arguments.get("intent", "")).lower() if intent == "action" else intent
    return intent.replace("_", "").replace("textinput", "text_input"), arguments


def _value(text: str) -> str | float:
    """A quirk: digits are a number even in quotes, and a number earns nothing as text."""
    text = text[1:-1] if text.startswith('"') and text.endswith('"') else text
    with suppress(ValueError):
        return float(text) if "." in text or text.removeprefix("-").isdigit() else text
    return text


def score_turn(turn: Turn, prediction: str) -> TurnScore:
    """Scores a predicted action against the one that the navigator took."""
    intent, arguments = parse_prediction(prediction)
    if intent != turn.intent:
        return TurnScore(0, 0, 0, 0)
    iou = chrf = urlf = None
    if intent in (*ON_ELEMENTS, "scroll"):  # a quirk: a scroll has no element, and so scores 0
        box = _predicted_box(turn, arguments)
        iou = round(overlap(box, turn.target["box"]), 2) if box and turn.target else 0
    if intent in TEXT_ARGUMENTS:
        text = next((arguments[name] for name in TEXT_ARGUMENTS[intent] if name in arguments), None)
        chrf = round(sentence_chrf(text, [turn.step.value]).score / 100, 2) if isinstance(text, str) else 0
        urlf = round(url_f1(str(text or ""), turn.step.value), 2) if intent == "load" else None
    texts = [each for each in (chrf, urlf) if each is not None]
    overall = iou
    if iou is not None and chrf is not None:
        overall = iou * chrf
    elif texts:
        overall = texts[-1]  # for a load, that of the URL
    return TurnScore(intent_match=1, element_iou=iou, text_f1=max(texts, default=None), overall=overall)


def _predicted_box(turn: Turn, arguments: Arguments) -> Box | None:
    """The box of the element that was named, or else the smallest around the point that was given."""
    if (uid := arguments.get("uid", arguments.get(UID))) is not None:
        return next((node["box"] for node in turn.dom if node["uid"] == uid), None)
    numbers = {name: value for name, value in arguments.items() if isinstance(value, float)}
    if {"left", "right", "top", "bottom"} <= numbers.keys():
        numbers = {
            "x": (numbers["left"] + numbers["right"]) / 2,
            "y": (numbers["top"] + numbers["bottom"]) / 2,
        } | numbers
    if "x" not in numbers or "y" not in numbers:
        return None
    boxes = (node["box"] for node in turn.dom)
    around = (box for box in boxes if _area(box) and _contains(box, numbers["x"], numbers["y"]))
    return min(around, key=_area, default=None)


def _area(box: Box) -> float:
    _, _, width, height = box
    return width * height


def _contains(box: Box, x: float, y: float) -> bool:
    left, top, width, height = box
    return math.floor(left) <= x <= math.ceil(left + width) and math.floor(top) <= y <= math.ceil(top + height)


def overlap(one: Box, other: Box) -> float:
    """The area that two boxes share, over the area that they cover together."""
    x, y, width, height = one
    other_x, other_y, other_width, other_height = other
    across = min(x + width, other_x + other_width) - max(x, other_x)
    down = min(y + height, other_y + other_height) - max(y, other_y)
    shared = max(0, across) * max(0, down)
    return shared / (_area(one) + _area(other) - shared) if shared else 0


def url_f1(predicted: str, reference: str) -> float:
    """F1 over the host and the path's segments."""
    try:
        ours = _url_parts(predicted)
        theirs = _url_parts(reference)
    except ValueError:
        return 0
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if predicted else 0


def _url_parts(address: str) -> set[str]:
    url = urlparse(address)
    host = url.netloc.lstrip("w.")  # a quirk: every leading "w" and "." is stripped, not only "www."
    path = url.path.strip("/")
    return {host, *path.split("/")} if path else {host}


def mean_scores(scores: Sequence[TurnScore]) -> dict[str, float | None]:
    """Each measure's mean over the turns to which it applies."""
    columns = {name: [getattr(each, name) for each in scores] for name in TurnScore.__annotations__}
    applying = {name: [each for each in column if each is not None] for name, column in columns.items()}
    return {name: fmean(column) if column else None for name, column in applying.items()}
