"""Steps as text, such as `click(uid='e17')`. The text is parsed, never evaluated."""

import ast
import math
import warnings
from typing import Any, cast

from recorder.browser.devices import Impossible
from storage.records.demonstration import Step, StepKind

LENGTH_LIMIT = 100_000
WAIT_LIMIT_SECONDS = 60
TARGET = ("uid", "x", "y")

# Each step's arguments, in positional order, and how many of the first are required.
SIGNATURES: dict[str, tuple[tuple[str, ...], int]] = {
    "click": ((*TARGET, "button", "count"), 0),
    "hover": (TARGET, 0),
    "drag": ((*TARGET, "dx", "dy"), 0),
    "text_input": (("text", *TARGET), 1),
    "type": (("text", "uid"), 1),
    "press": (("key", "uid"), 1),
    "change": (("value", *TARGET), 1),
    "submit": (TARGET, 0),
    "scroll": (("x", "y", "uid"), 0),
    "load": (("url",), 1),
    "back": ((), 0),
    "forward": ((), 0),
    "reload": ((), 0),
    "new_tab": (("url",), 0),
    "switch_tab": (("index",), 1),
    "close_tab": ((), 0),
    "dialog": (("action", "text"), 1),
    "noop": (("seconds",), 0),
    "say": (("utterance", "speaker"), 1),
    "answer": (("uid", "text", "x", "y"), 0),
}
NUMBERS = frozenset({"x", "y", "dx", "dy", "count", "index", "seconds"})
FIELDS = {"text": "value", "key": "value", "url": "value", "utterance": "value", "action": "value", "index": "tab"}
OWN_FIELDS = {("scroll", "x"): "dx", ("scroll", "y"): "dy", ("dialog", "text"): "label", ("say", "speaker"): "label"}


def parse_steps(text: str) -> list[Step]:
    """One call, or several on lines of their own."""
    if len(text) > LENGTH_LIMIT:
        raise Impossible(f"The action is longer than {LENGTH_LIMIT} characters.")
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text.strip().strip("`").strip()).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        statements = []
    if not statements:
        raise Impossible(f"Cannot read {text[:80]!r}. Write a call such as click(uid='e17').")
    return [step for statement in statements for step in _steps(statement)]


def _steps(statement: ast.stmt) -> list[Step]:
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.func.id not in SIGNATURES:
        raise Impossible(f"That is not a step. The steps are: {', '.join(SIGNATURES)}.")
    kind = call.func.id
    names, required = SIGNATURES[kind]
    given = dict(zip(names, call.args, strict=False)) | {keyword.arg or "": keyword.value for keyword in call.keywords}
    if len(call.args) > len(names) or not set(names[:required]) <= given.keys() <= set(names):
        raise Impossible(f"Write it as {kind}({', '.join(f'{name}=' for name in names)}).")
    picks = given.get("uid")
    if kind == "answer" and isinstance(picks, ast.List | ast.Tuple):
        return [Step("answer", _constant("uid", pick)) for pick in picks.elts]
    fields = {
        OWN_FIELDS.get((kind, name), FIELDS.get(name, name)): _constant(name, node) for name, node in given.items()
    }
    if "seconds" in fields:
        seconds = max(0, min(fields["seconds"], WAIT_LIMIT_SECONDS))
        return [Step.wait(1000 * seconds)]
    return [Step(cast(StepKind, kind), **fields)]


def _constant(name: str, node: ast.expr) -> Any:
    negative = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)
    inner = cast(ast.UnaryOp, node).operand if negative else node
    value = inner.value if isinstance(inner, ast.Constant) else None
    if isinstance(value, int | float) and abs(value) < 1e15 and math.isfinite(value):
        number = -value if negative else value
        return (int(number) if name in ("count", "index") else number) if name in NUMBERS else str(number)
    if isinstance(value, str) and name not in NUMBERS and not negative:
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    raise Impossible(f"{name}= takes {'a number' if name in NUMBERS else 'a string in quotes'}.")


def as_text(step: Step) -> str:
    """The call that `parse_steps` reads as this step. Empty if it has none, as for an element with no uid."""
    if step.kind not in SIGNATURES or (step.element and step.uid is None and step.kind not in ("press", "type")):
        return ""
    names, required = SIGNATURES[step.kind]
    usual, arguments = Step(step.kind), []
    for place, name in enumerate(names):
        own = OWN_FIELDS.get((step.kind, name), FIELDS.get(name, name))
        if name == "seconds":
            if step.wait_ms:
                arguments.append(f"seconds={step.wait_ms / 1000:g}")
        elif (place < required or getattr(step, own) != getattr(usual, own)) and not (own in ("x", "y") and step.uid):
            arguments.append(f"{name}={getattr(step, own)!r}")
    return f"{step.kind}({', '.join(arguments)})"
