"""Compares two runs on the tasks that both have played."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from storage.errors import WobrecError
from wobrec.evaluation.causes import cause_of
from wobrec.evaluation.intervals import interval
from wobrec.evaluation.summary import grouped, problem_of, scores
from wobrec.evaluation.trajectories import Played, Run, RunFolder

Change = Literal["worse", "better", "undecided", "same"]
CHANGES: tuple[Change, ...] = ("worse", "better", "undecided", "same")  # in the order in which they are shown
COMPARED_SETTINGS = {"until": "--until", "live": "--live", "max_steps": "--max-steps"}


@dataclass(frozen=True)
class Pair:
    """One task's episodes in each run."""

    first: list[Played]
    second: list[Played]

    @property
    def difference(self) -> float:
        """How much higher its success rate is in the second run."""
        return _success_rate(self.second) - _success_rate(self.first)

    @property
    def change(self) -> Change:
        """A run counts as better only if it still would be, had the other's undecided episodes all been right."""
        if _success_rate(self.second) > _possible_rate(self.first):
            return "better"
        if _success_rate(self.first) > _possible_rate(self.second):
            return "worse"
        has_undecided = any(cause_of(each) == "undecided" for each in (*self.first, *self.second))
        return "undecided" if has_undecided else "same"


@dataclass(frozen=True)
class Comparison:
    """`pairs` has the changed tasks first. `only_first` and `only_second` count the tasks that were left out."""

    first: RunFolder
    second: RunFolder
    pairs: list[Pair]
    only_first: int
    only_second: int

    def figures(self) -> dict[str, Any]:
        """The difference is the mean over tasks, and its interval pairs each task with itself."""
        differences = [pair.difference for pair in self.pairs]
        changes = Counter(pair.change for pair in self.pairs)
        return {
            "first": _side(self.first, [each for pair in self.pairs for each in pair.first]),
            "second": _side(self.second, [each for pair in self.pairs for each in pair.second]),
            "tasks": len(self.pairs),
            "difference": fmean(differences),
            "difference_interval": interval([[each] for each in differences], lowest=-1),
            "changes": {change: changes[change] for change in CHANGES},
            "warnings": self._warnings(),
        }

    def _warnings(self) -> list[str]:
        """What else than the agents may explain a difference."""
        warnings = []
        for name, folder, left_out in (
            ("first", self.first, self.only_first),
            ("second", self.second, self.only_second),
        ):
            if left_out:
                warnings.append(f"Tasks that only the {name} run has are left out: {left_out}.")
            if not folder.require_run().finished:
                warnings.append(f"The {name} run has not finished.")
        return warnings + _differing_settings(self.first.require_run(), self.second.require_run())


def compare(first: RunFolder, second: RunFolder) -> Comparison:
    in_first, in_second = first.results(), second.results()
    # Runs of the first release do not say which tasks their page made, so the other run is believed.
    made_by_page = {each.task for each in (*in_first, *in_second) if each.made_by_page}

    def problem(played: Played) -> tuple[str, int | None]:
        return (played.task, played.seed) if played.task in made_by_page else problem_of(played)

    firsts, seconds = grouped(in_first, problem), grouped(in_second, problem)
    pairs = [Pair(episodes, seconds[key]) for key, episodes in firsts.items() if key in seconds]
    if not pairs:
        raise WobrecError(
            f"{first.path} and {second.path} have no task in common. Compare runs of the same bundle and split."
        )
    pairs.sort(key=lambda pair: CHANGES.index(pair.change))
    return Comparison(first, second, pairs, len(firsts) - len(pairs), len(seconds) - len(pairs))


def _success_rate(played: list[Played]) -> float:
    return fmean(each.success for each in played)


def _possible_rate(played: list[Played]) -> float:
    return fmean(cause_of(each) in (None, "undecided") for each in played)


def _side(folder: RunFolder, played: list[Played]) -> dict[str, Any]:
    run = folder.require_run()
    return {"run": str(folder.path), "agent": run.agent, "label": run.label, **scores(played)}


def _differing_settings(first: Run, second: Run) -> list[str]:
    warnings = []
    if first.bundle != second.bundle:
        warnings.append(f"The runs name different bundles: {first.bundle} and {second.bundle}.")
    for name, flag in COMPARED_SETTINGS.items():
        values = getattr(first, name), getattr(second, name)
        is_unknown = name == "max_steps" and None in values  # the first release did not store it
        if values[0] != values[1] and not is_unknown:
            warnings.append("The runs differ in {}: {} and {}.".format(flag, *(each or "not given" for each in values)))
    return warnings
