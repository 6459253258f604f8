"""After a deletion, every byte of the workspace and of each export is searched."""

import pytest

from crowd_ui import assessing, forgetting, payments
from crowd_ui.forgetting import forget
from crowd_ui.kinds import demonstrate
from storage.records.http import Miss, Request
from storage.records.recording import Conditions, Learned, Noise
from storage.workspace import Workspace
from tests.support.bench import Bench, stored_task
from tests.support.bundles import HOME


def left(bench, *words):
    everything = bench.stored() + bench.exported()
    return [word for word in words if word in everything]


def test_a_proposers_words_and_pseudonym_go_from_all_that_rests_on_them(bench):
    (proposal, question), (demonstration, typed) = bench.crowd_task()
    check, _ = bench.do("check")
    ada = proposal.worker
    assessing.review(bench.board, check.id, f"It is not about {question}")
    assessing.undo(bench.board, check.id)
    bench.offer("fill", task="form")
    bench.board.release(bench.take(ada, "fill"))
    bench.workspace.drafts.put(ada, "quiz", draft := bench.word())
    payments.pay(bench.workspace, payments.bill(bench.board, bench.campaign))
    words = [ada, question, typed, draft]
    assert left(bench, *words) == words
    with Workspace(bench.workspace.location):  # as a running server has it open
        assert not forget(bench.board, ada).is_pending
        assert left(bench, *words) == []
    ledger = payments.ledger(bench.board, bench.campaign)
    assert (bench.state(demonstration), ledger.earned, ledger.paid, ledger.owed) == ("accepted", 60, 90, 0)


def test_a_checkers_typing_goes_from_misses_and_patches_and_the_task_stays(bench):
    _, (demonstration, _) = bench.crowd_task()
    check, typed = bench.do("check")
    bench.visit("patch", "", typed)
    unsigned = Miss(Request("GET", f"{HOME}/?q={typed}"), "unrecorded")
    bench.workspace.misses.add("site", [("unsigned", unsigned), ("other", Miss(Request("GET", HOME), "unrecorded"))])
    forget(bench.board, check.worker)
    assert left(bench, check.worker, typed[:-1]) == []
    assert [key for key, _, _ in bench.workspace.misses.all("site")] == ["other"]
    assessing.review(bench.board, demonstration.id)
    assessing.undo(bench.board, demonstration.id)
    assert not bench.workspace.tasks.get(demonstration.result["task"]).held


def test_what_was_learned_from_a_visit_goes_with_it(bench):
    _, (demonstration, typed) = bench.crowd_task()
    noise = [
        Noise(f"GET {HOME}/", field, "chance", text + "()", "") for field, text in (("query.q", typed), ("path.1", ""))
    ]
    bench.workspace.put_learned("site", Learned(tuple(noise)))
    forget(bench.board, demonstration.worker)
    assert (left(bench, typed), bench.workspace.learned("site").noise) == ([], (noise[1],))


def test_a_dialogue_that_its_instructor_skipped_goes_with_them(bench):
    instructor, navigator, word = bench.dialogue()
    with bench.workspace.assignments.writing() as stored:  # the first release kept no result for a skip
        stored.update(instructor)
    bench.board.release(instructor, reoffer=False)
    forget(bench.board, instructor.worker)
    assert (left(bench, word, instructor.worker), bench.state(navigator)) == ([], "accepted")


def test_a_visit_under_way_keeps_its_blobs_and_the_rest_go_after_it(bench):
    _, (demonstration, typed) = bench.crowd_task()
    workspace = bench.workspace
    with Workspace(workspace.location) as other:
        under_way = other.add_visit("site", "window", HOME, Conditions(0))
        soon_used, unused = other.blobs.put(b"about to be used"), b"a discarded picture"
        other.blobs.put(unused)
        assert forget(bench.board, demonstration.worker).is_pending
        assert typed not in bench.stored()
        assert other.blobs.get(soon_used) == b"about to be used"
        other.finish_visit(under_way)
        forgetting.finish_purging(workspace)
        assert unused.decode() not in bench.stored()


def test_a_deletion_during_assessment_takes_what_the_assessment_makes(bench, monkeypatch):
    bench.offer("propose")
    proposal, question = bench.do("propose")
    held = bench.take(bench.join(), "demonstrate")
    bench.hand_in(held)

    async def interrupted(*arguments):
        made = await stored_task(*arguments)
        forget(bench.board, proposal.worker)
        return made

    monkeypatch.setattr(demonstrate, "verified_task", interrupted)
    bench.assess()
    assert (left(bench, question, proposal.worker), bench.open_kinds()) == ([], [])


def test_deletion_leaves_nothing_in_postgresqls_tables(postgres, tmp_path, monkeypatch):
    with Workspace(f"{postgres.new_database()}?files={tmp_path / 'files'}") as workspace:
        bench = Bench(workspace, monkeypatch, tmp_path)
        (proposal, question), _ = bench.crowd_task()
        payments.pay(workspace, payments.bill(bench.board, bench.campaign))
        forget(bench.board, proposal.worker)
        with workspace.database.reading() as session:
            run = session.connection().exec_driver_sql
            run("CHECKPOINT")
            files = "SELECT pg_read_binary_file(pg_relation_filepath(relid)) FROM pg_stat_user_tables"
            tables = b"".join(run(files).scalars()).decode("latin-1")
        assert [word in tables for word in (question, proposal.worker, "The question")] == [False, False, True]


@pytest.mark.parametrize("is_paid", [False, True])
def test_deleting_warns_of_what_is_owed(bench, cli, is_paid):
    bench.offer("propose")
    proposal, _ = bench.do("propose")
    if is_paid:
        payments.pay(bench.workspace, payments.bill(bench.board, bench.campaign))
    assert ("owed $0.30" in cli("crowd", "forget", proposal.worker, status=1)["error"]) != is_paid
