"""One background event loop for each process, so that callers need none, or may be inside their own."""

import asyncio
import os
import sys
import threading
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractAsyncContextManager, contextmanager
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")

CLEANUP_SECONDS = 15
LOOP_THREAD = "wobrec"

_starting = threading.Lock()
_background: set[asyncio.Task[Any]] = set()


@cache
def _loop_of(_process: int) -> asyncio.AbstractEventLoop:
    """Cached by process id, because a forked child inherits the loop without its thread."""
    loop: asyncio.AbstractEventLoop
    if sys.platform == "win32":
        loop = asyncio.new_event_loop()
    else:
        import uvloop

        loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, name=LOOP_THREAD, daemon=True).start()
    return loop


def submit(work: Coroutine[Any, Any, Result]) -> Future[Result]:
    """Start the work on the background loop, from any thread."""
    with _starting:
        loop = _loop_of(os.getpid())
    return asyncio.run_coroutine_threadsafe(work, loop)


def run(work: Coroutine[Any, Any, Result]) -> Result:
    """Block until the work is done. Ctrl-C cancels it, and waits for it to clean up."""
    unwound = threading.Event()

    async def tracked() -> Result:
        try:
            return await work
        finally:
            unwound.set()

    future = submit(tracked())
    try:
        while not wait([future], timeout=0.5).done:  # an endless wait would not see Ctrl-C on Windows
            pass
    except KeyboardInterrupt:
        future.cancel()
        unwound.wait(CLEANUP_SECONDS)
        raise
    return future.result()


async def run_async(work: Coroutine[Any, Any, Result]) -> Result:
    """Like `run`, for a caller in an event loop of its own."""
    return await asyncio.wrap_future(submit(work))


@contextmanager
def held_open(resource: AbstractAsyncContextManager[Result]) -> Iterator[Result]:
    """Hold an asynchronous context manager open from synchronous code."""
    value = run(resource.__aenter__())
    try:
        yield value
    except BaseException as error:
        run(resource.__aexit__(type(error), error, error.__traceback__))
        raise
    run(resource.__aexit__(None, None, None))


def spawn(work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    """Start a task and keep it alive; the loop itself holds only weak references."""
    task = asyncio.get_running_loop().create_task(work)
    _background.add(task)
    task.add_done_callback(_background.discard)
    return task
