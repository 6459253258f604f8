"""Telling from a script's source how it is meant to be run."""

import ast
import sys
from collections.abc import Iterator
from typing import Literal

Kind = Literal["function", "tests", "program"]

# A `run` that uses these on its first parameter wants Playwright or a browser, and not a page.
LAUNCHER_ATTRIBUTES = ("chromium", "firefox", "webkit", "new_context", "new_page", "launch")


def kind_of(module: ast.Module) -> Kind:
    """A "function" has `run(page, url)`, "tests" are for pytest, and a "program" is run as Python would run it."""
    if any(_provides_run(statement) for statement in _top_level(module)):
        return "function"
    nodes = list(ast.walk(module))
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    tests = {function.name for function in functions if _is_test(function)}
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    calls_its_own_tests = bool(tests & used)
    return "tests" if tests and not calls_its_own_tests else "program"


def _is_test(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    is_fixture = any("fixture" in ast.unparse(decorator).partition("(")[0] for decorator in function.decorator_list)
    return function.name.startswith("test") and not is_fixture


def _top_level(block: ast.AST) -> Iterator[ast.AST]:
    """What runs at import, also under `if` and `try`."""
    for node in ast.iter_child_nodes(block):
        yield node
        if isinstance(node, ast.If | ast.Try | ast.ExceptHandler):
            yield from _top_level(node)


def _provides_run(statement: ast.AST) -> bool:
    match statement:
        case ast.FunctionDef(name="run"):
            return _takes_page_and_url(statement)
        case ast.ImportFrom(module=module, names=names) if module not in sys.stdlib_module_names:
            return any((name.asname or name.name) == "run" for name in names)
        case ast.Assign(targets=[ast.Name(id="run")]):
            return True
    return False


def _takes_page_and_url(function: ast.FunctionDef) -> bool:
    """False for the `run(playwright)` that codegen writes, and for any `run` that launches a browser."""
    parameters = [*function.args.posonlyargs, *function.args.args]
    if len(parameters) < 2:
        return function.args.vararg is not None or bool(function.decorator_list)
    return not any(
        isinstance(node, ast.Attribute)
        and node.attr in LAUNCHER_ATTRIBUTES
        and isinstance(node.value, ast.Name)
        and node.value.id == parameters[0].arg
        for node in ast.walk(function)
    )
