"""Keeping observations cheap for the heap: giving freed memory back, and sparing the garbage collector.

Each screenshot takes a few megabytes. glibc keeps such blocks once they are free, and small ones that settle among them
stop it from ever shrinking the heap by itself, so a process that observes for hours would keep growing.
"""

import ctypes
import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

PAUSE_SECONDS = 2.0  # pages that were given back cost time when they are needed again

_given_back_at = 0.0


def give_back_free_memory() -> None:
    """Cheap to call often. It does nothing where the C library is not glibc."""
    global _given_back_at
    if time.monotonic() - _given_back_at >= PAUSE_SECONDS and (trim := _malloc_trim()):
        trim(0)
        _given_back_at = time.monotonic()


@contextmanager
def collector_paused() -> Iterator[None]:
    """For making thousands of objects that have no cycles. Nothing may be awaited meanwhile.

    The collector would count a large page's elements as long-lived, and so walk the whole heap every dozen steps.
    """
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


@cache
def _malloc_trim() -> Callable[[int], int] | None:
    return getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
