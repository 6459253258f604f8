"""Success rates and rewards, with 95% intervals."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from wobrec.evaluation.trajectories import Played

Z = 1.96


def summarise(played: Sequence[Played]) -> dict[str, Any]:
    clean = [each for each in played if not each.missed and not each.lost]
    groups: dict[str, dict[str, list[Played]]] = {"site": defaultdict(list), "template": defaultdict(list)}
    for each in played:
        groups["site"][each.site].append(each)
        groups["template"][each.template].append(each)
    return scores(played) | {
        "without_misses_or_crashes": scores(clean) if clean else None,
        "agent_errors": sum(bool(each.agent_error) for each in played),
        "model_judged": sum(bool(each.judged_by) for each in played),
        **{f"by_{name}": {key: scores(own) for key, own in group.items()} for name, group in groups.items()},
    }


def scores(played: Sequence[Played]) -> dict[str, Any]:
    """Wilson's interval for the rate, and the normal one for the mean. Both take episodes to be independent."""
    count, rate = len(played), fmean(each.success for each in played)
    middle, half = rate + Z**2 / (2 * count), Z * math.sqrt(rate * (1 - rate) / count + Z**2 / (4 * count**2))
    rewards = [each.reward for each in played]
    mean, spread = fmean(rewards), Z * stdev(rewards) / math.sqrt(count) if count > 1 else 2
    return {
        "episodes": count,
        "success_rate": rate,
        "success_interval": [round((middle + side * half) / (1 + Z**2 / count), 4) + 0.0 for side in (-1, 1)],
        "mean_reward": mean,
        "reward_interval": [max(-1.0, mean - spread), min(1.0, mean + spread)],
        "with_misses": sum(each.missed for each in played),
        "lost": sum(bool(each.lost) for each in played),
    }
