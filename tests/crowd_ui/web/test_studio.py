"""The studio's pages, without a browser."""

import html
import io
import re
from dataclasses import replace

import pytest

from crowd_ui.campaigns import campaign_named
from crowd_ui.forgetting import forget
from crowd_ui.studio.jobs import Jobs, Progress, Result
from crowd_ui.studio.reach import Reach
from crowd_ui.web import drafting_pages
from crowd_ui.web.wording import Sides, in_page_words, sides_of
from storage.errors import WobrecError
from storage.records.recording import Conditions
from storage.records.tasks import Evidence, Verification
from task_builder.checks.base import explain
from tests.support.origins import eventually


def error_in(response):
    return html.unescape(re.search(r'id="error"[^>]*>(.*?)</p>', response.text, re.DOTALL)[1])


@pytest.fixture
def started(monkeypatch, requester):
    """The work of each job, none of which is run."""
    works = []

    def follow(_, job, work):
        works.append(work)
        job.result = Result("failed", "Pass --allow-writes to consent.")
        job.ended.set()

    monkeypatch.setattr(Jobs, "_follow", follow)
    yield works
    requester.client.application.extensions["jobs"].close()


@pytest.fixture
def with_slot(bench, workspace):
    task = workspace.tasks.get("form")
    workspace.tasks.put(replace(task, template="Find {title}", slots={"title": "Emma"}, types={"title": "text"}))


def test_a_refused_campaign_names_its_field_and_keeps_the_form(requester, workspace):
    form = {"name": "pilot", "kinds": ["propose", "demonstrate"], "addresses": "example.test", "cents": "45"}
    refused = requester.post("/requester/new-campaign", **form, currency="coins")
    assert (refused.status_code, error_in(refused)[:9]) == (422, "Currency:")
    assert 'value="45"' in refused.text and ">example.test</textarea>" in refused.text
    assert "/join/" in requester.post("/requester/new-campaign", **form).text
    made = campaign_named(workspace, "pilot")
    assert (made.cents, made.allow_writes) == (45, False)


def test_a_bad_address_keeps_the_recording_form(requester):
    refused = requester.post("/requester/sites", url="not an address", name="shop")
    assert error_in(refused).startswith("Address:") and 'value="shop"' in refused.text


def test_a_draft_may_expect_an_answer_or_be_impossible(bench, requester, workspace, monkeypatch):
    drafts = []

    async def made(workspace, site, draft, provenance):
        drafts.append(draft)
        raise WobrecError("The template's {title} has no value. Add --slot title=VALUE.")

    monkeypatch.setattr(drafting_pages, "verified_task", made)
    path = f"/requester/sites/site/visits/{workspace.visits('site')[0].id}"
    assert path in requester.get("/requester/sites/site").text
    refused = requester.post(path, template="How long is {title}?", goal="expect", expect="474 pages")
    assert error_in(refused).endswith("Add the line title=VALUE to “The values that you used”.")
    assert 'value="474 pages"' in refused.text
    requester.post(path, template="Who wrote it?", goal="infeasible")
    assert [(each.expect, each.infeasible) for each in drafts] == [("474 pages", False), (None, True)]


def test_a_failing_task_shows_its_evidence_and_can_be_tried(bench, requester, workspace):
    evidence = Evidence(explain('"<b>Oslo"', '"Bergen"', "city is wrong"), missed=("GET http://app.localhost/x",))
    workspace.tasks.put_verifications({"form": Verification("", "it scored 0.00", evidence=evidence)})
    page = requester.get("/requester/tasks/form").text
    assert "is verified" not in page and "<b>Oslo" not in page
    assert re.search("Expected</h3>.*Oslo.*Seen</h3>.*Bergen.*app.localhost/x", page, re.DOTALL)
    trying = requester.post("/requester/tasks/form/try")
    assert "Try a task" in trying.text
    assert requester.post(f"{trying.request.path}/skip").request.path == "/requester/tasks/form"


def test_an_edit_that_cannot_be_read_is_kept_and_changes_nothing(bench, requester, workspace):
    before = workspace.tasks.get("form")
    refused = requester.post("/requester/tasks/form/edit", check="template: [oops")
    assert "not valid YAML" in error_in(refused) and "template: [oops</textarea>" in refused.text
    assert "<code>replaces</code>" in refused.text  # the guide stays beside it
    assert workspace.tasks.get("form") == before


def test_removing_asks_first(bench, requester, workspace):
    assert "Remove it" in requester.get("/requester/tasks/form/remove").text
    assert workspace.tasks.has("form")
    requester.post("/requester/tasks/form/remove")
    assert requester.get("/requester/tasks/form").status_code == 404


