"""What `import wobrec` does besides importing."""

import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

PACKAGES = ("storage", "recorder", "replay_server", "task_builder", "crowd_ui")
ENVIRONMENT_ID = "wobrec/Bundle-v0"


def check_not_shadowed() -> None:
    """Our packages have common names, and a user's own file of the same name would be imported in their place."""
    home = Path(__file__).resolve().parent.parent
    for name in PACKAGES:
        loaded = sys.modules.get(name)
        spec = None if loaded else find_spec(name)
        origin = getattr(loaded, "__file__", None) or (spec.origin if spec else None)
        if origin and Path(origin).resolve().parent != home / name:
            raise ImportError(
                f'{origin} shadows wobrec\'s own "{name}" package. Rename it, or run from another folder.'
            )


def register_with_gymnasium() -> None:
    """Now if Gymnasium is loaded, and otherwise as soon as it is: importing it here would slow every command."""
    if "gymnasium" in sys.modules:
        _register(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _AfterGymnasium())


def _register(gymnasium: ModuleType) -> None:
    if ENVIRONMENT_ID not in gymnasium.registry:
        gymnasium.register(
            ENVIRONMENT_ID, entry_point="wobrec.environment:Environment", vector_entry_point="wobrec.vector:make_vector"
        )


class _AfterGymnasium(MetaPathFinder):
    """An import hook that lets Gymnasium load as usual, and then registers our environment with it."""

    def __init__(self) -> None:
        self._searching = False  # `find_spec` asks every finder, and so this one again

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname != "gymnasium" or self._searching:
            return None
        self._searching = True
        try:
            spec = find_spec(fullname)
        finally:
            self._searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register(module)

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec
