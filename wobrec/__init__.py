"""wobrec turns real websites into offline, scored tasks for web agents.

bundle = wobrec.load("flights.wob")
with bundle.env() as env:
    obs, info = env.reset(seed=0)
    obs, reward, terminated, truncated, info = env.step("click(uid='e17')")

`contents` reads a bundle, `envs` plays its tasks, and `bundle` joins the two. `environment`, `vector`, `hosting`,
`browsergym`, `openenv`, `mcp` and `computer_use` are the public ways in. `agents`, `evaluation` and `training` play
many episodes. `cli` is the command line, with `importing` and `diagnosis` behind two of its commands and
`sample_site` behind the demo.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wobrec.installation import check_not_shadowed, register_with_gymnasium

if TYPE_CHECKING:
    from storage.errors import WobrecError
    from storage.records.demonstration import KeyEvent, PointerEvent, Step
    from storage.records.tasks import Task
    from task_builder.text.comparing import answer_matches
    from wobrec.bundle import Bundle, load

__all__ = ["Bundle", "KeyEvent", "PointerEvent", "Step", "Task", "WobrecError", "answer_matches", "load"]

# Imported on first use, so that the command line starts at once.
_MODULE_OF = {
    "Bundle": "wobrec.bundle",
    "load": "wobrec.bundle",
    "answer_matches": "task_builder.text.comparing",
    "KeyEvent": "storage.records.demonstration",
    "PointerEvent": "storage.records.demonstration",
    "Step": "storage.records.demonstration",
    "Task": "storage.records.tasks",
    "WobrecError": "storage.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'wobrec' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__


check_not_shadowed()
import_module("task_builder")  # it registers the kinds of check that stored tasks name
register_with_gymnasium()
