import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from crowd_ui import assessing
from crowd_ui.assignments import Unavailable
from crowd_ui.workers import enrol, find_worker, set_state
from storage.records.recording import Conditions
from storage.records.tasks import Task
from storage.workspace import Workspace
from tests.support.bundles import NEVER


@pytest.fixture(params=["sqlite", "postgresql"])
def workspace(request, tmp_path):
    url = (
        f"{request.getfixturevalue('postgres').new_database()}?files={tmp_path}"
        if request.param == "postgresql"
        else tmp_path
    )
    with Workspace(url) as opened:
        yield opened


def assess(board):
    asyncio.run(assessing.assess_submitted(board))


def test_an_expired_lease_goes_to_exactly_one_other_and_late_work_replaces_nothing(board, campaign):
    terms = campaign([("propose", "only", {})])
    first = board.lease(replace(terms, lease_minutes=-1), "a", ["propose"])

    def ask(worker):
        with suppress(Unavailable):
            return board.lease(terms, worker, ["propose"])

    with ThreadPoolExecutor(8) as threads:
        (second,) = filter(None, threads.map(ask, "bcdefghi"))
    for assignment, words in ((second, "theirs"), (second, "twice"), (first, "late")):
        board.submit(assignment, {"words": words})
    assert sorted((each.state, each.result["words"]) for each in board.all()) == [
        ("late", "late"),
        ("submitted", "theirs"),
    ]


def test_the_limit_and_an_empty_board_have_their_own_messages(board, campaign):
    terms = campaign(per_worker=1)
    with pytest.raises(Unavailable, match="Nothing"):
        board.lease(terms, "a", ["check"])
    held = board.lease(terms, "a", ["propose"])
    assert board.lease(terms, "a", ["propose"]) == held
    board.submit(held, {})
    with pytest.raises(Unavailable, match="limit"):
        board.lease(terms, "a", ["propose"])


def test_gold_tasks_are_slipped_in_and_two_mistakes_block(board, campaign):
    visit = board.workspace.add_visit("site", "script", "", Conditions(0))
    board.workspace.tasks.put(*(Task(name, "site", visit.id, "", "", {}, NEVER) for name in ("t", "g1", "g2")))
    terms = campaign([("fill", f"t{number}", {"task": "t"}) for number in range(9)], gold=("fill:g1", "fill:g2"))
    set_state(board, worker := enrol(board.workspace, terms, "invite").id, "qualified")
    golden = []
    while find_worker(board.workspace, worker).state == "qualified":
        board.submit(held := board.lease(terms, worker, ["fill"]), {"reward": 0.5, "success": False})
        golden.append("gold" in held.given)
        assess(board)
    assert golden == [False, True, False, False, False, False, True]


def test_two_checkers_who_agree_with_each_other_outvote_the_author(board, campaign):
    terms, tasks = campaign([("demonstrate", "d", {})]), board.workspace.tasks
    tasks.put(Task("t", "site", board.workspace.add_visit("site", "crowd", "", Conditions(0)).id, "", "", {}, NEVER))
    board.mark(shown := board.lease(terms, "author", ["demonstrate"]), "accepted", task="t")
    board.offer("pilot", [("check", "c#1", {"task": "t", "not": ["author"], "demonstration": shown.id})])
    for worker, barred in (("a", "author"), ("b", "a")):
        assert not board.free_kinds(terms, barred, ["check"])
        board.submit(board.lease(terms, worker, ["check"]), {"success": False, "text": "$5"})
        assess(board)
    assert ([each.state for each in board.all()], tasks.get("t").held) == (
        ["wrong", "accepted", "accepted"],
        "two checks disagreed with it",
    )
    assessing.review(board, shown.id)
    assert not tasks.get("t").held
