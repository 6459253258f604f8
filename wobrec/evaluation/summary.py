"""Success rates and rewards, with 95% intervals."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from wobrec.evaluation.trajectories import Played

Z = 1.96  # 95% of a normal distribution lies within this many standard deviations


def summarise(played: Sequence[Played]) -> dict[str, Any]:
    """The scores of all episodes, of those that met no miss or crash, and of each site and template."""
    clean = [each for each in played if not each.missed and not each.lost]
    by_site: dict[str, list[Played]] = defaultdict(list)
    by_template: dict[str, list[Played]] = defaultdict(list)
    for each in played:
        by_site[each.site].append(each)
        by_template[each.template].append(each)
    return scores(played) | {
        "without_misses_or_crashes": scores(clean) if clean else None,
        "agent_errors": sum(1 for each in played if each.agent_error),
        "model_judged": sum(1 for each in played if each.judged_by),
        "by_site": {site: scores(episodes) for site, episodes in by_site.items()},
        "by_template": {template: scores(episodes) for template, episodes in by_template.items()},
    }


def scores(played: Sequence[Played]) -> dict[str, Any]:
    """The success rate and the mean reward. Their intervals take episodes to be independent."""
    rate = fmean(each.success for each in played)
    rewards = [each.reward for each in played]
    return {
        "episodes": len(played),
        "success_rate": rate,
        "success_interval": _wilson_interval(rate, len(played)),
        "mean_reward": fmean(rewards),
        "reward_interval": _normal_interval(rewards),
        "with_misses": sum(1 for each in played if each.missed),
        "lost": sum(1 for each in played if each.lost),
    }


def _wilson_interval(rate: float, count: int) -> list[float]:
    middle = rate + Z**2 / (2 * count)
    half_width = Z * math.sqrt(rate * (1 - rate) / count + Z**2 / (4 * count**2))
    scale = 1 + Z**2 / count
    # Adding zero turns a rounded -0.0 into 0.0.
    return [round(end / scale, 4) + 0.0 for end in (middle - half_width, middle + half_width)]


def _normal_interval(rewards: Sequence[float]) -> list[float]:
    """Rewards lie between -1 and 1, and one episode alone says no more than that."""
    if len(rewards) == 1:
        return [-1.0, 1.0]
    mean = fmean(rewards)
    half_width = Z * stdev(rewards) / math.sqrt(len(rewards))
    return [max(-1.0, mean - half_width), min(1.0, mean + half_width)]
