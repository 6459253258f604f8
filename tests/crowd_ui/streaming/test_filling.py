"""Workers who do a task in their own way, which the recording lacks."""

import pytest
from playwright.sync_api import expect

from crowd_ui.streaming.task_episodes import has_login
from storage.records.demonstration import Demonstration, Element, Step
from storage.records.recording import Conditions
from task_builder.privacy.redaction import Published
from tests.support import library
from tests.support.crowd import Person, Server, browser
from tests.support.origins import eventually

PASSWORD = Step("text_input", element=Element("input", attributes={"type": "password"}), value="correct horse")


@pytest.mark.parametrize(
    ("cookies", "steps", "expected"),
    [((), (), False), ((), (PASSWORD,), True), (({"name": "session", "value": "k3J9x7Qm2LpA"},), (), True)],
)
def test_a_site_with_a_login_is_not_filled_for_workers(workspace, cookies, steps, expected):
    visit = workspace.add_visit("site", "script", "http://site.test/", Conditions(0, cookies=cookies))
    workspace.add_demonstration(visit, Demonstration(steps))
    assert has_login(Published(workspace, "site")) is expected


def test_another_route_is_fetched_while_the_site_is_up_and_is_no_fault_when_it_is_down(
    serve, capture, cli, board, tmp_path
):
    site = serve(library.library())
    capture(site.url, library.journey)
    cli("task", "add", "site", "--template", "When did {title} come out?", "--slot", "title=Emma", "--answer", "#year")
    cli("crowd", "create", "pilot", "--site", "site", "--kind", "check")
    with Server(tmp_path) as server, browser() as chromium:
        ada = Person(chromium, server.links["invite_url"]).qualify().take("Check an answer")
        library.search(ada, "Ulysses")
        ada.pick(*library.YEAR, "1922")
        ada.press("Back to browsing")
        site.stop()
        ada.start_again()
        library.search(ada, "Persuasion")
        expect(ada.page.get_by_role("alert")).to_contain_text("not your fault")
        expect(ada.page.get_by_role("button", name="Pick the answer")).to_be_disabled()
        ada.start_again()
        library.search(ada, "Ulysses")  # what was fetched has been kept
        ada.pick(*library.YEAR, "1922")
        ada.press("Submit this answer")
        ada.saved()
        assert eventually(lambda: board.all(worker=board.workspace.workers.all()[0].id))[0].result["text"] == "1922"
