"""What a decision withdraws from every export, and undoing it."""

import asyncio
from dataclasses import replace

import pytest

from crowd_ui import assessing
from crowd_ui.workers import find_worker
from storage.errors import WobrecError
from storage.records.reports import Report
from task_builder.export.export import NothingVerified, Selection, export
from task_builder.export.splits import Splitter
from task_builder.verification.verifier import Verifier


def shipped(bench, words, *forms):
    exported = bench.exported(*forms)
    return [word in exported for word in words]


def test_a_rejected_question_takes_all_that_followed_out_of_every_format(bench):
    (proposal, question), (demonstration, typed) = bench.crowd_task()
    _, checked = bench.do("check")
    tasks = bench.workspace.tasks
    task = tasks.get(demonstration.result["task"])
    row = bench.visit("expansion", "", expanded := bench.word())
    tasks.put(replace(task, id="row", parent=task.id, visit=row.id))
    bench.workspace.reports.put(Report("its", "site", "", "[]", written := bench.word(), "model:mock", task="row"))
    words = (question, typed, checked, expanded, written)
    assert all(shipped(bench, words))
    assessing.review(bench.board, proposal.id, "Off topic")
    assert not any(shipped(bench, words))
    assert [tasks.get(each).held for each in (task.id, "row")] == ["rejected: Off topic"] * 2
    assert bench.state(demonstration) == "accepted"
    assessing.undo(bench.board, proposal.id)
    assert all(shipped(bench, words))
    assert (tasks.get(task.id), bench.state(proposal)) == (task, "accepted")


@pytest.mark.parametrize("half", [0, 1])
def test_rejecting_either_half_withdraws_a_dialogue_and_its_task(bench, half):
    *halves, word = bench.dialogue()
    assert shipped(bench, [word], "weblinx") == [True]
    assessing.review(bench.board, halves[half].id, "Rude")
    assert shipped(bench, [word]) == [False]


def test_work_that_was_rejected_by_the_first_release_is_withdrawn_too(bench, requester):
    _, (demonstration, typed) = bench.crowd_task()
    bench.board.mark(demonstration, "rejected", "Careless")
    assert shipped(bench, [typed], "folder") == [False]
    assert "Careless" in requester.get("/requester/campaigns/pilot/decisions").text
    assessing.undo(bench.board, demonstration.id)
    assert shipped(bench, [typed], "folder") == [True]


def test_what_follows_a_rejected_question_is_not_handed_out_until_that_is_undone(bench):
    bench.offer("propose")
    proposal, _ = bench.do("propose")
    in_hand = bench.take(bench.join(), "demonstrate")
    assessing.review(bench.board, proposal.id, "Off topic")
    bench.hand_in(in_hand)
    bench.assess()
    assert (bench.open_kinds(), bench.state(in_hand)) == (["propose"], "accepted")
    assessing.undo(bench.board, proposal.id)
    assert bench.open_kinds() == ["demonstrate", "check"]
    assert bench.workspace.tasks.all()[-1].held == "it awaits another worker's check"


def test_a_rejected_attempt_takes_what_was_filled_for_it_and_no_other_fills(bench):
    ada, words = bench.join(), []
    for _ in range(2):
        bench.offer("fill", task="form")
        attempt, word = bench.do("fill", ada, success=False, reward=0)
        words.append(word)
    assessing.review(bench.board, attempt.id, "Typed nonsense")
    assert shipped(bench, words, "folder") == [True, False]


def test_a_rejected_annotation_is_offered_again_while_it_is_rejected(bench):
    bench.offer("annotate", report="report")
    annotation, word = bench.do("annotate")
    for _ in range(2):
        assessing.review(bench.board, annotation.id, "Careless")
        assert (bench.open_kinds(), shipped(bench, [word], "factgenie")) == (["annotate"], [False])
        assert not bench.board.free_kinds(bench.campaign, annotation.worker, ["annotate"])
        assessing.undo(bench.board, annotation.id)
        assert (bench.open_kinds(), shipped(bench, [word], "factgenie")) == ([], [True])


def test_rejecting_the_check_that_released_a_task_holds_it_again(bench):
    _, (demonstration, _) = bench.crowd_task()
    check, _ = bench.do("check")
    assessing.review(bench.board, check.id, "Guessed")
    task = bench.workspace.tasks.get(demonstration.result["task"])
    assert (bool(task.held), check.worker in task.provenance, bench.open_kinds()) == (True, False, ["check"])


def test_accepting_a_gold_task_takes_its_mistake_back(bench):
    bench.offer("fill", "gold/form", task="form", gold=True)
    gold, _ = bench.do("fill", success=False, reward=0)
    counts = [find_worker(bench.workspace, gold.worker).mistakes]
    for decide in (assessing.review, assessing.undo):
        decide(bench.board, gold.id)
        counts.append(find_worker(bench.workspace, gold.worker).mistakes)
    assert counts == [1, 0, 1]
    with pytest.raises(WobrecError, match="no decision"):
        assessing.undo(bench.board, gold.id)


def test_the_command_lists_and_undoes_decisions_and_warns_of_paid_work(bench, cli):
    bench.offer("propose")
    proposal, _ = bench.do("propose")
    cli("crowd", "pay", "pilot", "--yes")
    rejected = cli("crowd", "review", "pilot", "--reject", proposal.id, "--reason", "Off topic")
    assert "paid $0.30" in rejected["warnings"][0]
    assert [(each["id"], each["reason"]) for each in rejected["decided"]] == [(proposal.id, "Off topic")]
    undone = cli("crowd", "review", "pilot", "--undo", proposal.id)
    assert ([each["id"] for each in undone["queue"]], undone["decided"]) == ([proposal.id], [])


def test_a_site_whose_only_visit_is_rejected_is_left_out_whole(bench):
    _, navigator, _ = bench.dialogue()
    for visit in bench.workspace.visits("site"):
        if not visit.by:
            bench.workspace.discard_visit(visit)
    for task in ("form", "question"):
        bench.workspace.tasks.remove(task)
    assessing.review(bench.board, navigator.id, "Rude")
    with pytest.raises(NothingVerified):
        asyncio.run(
            export(Verifier(bench.workspace), bench.workspace.folder / "out", "folder", Selection(), Splitter())
        )
    with pytest.raises(WobrecError, match="no dialogues"):
        bench.exported("weblinx")
