"""A requester goes from an empty workspace to a downloaded bundle, with the pages alone."""

import re

import pytest
from playwright.sync_api import expect

import wobrec
from tests.support import library
from tests.support.crowd import Person, Server, audit, browser
from tests.support.library import YEAR, search


@pytest.mark.timeout(600)
def test_a_requester_never_needs_the_terminal(serve, tmp_path):
    origin = serve(library.library())
    (values := tmp_path / "books.csv").write_text("title,expect\nUlysses,1292\nMiddlemarch,\nUlysses,1292\n")
    with Server(tmp_path) as server, browser() as chromium:
        me = Person(chromium, server.links["requester_url"])
        page = me.page

        def follow(name):
            page.get_by_role("link", name=name, exact=True).first.click()

        follow("Sites")
        page.get_by_label("Address").fill(origin.url)
        page.get_by_label("Name").fill("library")
        me.press("Record")
        search(me, "Emma")
        me.pick(*YEAR, "1815")
        me.press("Submit this answer")
        expect(page.get_by_label("The values")).to_have_value(re.compile("=Emma"))
        page.get_by_label("The query").fill("When did {title} come out?")
        page.get_by_label("The values").fill("title=Emma")
        audit(page, "studio-author")
        me.press("Make and verify")
        expect(page.get_by_role("status")).to_contain_text("is verified")
        task_page = page.url

        me.press("Try it")
        search(me, "Emma")
        page.get_by_label("Your answer").press_sequentially("474\n")
        expect(page.locator("#verdict h2")).to_contain_text("failed")
        expect(page.locator("#verdict .sides p")).to_contain_text(["1815", "474"])
        audit(page, "studio-tried")

        follow("Edit")
        text = page.get_by_label("The task and its check")
        drafted = text.input_value()
        assert drafted.startswith("template:")  # the guide stands beside it, and does not push it out of sight
        text.fill(drafted.partition("\ncheck:")[0] + f"\ncheck: {{kind: at, url: '{origin.url}/loans'}}")
        audit(page, "studio-edit")
        me.press("Save and verify")
        expect(page.get_by_role("alert")).to_contain_text("fails verification")
        expect(page.locator("#failure .sides p")).to_contain_text(["/loans", "/book"])
        expect(page.locator("#failure img")).to_have_js_property("naturalWidth", 1280)
        audit(page, "studio-failing")
        follow("Edit")
        text.fill(drafted)
        me.press("Save and verify")

        follow("Expand")
        page.get_by_label("File of values").set_input_files(values)
        me.press("Read the file")
        expect(page.get_by_role("heading", level=2)).to_have_text("books.csv has 3 rows")
        audit(page, "studio-expand")
        me.press("Expand 3 rows")
        expect(page.locator("#outcome")).to_contain_text("1 verified task from 3 rows.", timeout=180_000)
        expect(page.locator(".items p")).to_contain_text(
            ['says "1292", and the page "1922"', "Line 4 is the same as line 2"]
        )
        expect(page.get_by_alt_text("The row's last page")).to_have_js_property("naturalWidth", 1280)
        audit(page, "studio-expanded")

        follow("library")
        audit(page, "studio-site")
        follow("Explore")
        page.get_by_label("Minutes").fill("0.1")
        audit(page, "studio-explore")
        me.press("Start exploring")
        expect(page.locator("#outcome")).to_contain_text(re.compile("^Recorded"), timeout=180_000)

        page.goto(task_page)
        follow("Remove")
        me.press("Remove it")
        expect(page.get_by_role("status")).to_contain_text("Removed")
        follow("Export")
        audit(page, "studio-export")
        me.press("Export")
        with page.expect_download(timeout=180_000) as download:
            page.get_by_role("link", name="Download tasks.zip").click(timeout=180_000)
        download.value.save_as(tmp_path / "tasks.zip")

        follow("Campaigns")
        follow("New campaign")
        page.get_by_label("Name", exact=True).fill("pilot")
        page.get_by_label("library").check()
        audit(page, "studio-campaign")
        me.press("Create the campaign")
        expect(page.locator("section")).to_contain_text("/join/")
        assert not me.errors
    assert [task.query for task in wobrec.load(tmp_path / "tasks.zip").tasks] == ["When did Ulysses come out?"]
