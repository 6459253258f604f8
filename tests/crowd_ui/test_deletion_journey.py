"""Real visits are reviewed in the requester's pages and deleted, while the server runs."""

import pytest
from playwright.sync_api import expect

from crowd_ui.assignments import Board
from crowd_ui.campaigns import campaign_named
from crowd_ui.kinds.propose import proposal, submit_proposal
from crowd_ui.workers import enrol, set_state
from tests.support import library
from tests.support.crowd import Person, Server, audit, browser
from tests.support.every_byte import every_byte
from tests.support.origins import eventually


def propose(board, url):
    campaign = campaign_named(board.workspace, "pilot")
    set_state(board, worker := enrol(board.workspace, campaign, "invite").id, "qualified")
    proposed = proposal(campaign, url, "When did {book} come out?", [{"book": "Ulysses"}])
    submit_proposal(board, board.lease(campaign, worker, ["propose"]), proposed)
    return worker


def answer(person):
    library.search(person, "Ulysses")
    person.pick(*library.YEAR, "1922")
    person.press("Submit this answer")
    person.saved()


def delete(requester, worker):
    row = requester.page.get_by_role("row").filter(has_text=worker)
    row.get_by_text("Delete", exact=True).click()
    expect(row).to_contain_text("still owed $0.30")
    audit(requester.page, "workers")
    row.get_by_role("button", name="Delete all their work").click()
    expect(requester.page.get_by_role("status")).to_contain_text("The worker is deleted")


@pytest.mark.timeout(600)
def test_review_is_undone_and_deletion_leaves_no_byte(serve, capture, cli, workspace, tmp_path):
    capture((origin := serve(library.library())).url, library.journey)
    cli("crowd", "create", "pilot", "--site", "site", "--values", 1, "--count", 3)
    board = Board(workspace)
    proposer = propose(board, origin.url)
    with Server(tmp_path) as server, browser() as chromium:
        ada, bo = (Person(chromium, server.links["invite_url"]).qualify() for _ in range(2))
        answer(ada.take("Find an answer"))
        library.search(bo.take("Check an answer"), "Middlemarch")
        bo.start_again()
        answer(bo)
        eventually(lambda: not board.all(["submitted"]), 200)
        (check,) = board.all(kind="check")

        requester = Person(chromium, server.links["requester_url"])
        page = requester.page
        audit(page, "overview")
        page.get_by_role("link", name="Review").click()
        page.get_by_role("button", name="Reject").click()
        expect(page.get_by_role("alert")).to_contain_text("Reason for rejecting")
        page.get_by_label("Reason for rejecting").fill("Too easy")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("You rejected")
        assert [task.held for task in workspace.tasks.all()] == ["rejected: Too easy"]
        audit(page, "rejected")
        page.get_by_role("link", name="Decisions").click()
        audit(page, "decisions")
        page.get_by_role("button", name="Undo").dblclick()
        expect(page.get_by_role("status").first).to_contain_text("undone")
        assert [task.held for task in workspace.tasks.all()] == [""]
        page.get_by_role("link", name="Later").click()
        audit(page, "review")
        page.get_by_role("link", name="Pay").click()
        audit(page, "pay")

        page.get_by_role("link", name="Workers").click()
        assert b"Middlemarch" in every_byte(workspace.folder)
        delete(requester, check.worker)
        assert cli("export", "left.wob")["tasks"] == 1
        left = every_byte(workspace.folder) + every_byte(tmp_path / "left.wob")
        assert [word for word in ("Middlemarch", check.worker) if word.encode() in left] == []
        delete(requester, proposer)
        left = every_byte(workspace.folder)
        assert [word for word in ("come out", "Ulysses", proposer) if word.encode() in left] == []
        assert not requester.errors
