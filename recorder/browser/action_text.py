"""Steps as text, such as `click(uid='e17')`. The text is parsed, never evaluated."""

import ast
import warnings
from dataclasses import replace
from typing import Any, NamedTuple, cast

from recorder.browser.devices import Impossible
from storage.records.demonstration import Step, StepKind

LENGTH_LIMIT = 100_000
WAIT_LIMIT_SECONDS = 60
NUMBER_LIMIT = 1e15  # a float holds every whole number below it
TARGET = ("uid", "x", "y")


class Signature(NamedTuple):
    """A step's arguments, in positional order, and how many of the first are required."""

    names: tuple[str, ...]
    required: int = 0


SIGNATURES = {
    "click": Signature((*TARGET, "button", "count")),
    "hover": Signature(TARGET),
    "drag": Signature((*TARGET, "dx", "dy")),
    "text_input": Signature(("text", *TARGET), required=1),
    "type": Signature(("text", "uid"), required=1),
    "press": Signature(("key", "uid"), required=1),
    "change": Signature(("value", *TARGET), required=1),
    "upload": Signature(("name", *TARGET), required=1),
    "submit": Signature(TARGET),
    "scroll": Signature(("x", "y", "uid")),
    "load": Signature(("url",), required=1),
    "back": Signature(()),
    "forward": Signature(()),
    "reload": Signature(()),
    "new_tab": Signature(("url",)),
    "switch_tab": Signature(("index",), required=1),
    "close_tab": Signature(()),
    "dialog": Signature(("action", "text"), required=1),
    "noop": Signature(("seconds",)),
    "say": Signature(("utterance", "speaker"), required=1),
    "answer": Signature(("uid", "text", "x", "y")),
    "done": Signature(("text",)),
    "infeasible": Signature(("reason",)),
}
NUMBERS = frozenset({"x", "y", "dx", "dy", "count", "index", "seconds"})
# The field of `Step` that an argument fills, where it has another name: for any step, and then for one kind.
FIELDS = {"text": "value", "key": "value", "url": "value", "utterance": "value", "action": "value", "index": "tab"}
OWN_FIELDS = {
    ("scroll", "x"): "dx",
    ("scroll", "y"): "dy",
    ("upload", "name"): "value",
    ("dialog", "text"): "label",
    ("say", "speaker"): "label",
    ("infeasible", "reason"): "value",
}
UNTARGETED = ("press", "type", "upload")  # keys go to the focus, and files to the input that asked for them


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
    is_missing = any(name not in given for name in names[:required])
    is_unknown = any(name not in names for name in given)
    if len(call.args) > len(names) or is_missing or is_unknown:
        raise Impossible(f"Write it as {kind}({', '.join(f'{name}=' for name in names)}).")
    picks = given.get("uid")
    if kind == "answer" and isinstance(picks, ast.List | ast.Tuple):
        return [Step("answer", _constant("uid", pick)) for pick in picks.elts]
    files = given.get("name")
    if isinstance(files, ast.List | ast.Tuple):
        given["name"] = ast.Constant("\n".join(_constant("name", file) for file in files.elts))
    fields = {_field_for(kind, name): _constant(name, node) for name, node in given.items()}
    if "seconds" in fields:
        seconds = max(0, min(fields["seconds"], WAIT_LIMIT_SECONDS))
        return [Step.wait(1000 * seconds)]
    return [Step(cast(StepKind, kind), **fields)]


def _field_for(kind: str, argument: str) -> str:
    return OWN_FIELDS.get((kind, argument)) or FIELDS.get(argument, argument)


def _constant(name: str, node: ast.expr) -> Any:
    """The value of the argument `name`. Where text is wanted, a number is taken as its digits."""
    number = _number(node)
    if number is not None:
        if name in ("count", "index"):
            return int(number)
        return number if name in NUMBERS else str(number)
    if name in NUMBERS:
        raise Impossible(f"{name}= takes a number.")
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        # Models write an emoji as two escaped surrogates, as JSON does. This joins them, and replaces a lone one.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    raise Impossible(f"{name}= takes a string in quotes.")


def _number(node: ast.expr) -> float | None:
    """The value of a literal such as 3 or -0.5, and None for anything else."""
    match node:
        case ast.Constant(value=int() | float() as value) if abs(value) < NUMBER_LIMIT:
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
            positive = _number(operand)
            return None if positive is None else -positive
    return None


def as_text(step: Step) -> str:
    """The call that `parse_steps` reads as this step. Empty if it has none, as for an element with no uid."""
    lacks_uid = step.element is not None and step.uid is None
    if step.kind not in SIGNATURES or (lacks_uid and step.kind not in UNTARGETED):
        return ""
    if step.uploads:
        step = replace(step, value="\n".join(upload.name for upload in step.uploads))
    if step.wait_ms:
        return f"noop(seconds={step.wait_ms / 1000:g})"
    if step.kind == "noop":
        return "noop()"
    names, required = SIGNATURES[step.kind]
    defaults = Step(step.kind)
    arguments = []
    for place, name in enumerate(names):
        field = _field_for(step.kind, name)
        if step.uid and field in ("x", "y"):
            continue
        value = getattr(step, field)
        if place < required or value != getattr(defaults, field):
            arguments.append(f"{name}={value!r}")
    return f"{step.kind}({', '.join(arguments)})"
