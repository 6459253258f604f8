"""Against a mock that follows Prolific's documented behaviour."""

import asyncio

import pytest
from flask import Flask, abort, request

from crowd_ui.assessing import assess_submitted
from crowd_ui.campaigns import campaign_named
from crowd_ui.recruiters import RECRUITERS


class Platform:
    def __init__(self):
        self.studies, self.submissions, self.bonuses, self.paid, self.faults = {}, {}, [], [], []
        self.refusals = {}  # statuses, by path
        app = self.app = Flask(__name__)
        app.before_request(lambda: None if request.headers.get("Authorization") == "Token secret" else ({}, 401))
        app.before_request(lambda: ({}, self.refusals[request.path]) if request.path in self.refusals else None)

        @app.route("/api/v1/studies/", methods=["POST"], defaults={"name": None})
        @app.route("/api/v1/studies/<name>/", methods=["GET", "PATCH"])
        def study(name):
            own = self.studies.setdefault(
                name := name or f"s{len(self.studies)}", {"id": name, "status": "UNPUBLISHED"}
            )
            own |= request.json if request.data else {}
            return own | {
                "total_cost": round(own["reward"] * own["total_available_places"] * 4 / 3),
                "currency_code": "GBP",
            }

        @app.post("/api/v1/<kind>/<name>/transition/")
        def transition(kind, name):
            getattr(self, kind)[name]["status"] = {"PUBLISH": "ACTIVE", "APPROVE": "APPROVED"}[request.json["action"]]
            return {}

        @app.get("/api/v1/submissions/<name>/")
        def submission(name):
            return self.submissions.get(name) or abort(404)

        @app.post("/api/v1/submissions/bonus-payments/")
        def make_bonus():
            self.bonuses.append(request.json["csv_bonuses"])
            return {"id": len(self.bonuses) - 1}, 201

        @app.post("/api/v1/bulk-bonus-payments/<int:number>/pay/")
        def pay(number):
            status = self.faults.pop(0) if self.faults else 202
            self.paid += [self.bonuses[number]] * (status != 429)  # a gateway's time-out may come after paying
            return "The request to pay bonuses has been accepted.", status


@pytest.fixture
def platform(serve, monkeypatch, campaign):
    campaign(cents=80)
    mock = Platform()
    monkeypatch.setenv("PROLIFIC_URL", serve(mock.app).url)
    monkeypatch.setenv("PROLIFIC_TOKEN", "secret")
    return mock


PUBLISH = ("crowd", "publish", "pilot", "--url", "https://crowd.test", "--places", 3, "--cents", 100, "--browsers", 4)


def link(platform, name, **changed):
    platform.submissions.setdefault(
        f"sub{name}", {"id": f"sub{name}", "participant": name, "study_id": "s0", "status": "ACTIVE"}
    )
    url = platform.studies["s0"]["external_study_url"].removeprefix("https://crowd.test")
    for key, value in ({"PROLIFIC_PID": name, "STUDY_ID": "s0", "SESSION_ID": f"sub{name}"} | changed).items():
        url = url.replace(f"{{{{%{key}%}}}}", value) if value else url
    return url


def test_publishing_shows_the_total_asks_first_and_happens_once(platform, cli):
    assert "4.00" in cli(*PUBLISH, status=1)["error"]
    assert platform.studies["s0"]["status"] == "UNPUBLISHED"
    cli(*PUBLISH, "--yes")
    assert "already" in cli(*PUBLISH, "--yes", status=1)["error"]
    (study,) = platform.studies.values()
    assert (study["status"], study["reward"], study["submissions_config"]["max_concurrent_submissions"]) == (
        "ACTIVE",
        100,
        4,
    )


