"""A worker's pages, without a browser."""

import json
import re

import pytest

from crowd_ui.assessing import assess_submitted
from crowd_ui.campaigns import Campaign, put_campaign
from crowd_ui.qualification import quiz_for
from crowd_ui.workers import find_worker
from recorder.loop import run


def test_the_quiz_sent_twice_uses_one_try(campaign, visitor, workspace):
    campaign()
    (ada := visitor()).post("/join/key")
    for _ in range(2):
        assert "one more try" in ada.post("/tutorial", **{"try": "new"}).text
    right = {each.name: each.right for each in quiz_for(ada.id).questions}
    assert ada.post("/tutorial", **right, **{"try": "retrying"}).request.path == "/work"


def test_a_draft_is_only_its_owners_and_goes_with_its_assignment(campaign, visitor, workspace):
    campaign()
    ada, bo = visitor().join("/join/key"), visitor().join("/join/key")
    path = ada.post("/work", stage="propose").request.path
    assert [each.post(f"{path}/draft", template='"<b>Hal').status_code for each in (ada, bo)] == [204, 404]
    assert 'value="&#34;&lt;b&gt;Hal"' in ada.get(path).text
    ada.post(f"{path}/skip")
    ada.post(f"{path}/draft", template="Too late")
    assert workspace.drafts.get(ada.id, path.rpartition("/")[2]) is None


def test_a_second_invite_keeps_the_first_campaigns_identity_work_and_code(campaign, visitor, board):
    campaign()
    put_campaign(board.workspace, Campaign("second", kinds=("propose", "demonstrate"), invite="other"))
    ada = visitor().join("/join/key")
    first = find_worker(board.workspace, ada.id)
    path = ada.post("/work", stage="propose").request.path
    assert ada.join("/join/other").id != first.id
    saved = ada.post(path, url="example.test", template="What is {x}?", rows='[{"x": "a"}, {"x": "b"}]')
    assert 'href="/work?campaign=pilot"' in saved.text
    assert first.code in ada.post("/done", campaign="pilot").text
    assert "Choose a task" in ada.get("/work").text
    ada.post("/forget", campaign="second")
    assert first.code in ada.get("/join/key").text
    assert board.workspace.workers.all() == [find_worker(board.workspace, first.id)]


def test_finishing_asks_about_an_open_task_and_can_be_taken_back(campaign, visitor, board):
    campaign()
    ada = visitor().join("/join/key")
    ada.propose("What is")
    held = ada.post("/work", stage="propose").request.path.rpartition("/")[2]
    assert "You have a task open" in ada.post("/done").text
    assert board.get(held).state == "leased"
    code = re.search('id="code">(.*?)<', ada.post("/done", give_up=held).text)[1]
    assert board.get(held).state == "returned"
    assert ada.post("/resume").request.path == "/work"
    assert "Saved" in ada.propose("Where is").text
    last_page = ada.post("/done").text
    assert code in last_page
    assert re.search(r"still owed \D*0\.60", last_page)


def proposed(worker, template, values, **more):
    path = worker.post("/work", stage="propose").request.path
    rows = json.dumps([{"x": value} for value in values])
    return worker.post(path, url="example.test", template=template, rows=rows, **more).text


@pytest.mark.parametrize(
    "template", ["{x}の天気は？", "{x}　の人口は？", "{x}有多少人", "อากาศที่{x}เป็นอย่างไร", "{x} را می\u200cخواهم"]
)
def test_a_question_in_any_script_is_whole(campaign, visitor, template):
    campaign()
    ada = visitor().join("/join/key")
    assert "whole question" in proposed(ada, "{x}？", ["東京", "大阪"])
    assert "Saved" in proposed(ada, template, ["東京", "大阪"])


def test_a_slots_type_is_checked_and_reaches_the_demonstration_with_the_goal(campaign, visitor, board):
    campaign()
    ada = visitor().join("/join/key")
    template = "Book a table on {x:date}"
    assert "“03/04/2027” in the column “x”" in proposed(ada, template, ["3 May 2027", "03/04/2027"], goal="do")
    assert "Saved" in proposed(ada, template, ["3 May 2027", "2027-04-03"], goal="do")
    run(assess_submitted(board))
    given = board.all(kind="demonstrate")[0].given
    assert (given["template"], given["query"], given["goal"]) == (template, "Book a table on 3 May 2027", "do")
    page = ada.post("/work", stage="demonstrate").text
    assert ">Finish<" in page and ">Pick the answer<" not in page


def test_an_undecided_attempt_is_told_as_not_the_workers_fault(campaign, visitor, board):
    terms = campaign([("fill", "t#1", {})], kinds=("fill",))
    ada = visitor().join("/join/key")
    held = board.lease(terms, ada.id, ["fill"])
    board.submit(held, {"reward": 0, "success": False, "undecided": True, "explanation": "Expected Lisbon."})
    page = ada.get(f"/work/{held.id}").text
    assert "not your fault" in page
    assert "score" not in page and "Lisbon" not in page
