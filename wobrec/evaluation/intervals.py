"""95% intervals for a mean over tasks, each of which may have been played several times."""

import math
from collections.abc import Collection, Sequence
from statistics import fmean, pvariance

Z = 1.96  # 95% of a normal distribution lies within this many standard deviations


def interval(by_task: Collection[Sequence[float]], lowest: float = 0) -> list[float]:
    """The interval for the mean of all the values, which lie between `lowest` and 1. It never leaves that range.

    It is Wilson's interval, for the number of independent trials that the values are worth. With one value of 0 or 1
    for each task, that is the number of tasks. Repeats that always agree add nothing to it.
    """
    span = 1 - lowest
    shares = [[min(1, max(0, (value - lowest) / span)) for value in values] for values in by_task]
    mean = fmean(share for task in shares for share in task)
    # Adding zero turns a rounded -0.0 into 0.0.
    return [round(lowest + span * end, 4) + 0.0 for end in _wilson(mean, _trials_worth(shares, mean))]


def _trials_worth(by_task: Sequence[Sequence[float]], mean: float) -> float:
    """How many tosses of a coin would give a mean that varies as little as this one."""
    values = [value for task in by_task for value in task]
    # A task that has more of the values counts for more, and so uneven tasks are worth fewer than their number.
    tasks = len(values) ** 2 / sum(len(task) ** 2 for task in by_task)
    coin_variance = mean * (1 - mean)
    if not coin_variance:
        return tasks
    between_tasks = sum((sum(task) - mean * len(task)) ** 2 for task in by_task) / len(values) ** 2
    # A few tasks may agree by chance, so we add the variance of one more that is as unsure as a coin.
    between_tasks += coin_variance / tasks**2
    if_independent = pvariance(values, mean) / len(values)
    return max(tasks, coin_variance / max(between_tasks, if_independent))


def _wilson(rate: float, trials: float) -> tuple[float, float]:
    middle = rate + Z**2 / (2 * trials)
    half_width = Z * math.sqrt(rate * (1 - rate) / trials + Z**2 / (4 * trials**2))
    scale = 1 + Z**2 / trials
    return (middle - half_width) / scale, (middle + half_width) / scale
