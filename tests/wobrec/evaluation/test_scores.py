"""Intervals, causes, comparisons and the naming of elements, with no browser."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storage.errors import WobrecError
from storage.records.demonstration import Element, Step
from wobrec.evaluation.acted_on import acted_on
from wobrec.evaluation.comparing import compare
from wobrec.evaluation.intervals import interval
from wobrec.evaluation.summary import scores, summarise
from wobrec.evaluation.trajectories import ActedOn, Played, Run, RunFolder, Trajectory


def episode(task, success, seed=0, **others):
    played = Played(str(task), "site", "", "Do it", seed, float(success), success, 1, False, stopped_by="verdict")
    return replace(played, **others)


def test_tasks_played_once_get_wilsons_interval():
    played = [episode(task, task < 8) for task in range(10)]
    assert scores(played)["success_interval"] == pytest.approx([0.490, 0.943], abs=1e-3)


@pytest.mark.parametrize("solved", [0, 3, 5])
def test_repeats_that_agree_do_not_narrow_an_interval(solved):
    once = scores([episode(task, task < solved) for task in range(5)])
    often = scores([episode(task, task < solved, seed) for task in range(5) for seed in range(20)])
    assert (often["success_interval"], often["reward_interval"]) == (once["success_interval"], once["reward_interval"])


def test_each_seed_of_a_page_that_makes_its_own_query_is_another_problem():
    played = [episode("page", seed < 8, seed, made_by_page=True) for seed in range(10)]
    assert scores(played)["success_interval"] == pytest.approx([0.490, 0.943], abs=1e-3)


def test_a_reward_interval_is_negative_only_where_a_reward_can_be():
    assert scores([episode("a", False)])["reward_interval"] == pytest.approx([0, 0.793], abs=1e-3)
    assert scores([episode("a", False, made_by_page=True)])["reward_interval"][0] < 0


@given(st.lists(st.lists(st.floats(0, 1), min_size=1, max_size=4), min_size=1, max_size=6))
def test_an_interval_holds_the_mean_and_stays_in_range(by_task):
    values = [value for task in by_task for value in task]
    low, high = interval(by_task)
    assert 0 <= low < high <= 1
    assert low - 1e-4 <= sum(values) / len(values) <= high + 1e-4


@pytest.mark.parametrize(("tasks", "shape"), [(3, (0.5, 0.5)), (10, (0.2, 0.2)), (10, (4, 1)), (30, (0.3, 2))])
def test_intervals_cover_the_true_rate_when_tasks_differ_in_difficulty(tasks, shape):
    chance = random.Random(0)
    covered = 0
    for _ in range(300):
        rates = [chance.betavariate(*shape) for _ in range(tasks)]
        low, high = interval([[chance.random() < rate for _ in range(10)] for rate in rates])
        covered += low <= shape[0] / sum(shape) <= high
    assert covered / 300 >= 0.92


def test_undecided_episodes_earn_nothing_and_are_counted_apart():
    played = [
        episode("a", True),
        episode("b", False),
        episode("c", False, undecided=True, stopped_by="gave_up"),
        episode("d", False, lost="The tab crashed.", stopped_by="crash"),
    ]
    summary = summarise(played)
    assert {cause: number for cause, number in summary["causes"].items() if number} == {
        "wrong": 1,
        "undecided": 1,
        "crash": 1,
    }
    assert (summary["success_rate"], summary["without_undecided"]["success_rate"]) == (1 / 4, 1 / 3)


def stored(path, played, **settings):
    folder = RunFolder(path)
    folder.note(Run("key", "a.wob", "agent", "model:agent", finished=True, **settings))
    for each in played:
        folder.put(Trajectory(each, (), ()))
    return folder


def test_runs_are_compared_on_the_tasks_that_both_have(tmp_path):
    first = [episode("a", True), episode("b", False), episode("c", True), episode("d", True), episode("e", True)]
    second = [episode("a", False), episode("b", True), episode("c", False, undecided=True), episode("d", True)]
    comparison = compare(stored(tmp_path / "1", first), stored(tmp_path / "2", second, until="done"))
    changes = {pair.first[0].task: pair.change for pair in comparison.pairs}
    assert changes == {"a": "worse", "b": "better", "c": "undecided", "d": "same"}
    figures = comparison.figures()
    assert (figures["difference"], figures["first"]["episodes"]) == (-1 / 4, 4)
    assert figures["difference_interval"][0] < 0 < figures["difference_interval"][1]
    assert figures["warnings"] == [
        "Tasks that only the first run has are left out: 1.",
        "The runs differ in --until: not given and done.",
    ]


def test_pairing_finds_a_gain_that_the_runs_own_intervals_hide(tmp_path):
    first, second = ([episode(task, task < solved) for task in range(60)] for solved in (26, 35))
    figures = compare(stored(tmp_path / "1", first), stored(tmp_path / "2", second)).figures()
    assert figures["first"]["success_interval"][1] > figures["second"]["success_interval"][0]
    assert figures["difference_interval"][0] > 0


def test_runs_that_cannot_be_compared_say_why(tmp_path):
    first = stored(tmp_path / "1", [episode("a", True)])
    others = {
        "no task in common": stored(tmp_path / "2", [episode("b", True)]),
        "no finished episode": stored(tmp_path / "3", []),
        "is not a run": RunFolder(tmp_path / "4"),
    }
    for advice, other in others.items():
        with pytest.raises(WobrecError, match=advice):
            compare(first, other)


def node(uid, parent, tag, box, role="", name="", text=""):
    shown = {"state": (), "visible": True, "covered": False, "value": ""}
    return {"uid": uid, "parent": parent, "tag": tag, "role": role, "name": name, "text": text, "box": box, **shown}


def test_an_element_is_named_however_the_action_points_to_it():
    button = (10, 10, 80, 20)
    dom = [
        node("e1", "", "body", (0, 0, 200, 200)),
        node("e2", "e1", "button", button, "button", "Buy"),
        node("e3", "e2", "img", (12, 12, 10, 10)),
        node("e4", "e1", "p", (10, 50, 80, 20), text="Total"),
        node("e5", "e4", "b", (50, 50, 40, 20), text="£5"),
    ]
    recorded = Element("button", "button", "Buy", box=(10, 150, 80, 20))
    steps = [Step("answer", "e4"), Step("click", x=15, y=15), Step("click", element=recorded), Step("back")]
    assert acted_on(steps, dom) == (
        ActedOn('p "Total £5"', (10, 50, 80, 20)),
        ActedOn('button "Buy"', button, (15, 15)),
        ActedOn('button "Buy"', button),
    )
