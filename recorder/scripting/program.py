"""Running a file that launches its own browser."""

import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from greenlet import getcurrent, greenlet  # type: ignore[import-untyped,unused-ignore]

from recorder.scripting.guard import guarded, replaced
from recorder.scripting.lending import Lender, Loan
from recorder.scripting.options import Options
from storage.errors import WobrecError


class Program:
    """A Python program or a pytest file.

    A visit's conditions must be known before its window opens, but a program states them while it runs. So it runs
    in a greenlet, which pauses when it asks for its first context, and goes on once there is a window to lend.
    """

    def __init__(self, path: Path, is_tests: bool, warn: Callable[[str], None]) -> None:
        self._path = path
        self._is_tests = is_tests
        self._warn = warn
        self._warned: set[str] = set()
        self._paused: greenlet | None = None

    @contextmanager
    def started(self) -> Iterator[Options]:
        """Runs it up to its first context, and yields that context's options."""
        running = greenlet(self._execute)
        options = running.switch(getcurrent())
        if running.dead:
            raise WobrecError(
                f"{self._path} does not define run(page, url), and opened no browser. "
                "Add that function, or give a script as `playwright codegen` writes it."
            )
        try:
            yield options
        finally:
            if self._paused is not None:
                paused, self._paused = self._paused, None
                with suppress(Exception):  # the error that kept it from getting a window matters more
                    paused.throw(_Abandoned)

    def run(self, loan: Loan) -> None:
        """Let the paused program go on in this window. One that is not paused is started first."""
        if self._paused is None:
            with self.started():
                self.run(loan)
        else:
            paused, self._paused = self._paused, None
            paused.switch(loan)

    def _execute(self, caller: greenlet) -> None:
        def borrow(options: Options) -> Loan:
            if not _descends_from(getcurrent(), caller):
                raise RuntimeError("A script must open its browser on its main thread.")
            self._paused = getcurrent()
            loan: Loan = caller.switch(options)
            return loan

        lender = Lender(borrow, self._warn_once)
        with suppress(_Abandoned), guarded(), lender.installed(), replaced(sys, "argv", [str(self._path)]):
            if self._is_tests:
                self._run_tests()
            else:
                self._run_as_main()

    def _run_as_main(self) -> None:
        try:
            runpy.run_path(str(self._path), run_name="__main__")
        except SystemExit as ending:
            if ending.code not in (None, 0):
                raise

    def _run_tests(self) -> None:
        try:
            from recorder.scripting.fixtures import run_tests
        except ModuleNotFoundError:
            raise WobrecError(f"{self._path} holds pytest tests. Run: pip install pytest") from None
        run_tests(self._path)

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned:
            self._warned.add(warning)
            self._warn(warning)


class _Abandoned(SystemExit):
    """Unwinds a paused program that will get no window. Neither `except Exception` nor asyncio swallows it."""


def _descends_from(inner: greenlet | None, outer: greenlet) -> bool:
    while inner is not None and inner is not outer:
        inner = inner.parent
    return inner is outer
