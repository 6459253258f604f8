"""Coverage, tasks that misses give away, and agreement with the live site."""

import pytest

import wobrec
from recorder.loop import held_open, run
from storage.bundle.card import AGREEMENT, COVERAGE
from storage.bundle.handling import faults_of
from storage.bundle.reading import BundleFiles
from storage.bundle.revising import revise_card
from storage.files.atomic_export import zip_folder
from storage.records.tasks import Target, Task
from task_builder.auditing.coverage import miss_avoiding_flags
from task_builder.checks.form import FormCheck
from task_builder.running.task_runner import task_runners
from tests.support.bundles import bundle_of, write_unverified
from tests.support.live import record
from tests.support.origins import app_with, page

TOPICS = ("cats", "dogs", "fish", "owls")


def open_dogs(browser, url):
    browser.goto(url)
    browser.click("text=dogs")


def test_misses_give_a_task_away_until_its_wrong_choices_are_recorded(workspace, serve, capture, cli, tmp_path):
    app = app_with("".join(f'<a href="/about?topic={each}">{each}</a> ' for each in TOPICS))
    app.add_url_rule("/about", "about", lambda: page("<button onclick=\"fetch('/more')\">More</button>"))
    site = serve(app)
    capture(site.url, open_dogs, witness=False)
    check = FormCheck((Target(f"GET {site.url}about", {"query.topic": "dogs"}),))
    task = Task("task", "site", workspace.visits("site")[0].id, "Open dogs", "Open dogs", {}, check)
    write_unverified(workspace, [task], tmp_path / "narrow.wob")
    record(workspace, site.url, lambda client: [client.get(f"/about?topic={each}") for each in TOPICS])
    write_unverified(workspace, [task], tmp_path / "wide.wob")
    with held_open(task_runners(1)) as (runner,):
        indexes = (wobrec.load(tmp_path / name).index("site") for name in ("narrow.wob", "wide.wob"))
        flags = [run(miss_avoiding_flags(runner, index, task)) for index in indexes]
    assert flags == [["avoiding misses alone would solve it"], []]

    site.requests.clear()
    audited = cli("bundle", "audit", "narrow.wob", "--live")
    (row,) = audited["tasks"]
    assert (row["served"], row["choices"], audited["solved_by_avoiding_misses"]) == (1, 5, ["task"])
    verdicts = {each["attempt"]: (each["offline"], each["live"]) for each in row["attempts"]}
    assert verdicts["the demonstration"] == ("success", "success")
    assert verdicts["doing nothing"] == ("failure", "failure")
    assert "GET /about?topic=dogs" in site.requests
    card = (tmp_path / "narrow.wob" / "README.md").read_text()
    assert "20% of the links and buttons" in card
    assert f"{audited['live']['same']} got the same verdict" in card


@pytest.mark.parametrize("is_zip", [False, True])
def test_a_revised_card_keeps_its_other_sections_and_the_bundle_stays_whole(tmp_path, is_zip):
    path = bundle_of(tmp_path, {"/": "Home"}).path
    if is_zip:
        zip_folder(path, path := tmp_path / "pages.zip")
    revise_card(BundleFiles(path), {COVERAGE: "Half.", AGREEMENT: "All."})
    revise_card(BundleFiles(path), {COVERAGE: "Most."})
    assert BundleFiles(path).read("README.md").decode().endswith(f"{COVERAGE}\n\nMost.\n\n## {AGREEMENT}\n\nAll.\n")
    assert faults_of(BundleFiles(path)) == []


def test_a_card_that_the_user_has_edited_is_not_overwritten(tmp_path):
    path = bundle_of(tmp_path, {"/": "Home"}).path
    (path / "README.md").write_text("My own words")
    with pytest.raises(wobrec.WobrecError, match="changed after the export"):
        revise_card(BundleFiles(path), {COVERAGE: "Half."})
    assert (path / "README.md").read_text() == "My own words"
