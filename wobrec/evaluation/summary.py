"""A run's success rates and rewards with their intervals, and its failures by cause."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from statistics import fmean
from typing import Any, TypeVar

from wobrec.evaluation.causes import MEANINGS, cause_of
from wobrec.evaluation.intervals import interval
from wobrec.evaluation.trajectories import Played

Key = TypeVar("Key", bound=Hashable)


def summarise(played: Sequence[Played]) -> dict[str, Any]:
    """The scores of all episodes, of those that were decided or met no miss or crash, and of each site and template."""
    clean = [each for each in played if not each.missed and not each.lost]
    decided = [each for each in played if cause_of(each) != "undecided"]
    by_site = grouped(played, lambda each: each.site)
    by_template = grouped(played, lambda each: each.template)
    return scores(played) | {
        "without_misses_or_crashes": scores(clean) if clean else None,
        "without_undecided": scores(decided) if decided else None,
        "agent_errors": sum(1 for each in played if each.agent_error),
        "model_judged": sum(1 for each in played if each.judged_by),
        "not_repeatable": sum(1 for each in played if not each.repeatable),
        "prompt_tokens": sum(each.prompt_tokens for each in played),
        "completion_tokens": sum(each.completion_tokens for each in played),
        "seconds": sum(each.seconds for each in played),
        "by_site": {site: scores(episodes) for site, episodes in by_site.items()},
        "by_template": {template: scores(episodes) for template, episodes in by_template.items()},
    }


def scores(played: Sequence[Played]) -> dict[str, Any]:
    """The success rate and the mean reward, to which an undecided episode adds nothing, and the count of each cause."""
    problems = grouped(played, problem_of).values()
    causes = Counter(cause_of(each) for each in played)
    # Only a page that scores itself gives a negative reward.
    lowest_reward = -1 if any(each.made_by_page or each.reward < 0 for each in played) else 0
    return {
        "episodes": len(played),
        "tasks": len({each.task for each in played}),
        "successes": causes[None],
        "success_rate": fmean(each.success for each in played),
        "success_interval": interval([[each.success for each in repeats] for repeats in problems]),
        "mean_reward": fmean(each.reward for each in played),
        "reward_interval": interval([[each.reward for each in repeats] for repeats in problems], lowest_reward),
        "undecided": causes["undecided"],
        "causes": {cause: causes[cause] for cause in MEANINGS},
        "with_misses": sum(1 for each in played if each.missed),
        "lost": sum(1 for each in played if each.lost),
    }


def problem_of(played: Played) -> tuple[str, int | None]:
    """Equal for the repeats of one task. A page that makes its own query sets another problem with each seed."""
    return played.task, played.seed if played.made_by_page else None


def grouped(played: Sequence[Played], key: Callable[[Played], Key]) -> dict[Key, list[Played]]:
    groups = defaultdict(list)
    for each in played:
        groups[key(each)].append(each)
    return dict(groups)