def test_entry_is_checked_and_nobody_is_paid_twice(platform, cli, visitor, board):
    cli(*PUBLISH, "--yes")
    for changed, advice in (
        ({"STUDY_ID": "s9"}, "another study"),
        ({"SESSION_ID": ""}, "lacks"),
        ({"PROLIFIC_PID": "eve"}, "does not know"),
    ):
        assert advice in visitor().post(link(platform, "ada", **changed)).text
    assert cli("crowd", "workers", "pilot")["workers"] == []
    ada, bo = (visitor().join(link(platform, name)) for name in ("ada", "bo"))
    assert visitor().join(link(platform, "bo")).id == bo.id
    for worker, words in ((ada, "What is"), (bo, "Who is"), (bo, "Where is")):
        worker.propose(words)
    asyncio.run(assess_submitted(board))
    assert (page := bo.post("/done").text) == bo.post("/done").text
    assert (
        f"https://app.prolific.com/submissions/complete?cc={platform.studies['s0']['completion_codes'][0]['code']}"
        in page
    )
    platform.submissions["subbo"]["status"], platform.submissions["subada"]["status"] = "AWAITING_REVIEW", "RETURNED"

    asked = cli("crowd", "pay", "pilot", status=1)
    assert (asked["cents"], asked["review"], platform.paid) == (
        160,
        {ada.id: "their submission on Prolific is returned"},
        [],
    )
    platform.faults = [429, 504]
    assert "429" in cli("crowd", "pay", "pilot", "--yes", status=1)["error"]
    assert "unknown" in cli("crowd", "pay", "pilot", "--yes", status=1)["error"]
    (doubt,) = cli("crowd", "pay", "pilot", "--yes")["review"].keys() - {ada.id}
    assert cli("crowd", "pay", "pilot", "--yes", "--was-paid", doubt)["cents"] == 0
    assert (platform.paid, platform.submissions["subbo"]["status"]) == (["subbo,0.60"], "APPROVED")


def worked(platform, visitor, board, status="AWAITING REVIEW", **proposals):
    for name, number in proposals.items():
        worker = visitor().join(link(platform, name))
        for turn in range(number):
            worker.propose(f"What is {name} {turn}")
        platform.submissions[f"sub{name}"]["status"] = status
    asyncio.run(assess_submitted(board))


def test_one_refused_submission_does_not_keep_the_others_unpaid(platform, cli, visitor, board):
    cli(*PUBLISH, "--yes")
    worked(platform, visitor, board, ada=2, bo=2, cy=2)
    first = board.workspace.workers.all()[0].submission
    platform.refusals[f"/api/v1/submissions/{first}/transition/"] = 400
    outcome = cli("crowd", "pay", "pilot", "--yes", status=1)
    assert "Paid £3.20 of £4.80" in outcome["error"]
    assert sorted(platform.paid) == [f"{name},0.60" for name in platform.submissions if name != first]


def test_a_raised_reward_lowers_the_bonus_and_one_who_timed_out_is_paid(platform, cli, visitor, board):
    cli(*PUBLISH, "--yes")
    worked(platform, visitor, board, "TIMED-OUT", ada=2)
    assert "timed out" in visitor().post(link(platform, "ada")).text
    platform.studies["s0"]["reward"] = 150
    cli("crowd", "pay", "pilot", "--yes")
    assert (platform.paid, platform.submissions["subada"]["status"]) == (["subada,0.10"], "APPROVED")
    assert cli("crowd", "workers", "pilot")["totals"] == {"earned": 1.6, "paid": 1.6, "owed": 0, "currency": "GBP"}


def test_publishing_warns_of_pay_under_the_hourly_minimum(platform, cli):
    (warning,) = cli(*PUBLISH, status=1)["warnings"]
    assert "20 assignments" in warning and "£6.00 an hour" in warning
    assert len(cli(*PUBLISH, "--minutes", 30, status=1)["warnings"]) == 2
    assert cli(*PUBLISH, "--minutes", 40, "--cents", 400, status=1)["warnings"] == []


def test_an_outage_is_logged_and_those_with_no_work_are_sent_back(platform, cli, visitor, board, caplog):
    cli(*PUBLISH, "--yes")
    for status in (401, 429):
        platform.refusals["/api/v1/submissions/subada/"] = status
        page = visitor().post(link(platform, "ada"))
        assert (page.status_code, "does not know" in page.text, f"answered {status}" in caplog.text) == (
            503,
            False,
            True,
        )
    visitor().post(link(platform, "bo"))
    codes = {each["code"]: each["actions"][0]["action"] for each in platform.studies["s0"]["completion_codes"]}
    for cause in ("screened out", "no work"):
        text, url = RECRUITERS["prolific"]().parting(
            campaign_named(board.workspace, "pilot"), board.workspace.workers.all()[0], cause
        )
        assert ("return your submission" in text, codes[url.partition("cc=")[2]]) == (True, "REQUEST_RETURN")
