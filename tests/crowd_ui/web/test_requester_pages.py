import csv
from dataclasses import replace

from crowd_ui.campaigns import put_campaign

PAGES = "/requester/campaigns/pilot"


def proposed(bench):
    bench.offer("propose")
    return bench.do("propose")[0]


def test_a_decision_is_said_listed_and_undone(bench, requester):
    work = proposed(bench)
    after = requester.post(f"{PAGES}/review", assignment=work.id, decision="reject", reason="<b>Off topic")
    assert "You rejected" in after.text and 'value="undo"' in after.text
    assert "&lt;b&gt;Off topic" in requester.get(f"{PAGES}/decisions").text
    for _ in range(2):
        assert "awaits review again" in requester.post(f"{PAGES}/review", assignment=work.id, decision="undo").text
    assert [each.action for each in bench.board.decisions()] == ["rejected", "undone"]
    assert 'value="undo"' not in requester.get(f"{PAGES}/decisions").text


def test_a_refused_decision_is_an_error_on_the_same_work_and_names_the_field(bench, requester):
    proposed(bench)
    second = proposed(bench)
    refused = requester.post(f"{PAGES}/review", assignment=second.id, decision="reject", reason=" ")
    assert (refused.status_code, bench.state(second)) == (422, "accepted")
    assert 'role="alert">Nothing was rejected. Fill in “Reason for rejecting”' in refused.text
    assert f'value="{second.id}"' in refused.text
    assert requester.post(f"{PAGES}/review", assignment="gone", decision="accept").status_code == 422
    assert requester.post(f"{PAGES}/workers", worker="gone", action="block").status_code == 422


def test_paid_owed_and_totals_have_their_currency_on_the_page_and_in_the_csv(bench, requester):
    put_campaign(bench.workspace, replace(bench.campaign, currency="GBP"))
    first = proposed(bench)
    assert "I have paid £0.30" in requester.get(f"{PAGES}/pay").text
    assert "£0.30 is noted as paid" in requester.post(f"{PAGES}/pay", cents=30).text
    assert requester.post(f"{PAGES}/pay", cents=30).status_code == 422
    second = proposed(bench)
    page = requester.get(f"{PAGES}/workers").text
    assert "£0.60" in page and f"{second.worker} is still owed £0.30" in page and f"{first.worker} is still" not in page
    rows = csv.DictReader(requester.get(f"{PAGES}/workers?csv").text.splitlines())
    assert {row["worker"]: (row["paid"], row["owed"], row["currency"]) for row in rows} == {
        first.worker: ("0.3", "0.0", "GBP"),
        second.worker: ("0.0", "0.3", "GBP"),
        "total": ("0.3", "0.3", "GBP"),
    }
    assert "already been paid £0.30" in requester.get(f"{PAGES}/review?assignment={first.id}").text
    assert "already been paid" not in requester.get(f"{PAGES}/review?assignment={second.id}").text


def test_unblocking_does_not_skip_the_quiz(bench, visitor, requester):
    ada, bo = visitor().join("/join/key"), visitor()
    bo.post("/join/key")
    for person, page in ((ada, "/work"), (bo, "/tutorial")):
        for action in ("block", "unblock", "unblock"):
            requester.post(f"{PAGES}/workers", worker=person.id, action=action)
        assert person.get("/work").request.path == page


def test_every_page_shows_work_whose_question_was_deleted(bench, requester):
    (proposal, _), (demonstration, _) = bench.crowd_task()
    bench.do("check")
    assert "Tasks deleted: 1" in requester.post(f"{PAGES}/workers", worker=proposal.worker, action="forget").text
    assert "You accepted" in requester.post(f"{PAGES}/review", assignment=demonstration.id, decision="accept").text
    paths = ["/requester/", "/requester/reports", *(f"{PAGES}/{page}" for page in ("decisions", "workers", "pay"))]
    assert {requester.get(path).status_code for path in paths} == {200}