def test_a_large_file_is_shown_before_it_is_sent_and_outlasts_a_failure(with_slot, requester, started, visitor):
    path = "/requester/tasks/form/expand"
    data = "".join(["title\n", *(f"A rather long title, number {number}\n".replace(",", "") for number in range(5000))])
    refused = requester.post(path, file=(io.BytesIO(b"author\nAusten\n"), "mine.csv"))
    assert "mine.csv" in error_in(refused)
    shown = requester.post(path, file=(io.BytesIO(data.encode()), "books.csv"), step="start").text
    assert "books.csv has 5,000 rows" in shown and not started
    upload = html.unescape(re.search(r'name="upload" value="([^"]*)"', shown)[1])
    job = requester.post(path, upload=upload, step="start").request.path
    eventually(lambda: 'role="alert">Tick “Allow changes to the live site”' in requester.get(job).text)
    assert len(started[0].args[1]) == 5000
    assert "5,000 rows" in requester.get(f"{path}?again={job.rpartition('/')[2]}").text
    assert visitor().post(path, upload=upload).status_code == 413
    assert "Emma" in requester.get("/requester/tasks/form/values.csv").text


def test_writes_need_the_tick_and_a_reset_comes_only_from_the_server(bench, requester, started):
    requester.client.application.extensions["reach"] = Reach(resets={"site": "./reseed", "other": "./other"})
    for form in ({}, {"allow_writes": "on"}):
        job = requester.post("/requester/sites/site/explore", reset="echo typed", **form).request.path
        eventually(lambda job=job: requester.get(f"{job}/progress").json["state"] == "failed")
    assert [(work.args[1].allow_writes, work.args[1].reset) for work in started] == [(False, None), (True, "./reseed")]
    assert started[0].args[1].trust.private_hosts == ("app.localhost:80",)


def test_a_host_that_a_worker_named_may_not_be_private(workspace):
    workspace.add_visit("pilot.shop.test", "crowd", "http://shop.test/", Conditions(0), "worker:w1")
    assert Reach().trust_for(workspace, "pilot.shop.test").private_hosts == ()


def test_an_export_of_nothing_fails_in_the_pages_words(requester):
    job = requester.post("/requester/export", format="zip").request.path
    eventually(lambda: requester.get(f"{job}/progress").json["state"] == "failed")
    assert "no tasks to export. Record a visit under Sites" in requester.get(job).text
    assert requester.get(f"{job}/files/tasks.zip").status_code == 404
    assert "Exporting all sites" in requester.get("/requester/jobs").text
    requester.client.application.extensions["jobs"].close()


def test_deleting_a_worker_withdraws_the_jobs_that_may_hold_their_work(bench, requester, workspace, monkeypatch):
    monkeypatch.setattr(Jobs, "_follow", lambda *_: None)
    jobs = requester.client.application.extensions["jobs"]
    (proposal, question), _ = bench.crowd_task()
    theirs = next(task for task in workspace.tasks.all() if question in task.query)

    def end(job):
        (job.folder / "tasks.zip").write_text(question)
        job.result = Result("done", "Done.", download="tasks.zip")
        job.ended.set()
        return job

    def download(job):
        return requester.get(f"/requester/jobs/{job.id}/files/tasks.zip").status_code

    earlier = end(jobs.start(None, "Exporting", "", "/", {}))
    of_theirs = end(jobs.start(None, f"Expanding {question}", "", "/", {}, theirs.id))
    of_mine = end(jobs.start(None, "Expanding mine", "", "/", {}, "form"))
    meanwhile = jobs.start(None, "Exporting", "", "/", {})
    assert download(earlier) == 200
    forget(bench.board, proposal.worker)
    later = end(jobs.start(None, "Exporting", "", "/", {}))
    for job in (earlier, of_theirs, end(meanwhile)):
        assert download(job) == 404 and not job.folder.exists()
    assert download(of_mine) == download(later) == 200
    assert "A worker has been deleted" in requester.get(f"/requester/jobs/{earlier.id}").text
    assert question not in requester.get("/requester/jobs").text
    jobs.close()


def endless(desk):
    desk.progress = lambda: Progress("Waiting")
    try:
        eventually(lambda: False)
    finally:
        (desk.folder / "put back").touch()


def test_a_job_that_is_stopped_cleans_up_and_has_its_site_alone(workspace):
    jobs = Jobs(workspace)
    job = jobs.start(endless, "Waiting", "site", "/", {})
    with pytest.raises(WobrecError, match="is using this site"):
        jobs.start(endless, "Another", "site", "/", {})
    eventually(lambda: job.progress.text == "Waiting")
    job.stopping.set()
    assert job.ended.wait(60) and job.state == "stopped" and (job.folder / "put back").exists()
    jobs.close()
    assert not job.folder.exists()


def test_rewording_leaves_quoted_texts_alone():
    message = 'No site named "--rate". See: wobrec site list'
    assert in_page_words(message) == 'No site named "--rate".'
    assert sides_of(explain('"A. Got B"', "C", "D")) == Sides('"A. Got B"', "C", "Failed: D.")
