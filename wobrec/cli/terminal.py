"""What every command shares: its common options, its output, and how it fails."""

import functools
import io
import json
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from storage.errors import WobrecError
from storage.files.full_disk import in_words
from wobrec.cli.verbose import showing_log

if TYPE_CHECKING:
    from storage.workspace import Workspace

Result = dict[str, Any]
# All but the line feed become spaces, so that a site's text cannot move the cursor.
CONTROL_CHARACTERS = dict.fromkeys((*range(10), *range(11, 32), *range(127, 160)), " ")
PREVIEWED = 3  # values shown from a file that is not UTF-8

encoding_option = click.option(
    "--encoding", metavar="NAME", help="The text file's encoding, such as cp1250 [default: detected]."
)


class Failed(WobrecError):
    """A failure that still has facts to report."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


class Terminal:
    """A running command's output and workspace. Whatever is entered in `resources` is closed when it ends."""

    def __init__(self, as_json: bool, location: str | None, resources: ExitStack) -> None:
        self.as_json = as_json
        self._location = location
        self.resources = resources
        self._decoding: Result = {}  # how a file was decoded, which joins the result even if the command fails

    @functools.cached_property
    def workspace(self) -> "Workspace":
        from storage.locations import locate
        from storage.workspace import Workspace

        return self.resources.enter_context(Workspace(locate(self._location)))

    def workspace_at_hand(self) -> str | None:
        """Where the workspace is, for a command that can do without one. None if none is named and there is none."""
        from storage.locations import DEFAULT_FOLDER, locate

        location = locate(self._location)
        return location if self._location or location != DEFAULT_FOLDER or Path(location).is_dir() else None

    def say(self, text: str = "") -> None:
        """Prints words for people: on standard error if standard output is kept for JSON."""
        # A reader such as `head` may leave early. That is no failure, and the command's work goes on.
        try:
            click.echo(text.translate(CONTROL_CHARACTERS), err=self.as_json)
        except BrokenPipeError:
            stream = sys.stderr if self.as_json else sys.stdout
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    def table(self, rows: Sequence[Mapping[str, object]], otherwise: str = "") -> None:
        """Prints aligned columns under the first row's keys, or `otherwise` if there are no rows."""
        if not rows:
            self.say(otherwise)
            return
        heads = list(rows[0])
        cells = [heads]
        for values in rows:
            cells.append([_one_line(value) for value in values.values()])
        widths = [max(len(row[column]) for row in cells) for column in range(len(heads))]
        for row in cells:
            self.say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())

    def read_text(self, path: Path, encoding: str | None) -> str:
        """A user's text file. If it is not UTF-8, this says how it was read."""
        from storage.files.text import decode

        decoded = decode(path.read_bytes(), path, encoding)
        self.show_decoding(path, decoded.encoding, [line for line in decoded.text.splitlines() if line.strip()])
        return decoded.text

    def show_decoding(self, path: Path, encoding: str, values: Sequence[str]) -> None:
        """Names any encoding but UTF-8, with the first values, so that a wrong guess is seen before it is used."""
        from storage.files.text import is_utf8

        if is_utf8(encoding):
            return
        # Encodings agree on ASCII, so only other values can show a wrong one.
        telling = [value for value in values[PREVIEWED:] if not value.isascii()]
        shown = [*values[:PREVIEWED], *telling[:PREVIEWED]]
        self._decoding = {"encoding": encoding, "first_values": shown}
        self.say(f"{path} is not UTF-8, and was read as {encoding}. If these are wrong, stop and pass --encoding:")
        for value in shown:
            self.say(f"    {_one_line(value)[:200]}")

    def emit(self, result: Result) -> None:
        """Prints the one object of `--json`. A server calls this itself, as soon as it is ready."""
        if self.as_json:
            click.echo(json.dumps(result | self._decoding), sys.__stdout__)

    @contextmanager
    def live_line(self, text: Callable[[], str]) -> Iterator[None]:
        """Shows a line that is redrawn from `text` until the block ends."""
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        with Live(
            get_renderable=lambda: Text(text()), console=Console(stderr=True), transient=True, redirect_stdout=False
        ):
            yield

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[..., None]]:
        """Yields a function that takes how many are done, of how many, and perhaps a new label."""
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            task = bar.add_task(label, total=None)

            def update(done: int, total: int, description: str = label) -> None:
                bar.update(task, completed=done, total=total, description=description)

            yield update


def common_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The options that may come after any command, or before it."""
    folder = click.option(
        "--workspace", help="Where your work is kept: a folder or a database URL [default: ./wobrec-data]."
    )
    as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
    verbose = click.option("--verbose", is_flag=True, help="Show what is decided and why, on standard error.")
    return folder(as_json(verbose(function)))


def command(function: Callable[..., Result | None]) -> Callable[..., Result | None]:
    """Makes a function a command's body. It gets a `Terminal` first, and returns what `--json` prints."""

    @common_options
    @functools.wraps(function)
    def run(as_json: bool, workspace: str | None, verbose: bool, **options: Any) -> Result | None:
        root = click.get_current_context().find_root()
        caller = root.find_object(Terminal)  # the command that is running this one through `invoke`, if any
        as_json = caller.as_json if caller else (as_json or root.params.get("as_json", False))
        # Either signal raises KeyboardInterrupt, so that what has been done is saved.
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, signal.default_int_handler)
        if isinstance(sys.stdout, io.TextIOWrapper):  # a console's code page may lack the letters of a user's text
            sys.stdout.reconfigure(errors="backslashreplace")
        with ExitStack() as resources:
            terminal = Terminal(as_json, workspace or root.params.get("workspace"), resources)
            if as_json:  # whatever an agent, a script or a library prints
                resources.enter_context(redirect_stdout(sys.stderr))
            if verbose or root.params.get("verbose"):
                resources.enter_context(showing_log(_say_on_stderr))
            if caller:
                return function(terminal, **options)
            try:
                result = function(terminal, **options)
            except (WobrecError, OSError, KeyboardInterrupt) as error:
                message = _explained(error)
                _say_on_stderr(f"Error: {message}")
                facts = error.result if isinstance(error, Failed) else {}
                terminal.emit({"error": message, **facts})
                sys.exit(1)
            if result is not None:
                terminal.emit(result)
            return result

    return run


def invoke(terminal: Terminal, words: list[str]) -> Result:
    """Run another command as a user would type it, and get its result."""
    wobrec = click.get_current_context().find_root().command
    return dict(wobrec.main(words, standalone_mode=False, obj=terminal))


def _say_on_stderr(text: str) -> None:
    click.echo(text.translate(CONTROL_CHARACTERS), err=True)


def _one_line(value: object) -> str:
    return " ".join(str(value).split())


def _explained(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. What had finished is kept."
    if isinstance(error, OSError):
        return _one_line(in_words(error))
    return _one_line(error)


def count(number: int, noun: str) -> str:
    """A number with its noun: "1 task", "2 misses", "1,200 steps"."""
    if number == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{ending}"
