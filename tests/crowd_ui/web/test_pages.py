import pytest

from crowd_ui.web.security import requester_token
from crowd_ui.workers import set_state


def test_a_post_needs_its_token_and_a_modest_size(campaign, visitor):
    campaign()
    stranger = visitor()
    assert stranger.client.post("/join/key").status_code == stranger.post("/join/key", csrf="é").status_code == 403
    assert stranger.post("/join/key", filler="x" * 200_000).status_code == 413
    assert stranger.get("/join/guess").status_code == 404
    assert "unsafe" not in stranger.get("/join/key").headers["Content-Security-Policy"]


def test_a_worker_sees_neither_anothers_assignment_nor_the_requesters_pages(campaign, visitor):
    campaign()
    ada, bo = visitor().join("/join/key"), visitor().join("/join/key")
    own = ada.post("/work", stage="propose").request.path
    assert [ada.get(own).status_code, bo.get(own).status_code, bo.post(f"{own}/skip").status_code] == [200, 404, 404]
    guarded = [rule for rule in bo.client.application.url_map.iter_rules() if rule.rule.startswith("/requester")]
    assert {
        (bo.get if "GET" in rule.methods else bo.post)(rule.rule.replace("<", "").replace(">", "")).status_code
        for rule in guarded
    } == {401}


def test_guessing_the_token_is_slowed_and_a_new_one_logs_out(visitor, workspace):
    requester = visitor()
    assert requester.get(f"/requester/enter?token={requester_token(workspace)}").status_code == 200
    requester_token(workspace, renew=True)
    assert requester.get("/requester/").status_code == 401
    assert 429 in {requester.get("/requester/enter?token=guess").status_code for _ in range(15)}


def test_failing_the_questions_twice_ends_it_without_a_code(campaign, visitor):
    campaign()
    (ada := visitor()).post("/join/key")
    assert "one more try" in ada.post("/tutorial").text
    assert "no completion code" in ada.post("/tutorial").text
    assert ada.post("/work", stage="propose").request.path == "/done"


@pytest.mark.parametrize(
    ("form", "advice"),
    [({"url": "file:///etc"}, "not a web address"), ({"template": "No slots here"}, "make each a slot"), ({"template": "A stray {"}, "stray"),
     ({"rows": '[{"x": "a"}, {"x": "A "}]'}, "different rows"), ({"rows": "[[" * 9000}, "values"), ({"rows": '[{"x": "a\\u0000"}, {"x": "b"}]'}, "one line")],
)  # fmt: skip
def test_a_bad_proposal_is_explained_and_can_be_put_right(campaign, visitor, form, advice):
    campaign()
    ada = visitor().join("/join/key")
    path, good = (
        ada.post("/work", stage="propose").request.path,
        {"url": "example.test", "template": "What is {x}?", "rows": '[{"x": "a"}, {"x": "b"}]'},
    )
    assert advice in ada.post(path, **good | form).text
    assert "Saved" in ada.post(path, **good).text


def test_text_stays_text_in_pages_and_spreadsheets(campaign, visitor, board):
    campaign()
    ada, requester = visitor().join("/join/key"), visitor()
    ada.propose("<script>alert(1)</script> is")
    board.mark(board.all(["submitted"])[0], "accepted")
    set_state(board, ada.id, "blocked", "=HYPERLINK(1)")
    requester.get(f"/requester/enter?token={requester_token(board.workspace)}")
    assert "&lt;script&gt;alert" in requester.get("/requester/campaigns/pilot/review").text
    assert ",'=HYPERLINK(1)" in requester.get("/requester/campaigns/pilot/workers?csv").text


def test_the_record_form_refuses_a_windows_device_as_a_new_sites_name(visitor, board):
    requester = visitor()
    requester.get(f"/requester/enter?token={requester_token(board.workspace)}")
    answer = requester.post("/requester/sites", url="http://127.0.0.1:1/", name="aux")
    assert (answer.status_code, board.all()) == (400, [])
    assert "Windows keeps" in answer.text
