"""Installs, starts and resets an application. Only the standard library is imported, so that a reset starts quickly."""

import hashlib
import os
import shlex
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
NAMES = sorted(each.parent.name for each in HERE.glob("*/manage.py"))
CACHE = Path(os.environ.get("WOBREC_APPLICATIONS", "~/.cache/wobrec/applications")).expanduser()
START_SECONDS = 120


class ApplicationError(Exception):
    """An application could not be installed, started or reset."""


@dataclass(frozen=True)
class Site:
    """An application that is being served."""

    name: str
    url: str
    folder: Path

    @property
    def reset_command(self):
        """A shell command for `--reset`."""
        return shlex.join([sys.executable, str(HERE), "reset", str(self.folder)])

    @property
    def storage_state(self):
        """A file for `--storage-state`, with a session that outlasts resets. None if the application has no login."""
        path = self.folder / "logged-in.json"
        return path if path.exists() else None

    def journey(self, name):
        return HERE / self.name / "journeys" / f"{name}.py"

    def reset(self):
        reset(self.folder)

    def rows(self, query, *parameters):
        """What the application's own database holds now."""
        with closing(sqlite3.connect(self.folder / "site.db")) as database:
            return database.execute(query, parameters).fetchall()


def install(name):
    """Makes the application's environment and its seeded data, unless the cache has them. Returns both paths."""
    if name not in NAMES:
        raise ApplicationError(f"No application is named {name!r}. Choose one of: {', '.join(NAMES)}.")
    source = HERE / name
    requirements = source / "requirements.txt"
    environment = CACHE / f"{name}-{sys.implementation.cache_tag}-{digest([requirements])}"
    python = environment / "bin" / "python"
    if not (environment / "installed").exists():
        print(f"Installing {name} from PyPI into {environment}", file=sys.stderr)
        check(f"install {name}, which needs a network", sys.executable, "-m", "venv", "--clear", environment)
        check(f"install {name}, which needs a network", python, "-m", "pip", "install", "-q", "-r", requirements)
        (environment / "installed").touch()

    code = [each for each in sorted(source.rglob("*.py")) if each.parent.name != "journeys"]
    seeded = environment / f"seeded-{digest(code)}"
    if not seeded.exists():
        with tempfile.TemporaryDirectory(dir=environment) as scratch:
            folder = Path(scratch, "site")
            folder.mkdir()
            check(f"seed {name}", python, source / "manage.py", "seed", folder)
            shutil.copy(folder / "site.db", folder / "seed.db")
            if not seeded.exists():  # another process may have seeded it meanwhile
                folder.rename(seeded)
    return python, seeded


@contextmanager
def running(name, port=0, folder=None):
    """Serves freshly seeded data on loopback. By default the port is a free one, and the folder is temporary."""
    python, seeded = install(name)
    port = free_port(port)
    with ExitStack() as stack:
        folder = Path(folder or stack.enter_context(tempfile.TemporaryDirectory(prefix=f"{name}-"))).resolve()
        if folder.exists() and any(folder.iterdir()) and not (folder / "seed.db").exists():
            raise ApplicationError(f"{folder} holds other files. Name a new or empty folder.")
        shutil.copytree(seeded, folder, dirs_exist_ok=True)
        log = stack.enter_context((folder / "server.log").open("w"))
        command = [python, HERE / name / "manage.py", "serve", folder, str(port)]
        server = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        stack.callback(server.kill)
        deadline = time.monotonic() + START_SECONDS
        while not is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise ApplicationError(f"{name} did not start:\n{Path(log.name).read_text()}")
            time.sleep(0.05)
        yield Site(name, f"http://127.0.0.1:{port}/", folder)


def reset(folder):
    """Puts the seeded data back. SQLite's backup takes the database's lock, so the server can keep running."""
    seed = Path(folder, "seed.db")
    if not seed.exists():
        raise ApplicationError(f"No application is served from {folder}. Name the folder that `serve` was given.")
    with closing(sqlite3.connect(seed)) as source, closing(sqlite3.connect(seed.with_name("site.db"))) as live:
        source.backup(live)


def check(purpose, *command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise ApplicationError(f"Could not {purpose}:\n{done.stdout}{done.stderr}")


def digest(paths):
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def free_port(port):
    try:
        with socket.create_server(("127.0.0.1", port)) as listener:
            return listener.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise ApplicationError(f"Cannot listen on port {port}: {error}. Choose another with --port.") from None


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
