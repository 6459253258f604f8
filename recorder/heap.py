"""Giving freed memory back to the system.

Each screenshot takes a few megabytes. glibc keeps such blocks once they are free, and small ones that settle among them
stop it from ever shrinking the heap by itself, so a process that observes for hours would keep growing.
"""

import ctypes
import sys
import time
from collections.abc import Callable
from functools import cache

PAUSE_SECONDS = 2.0  # pages that were given back cost time when they are needed again

_given_back_at = 0.0


def give_back_free_memory() -> None:
    """Cheap to call often. It does nothing where the C library is not glibc."""
    global _given_back_at
    if time.monotonic() - _given_back_at >= PAUSE_SECONDS and (trim := _malloc_trim()):
        trim(0)
        _given_back_at = time.monotonic()


@cache
def _malloc_trim() -> Callable[[int], int] | None:
    return getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
