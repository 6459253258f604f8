"""Sharing work among workers in this process, or in batches over a Ray cluster.

A batch opens the shared workspace or bundle itself, and can be run twice, so a lost node costs only time.
"""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from storage.errors import WobrecError, first_line, missing_extra

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")
BATCH_LIMIT = 10
RETRIES = 5


async def spread(
    address: str,
    work: Callable[[Sequence[Item]], Result],
    items: Sequence[Item],
    at_once: int,
    done: Callable[[Result], None],
) -> None:
    """Runs `work` on batches of the items, and gives each result to `done`.

    `work` must be picklable, since it runs in a Ray worker's process.
    """
    try:
        import ray
    except ImportError:
        raise missing_extra("ray", "ray") from None
    if not ray.is_initialized():
        try:
            await asyncio.to_thread(ray.init, address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise WobrecError(f"Cannot join Ray at {address}: {first_line(error)} Check it with: ray status") from None
    remote: Any = ray.remote(max_retries=RETRIES, scheduling_strategy="SPREAD")(_call)
    size = max(1, min(BATCH_LIMIT, math.ceil(len(items) / at_once)))
    log.debug("Sending %d items to Ray in batches of %d, %d at once", len(items), size, at_once)

    async def send(batch: Sequence[Item]) -> None:
        try:
            result = await remote.remote(work, batch)
        except ray.exceptions.RayError as error:
            cause = first_line(getattr(error, "cause", error))
            raise WobrecError(
                f"A Ray worker failed: {cause}. Each node needs wobrec, and access to its files."
            ) from None
        done(result)

    await share_out([items[first : first + size] for first in range(0, len(items), size)], [send] * at_once)


def _call(work: Callable[[Any], Any], batch: Any) -> Any:
    return work(batch)


async def share_out(items: Sequence[Item], workers: Sequence[Callable[[Item], Awaitable[None]]]) -> None:
    """Each worker takes the next item until none is left. The first failure stops them all."""
    remaining = iter(items)

    async def drain(worker: Callable[[Item], Awaitable[None]]) -> None:
        for item in remaining:
            await worker(item)

    try:
        async with asyncio.TaskGroup() as group:
            for worker in workers:
                group.create_task(drain(worker))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
