"""Putting a live site back with the user's command, and taking turns at a site that is being changed."""

import asyncio
import logging
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from storage.errors import WobrecError
from storage.files.blobs import digest_of
from storage.files.full_disk import writing_to
from storage.files.stores import cache_folder

log = logging.getLogger(__name__)

RESET_SECONDS = 600
POLL_SECONDS = 0.02
HOLDER = "holder"  # the owner of a site that is changed by whoever holds its lock, for as long as they do
UNRESET = "unreset"  # a holder whose writes are yet to be undone, which stays so if its process dies
SHOWN_OUTPUT = 400  # characters from the end of what a failed command printed


class ResetFailed(WobrecError):
    """The reset command failed, so the site's state is unknown."""


async def reset_site(command: str, seconds: float = RESET_SECONDS) -> None:
    """Run the user's command in a shell, and wait for it. It must return once the site answers again."""
    log.debug("Running the reset command")
    # A command that restarts a server leaves it running with the same output, so a pipe would never be closed.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        deadline = time.monotonic() + seconds
        try:
            while process.poll() is None:
                if time.monotonic() > deadline:
                    raise ResetFailed(
                        f"The reset command had not finished after {seconds:g} seconds, and was stopped. "
                        "It must start the site in the background, and return once the site answers."
                    )
                await asyncio.sleep(POLL_SECONDS)
        finally:
            if process.poll() is None:
                _stop(process)
        if process.returncode:
            output.seek(0)
            printed = output.read().decode(errors="replace").strip()[-SHOWN_OUTPUT:]
            raise ResetFailed(
                f"The reset command ended with status {process.returncode}. Check that it works in a shell."
                + (f" It printed: {printed}" if printed else "")
            )


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End the shell, and whatever it has started."""
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Standing(NamedTuple):
    """Who has changed a site since it was last put back, or "". The `stamp` is new after each reset or new owner."""

    stamp: str = ""
    owner: str = ""


class SiteLock:
    """Gives one holder at a time the site at a URL's host and port, among all of this user's processes.

    Beside the lock it keeps the site's `standing`, which anyone may read and only the holder may `mark`.
    """

    def __init__(self, url: str) -> None:
        self._host = urlsplit(url).netloc.rpartition("@")[2].lower()
        file = cache_folder() / "locks" / f"site-{digest_of(self._host.encode())[:16]}"
        self._lock = FileLock(file, mode=0o600, thread_local=False)
        self._standing_file = file.with_suffix(".standing")

    @property
    def standing(self) -> Standing:
        try:
            return Standing(*self._standing_file.read_text().split())
        except FileNotFoundError:
            return Standing()

    def mark(self, owner: str = "") -> None:
        draft = self._standing_file.with_suffix(".draft")
        with writing_to(self._standing_file):
            draft.write_text(f"{secrets.token_hex(8)} {owner}")
        draft.replace(self._standing_file)

    def is_changed_by_another(self) -> bool:
        """For one that does not hold the lock. A `HOLDER` that died has no claim any more."""
        owner = self.standing.owner
        if owner != HOLDER or not self.try_acquire():
            return bool(owner)
        self.release()
        return False

    @property
    def is_held(self) -> bool:
        """Whether this object holds it."""
        return self._lock.is_locked

    def try_acquire(self) -> bool:
        if not self.is_held:
            with suppress(Timeout):
                self._lock.acquire(timeout=0)
        return self.is_held

    async def acquire(self) -> None:
        """Wait for as long as another has the site."""
        if not self.try_acquire():
            log.debug("Waiting for %s, which another episode or exploration is using", self._host)
        while not self.try_acquire():
            await asyncio.sleep(POLL_SECONDS)

    def release(self) -> None:
        self._lock.release(force=True)


async def put_back(lock: SiteLock, command: str | None) -> None:
    """Give up a site after an episode. A failure must not cost that its verdict, so the site only stays marked."""
    try:
        if command:
            await reset_site(command)
        lock.mark()
    except ResetFailed as failure:
        log.warning("The live site was not put back after an episode. %s", failure)


@asynccontextmanager
async def site_alone(url: str) -> AsyncIterator[None]:
    """Hold this from a reset until the last request that relies on it. It cannot be nested."""
    lock = SiteLock(url)
    await lock.acquire()
    try:
        lock.mark(HOLDER)
        yield
    finally:
        lock.mark()
        lock.release()
