"""Tasks on an application that never loads a second page."""

import json

import pytest

from recorder.loop import run
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.requests.fields import parse
from storage.records.http import Request
from task_builder.verification.verifier import Verifier
from tests.support.notebooks import Notebooks


@pytest.fixture
def site():
    return Notebooks()


def search(page):
    page.get_by_text("Garden").click()
    page.get_by_text("Prune roses").wait_for()
    page.get_by_label("Words").fill("kale")
    page.get_by_text("Find").click()
    page.get_by_text("Prune roses").wait_for(state="detached")


def delete(page):
    for text in ("Garden", "Sow kale", "Delete"):
        page.get_by_text(text).click()
    page.get_by_text("Gone").wait_for()


def test_loading_a_list_is_neither_a_report_nor_a_wrong_search(demonstrate, add, workspace):
    demonstrate(lambda page: page.get_by_text("Garden").wait_for())

    def kinds():
        return {each.kind for each in workspace.recording("site").learned.effects if each.endpoint.endswith("/notes")}

    assert kinds() == {"inert"}  # all that has been seen of it is an empty list
    demonstrate(search)
    assert kinds() == {"read"}
    task = add("Search {book} for {word}", {"book": "Garden", "word": "kale"})
    assert run(Verifier(workspace, 1).verify([task]))[task.id].failure is None


def test_a_list_is_a_read_for_any_book_although_a_deletion_fetches_it_again(village, demonstrate, workspace):
    demonstrate(delete)
    index = Index(workspace.recording("site"))

    def needs_consent(path, **data):
        request = Request("POST", village.url + path, body=json.dumps(data, separators=(",", ":")).encode())
        return Consent(index).is_needed_for(parse(request), request)

    assert {each.kind for each in index.recording.learned.effects if each.endpoint.endswith("/notes")} == {"read"}
    assert not needs_consent("api/notes", book="12", words="")
    assert needs_consent("api/notes", book="12", words="", also="purge")
    assert needs_consent("api/delete", note="b52")


def test_a_record_is_known_by_the_id_in_its_route(village, demonstrate, add, expand):
    demonstrate(delete)
    village.reset()
    task = add("Delete {note} from {book}", {"note": "Sow kale", "book": "Garden"})
    assert [each.pairs for each in task.check.targets] == [{"json.note": "a41"}]
    rows, failures = expand(task, {"note": "Boil jam", "book": "Kitchen"}, allow_writes=True)
    assert [each.reason for each in failures] == []
    assert [each.pairs for each in rows[0].check.targets] == [{"json.note": "d74"}]


def test_a_row_presses_its_own_icon_and_waits_for_a_late_save(village, demonstrate, add, expand):
    def rename(page):
        page.get_by_text("Garden").click()
        page.get_by_text("Sow kale").wait_for()
        page.get_by_test_id("pen").nth(1).click()
        page.get_by_label("Title").fill("Orchard")
        page.get_by_text("Save").click()
        page.get_by_text("Orchard").wait_for()

    demonstrate(rename)
    village.reset()
    task = add("Rename {book} to {name}", {"book": "Garden", "name": "Orchard"})
    _, failures = expand(task, {"book": "Kitchen", "name": "Pantry"}, allow_writes=True)
    assert [each.reason for each in failures] == []
    assert village.state["books"] == {"0": "Empty", "11": "Garden", "12": "Pantry"}
