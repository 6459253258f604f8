"""What counts against a worker or a task, and what is handed out."""

from dataclasses import replace

import pytest

from crowd_ui.assignments import Unavailable
from crowd_ui.campaigns import Campaign
from crowd_ui.forgetting import forget
from crowd_ui.kinds import KINDS, demonstrate
from crowd_ui.kinds.solve import MOST_TURNS
from crowd_ui.payments import account_of
from crowd_ui.planning import create_campaign
from crowd_ui.workers import figures_of, find_worker
from storage.records.tasks import Verification
from task_builder.checks.literal import LiteralCheck
from tests.support.bench import stored_task

FAILED = {"success": False, "reward": 0.33}


def standing(bench, assignment):
    """Its worker's accuracy, earnings and gold mistakes."""
    worker = find_worker(bench.workspace, assignment.worker)
    figures = figures_of(bench.board, bench.campaign, worker)
    return figures.accuracy, figures.cents, worker.mistakes


def held(bench, demonstration):
    return bench.workspace.tasks.get(demonstration.result["task"]).held


@pytest.mark.parametrize("excuse", [FAILED | {"undecided": True}, FAILED | {"missed": True}, {"problem": "broken"}])
def test_an_attempt_that_decides_nothing_is_paid_blames_nobody_and_is_offered_again(bench, excuse):
    bench.offer("fill", task="form")
    attempt, _ = bench.do("fill", **excuse)
    assert (standing(bench, attempt), bench.open_kinds()) == ((None, 30, 0), ["fill"])
    bench.offer("check", "gold/question", task="question", gold=True)
    gold, _ = bench.do("check", text="", **excuse)
    assert (standing(bench, gold), bench.open_kinds()) == ((None, 30, 0), ["fill"])


def test_a_task_that_nobody_can_decide_is_not_paid_for_without_end(bench):
    bench.offer("fill", task="form")
    for _ in range(MOST_TURNS):
        bench.do("fill", problem="broken")
    assert not bench.open_kinds()


def test_reports_of_a_broken_site_are_no_votes(bench):
    bench.offer("check", task="question")
    reports = [bench.do("check", problem="broken")[0] for _ in range(2)]
    assert {each.reason for each in reports} == {"Reported: The site does not work."}
    assert (bench.workspace.tasks.get("question").held, bench.open_kinds()) == ("", ["check"])


def test_the_same_answer_from_another_element_agrees(bench):
    _, (demonstration, _) = bench.crowd_task()
    check, _ = bench.do("check", **FAILED, text=" 1922 ")
    assert (bench.state(demonstration), check.state, held(bench, demonstration)) == ("accepted", "accepted", "")


def test_a_wider_pick_of_the_same_answer_outvotes_nobody(bench):
    _, (demonstration, _) = bench.crowd_task()
    checks = [bench.do("check", **FAILED, text="Published in 1922")[0] for _ in range(2)]
    assert [bench.state(each) for each in (demonstration, *checks)] == ["accepted", "unusable", "unusable"]


def test_a_task_that_fails_verification_is_not_offered_until_it_passes(bench):
    tasks = bench.workspace.tasks
    bench.offer("check", task="question")
    tasks.put_verifications({"question": Verification("", "it scored 0")})
    with pytest.raises(Unavailable):
        bench.take(bench.join(), "check")
    create_campaign(bench.workspace, Campaign("second", ("fill", "check")), ["site"], [], 1)
    assert list(bench.board.progress("second")) == ["fill"]
    assert bench.board.progress("pilot")["check"] == {"withdrawn": 1}
    tasks.put_verifications({"question": Verification("")})
    bench.board.refresh_offers()
    assert bench.open_kinds() == ["check"]


def test_a_crash_during_verification_is_not_the_demonstrators_fault(bench, monkeypatch):
    async def crashing(workspace, *arguments):
        task, _ = await stored_task(workspace, *arguments)
        workspace.tasks.put_verifications({task.id: Verification("", "Chromium died", was_interrupted=True)})
        return task, "Chromium died"

    monkeypatch.setattr(demonstrate, "verified_task", crashing)
    _, (demonstration, _) = bench.crowd_task()
    assert (demonstration.state, bench.open_kinds()) == ("accepted", ["check"])


def test_an_answer_that_cannot_be_picked_is_not_offered(bench):
    tasks = bench.workspace.tasks
    tasks.put(replace(tasks.get("question"), check=LiteralCheck("3")))
    create_campaign(bench.workspace, Campaign("second", ("fill", "check")), ["site"], [], 1)
    assert list(bench.board.progress("second")) == ["fill"]


def test_a_thing_to_do_is_released_when_another_worker_does_it(bench):
    given = {"site": "site", "template": "Book {x}", "values": {"x": "a"}, "proposer": "w1", "goal": "do"}
    bench.offer("demonstrate", **given)
    demonstration, _ = bench.do("demonstrate")
    assert KINDS["demonstrate"].picks_for(demonstration) == "never"
    failure, _ = bench.do("fill", **FAILED)
    assert (failure.state, bool(held(bench, demonstration))) == ("unusable", True)
    bench.do("fill")
    assert (bench.state(failure), held(bench, demonstration)) == ("wrong", "")


def test_a_demonstration_in_hand_is_paid_when_its_proposer_is_deleted(bench):
    bench.offer("propose")
    proposal, question = bench.do("propose")
    in_hand = bench.take(bench.join(), "demonstrate")
    forget(bench.board, proposal.worker)
    typed = bench.hand_in(in_hand)
    assert account_of(bench.board, bench.campaign, find_worker(bench.workspace, in_hand.worker)).owed == 30
    exported = bench.exported("folder")
    assert (bench.open_kinds(), question in exported, typed in exported) == ([], False, False)


def test_removing_a_site_frees_and_pays_its_annotator(bench, visitor):
    for _ in range(2):
        bench.offer("annotate", report="report")
    ada = visitor().join("/join/key")
    path = ada.post("/work", stage="annotate").request.path
    bench.workspace.remove_site("site")
    assert ada.get(path).status_code == 200
    assert ada.post("/work", stage="annotate").request.path == "/work"
    assert account_of(bench.board, bench.campaign, find_worker(bench.workspace, ada.id)).owed == 30


def test_an_expired_lease_shows_as_open(bench):
    for minutes in (5, -1):
        bench.offer("propose")
        bench.board.lease(replace(bench.campaign, lease_minutes=minutes), bench.join(), ["propose"])
    assert bench.board.progress("pilot")["propose"] == {"leased": 1, "open": 1}
