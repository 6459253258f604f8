import pytest

from recorder.conditions import conditions_now, with_storage
from storage.errors import WobrecError
from storage.records.recording import Conditions
from tests.support.origins import app_with

PAGE = """<output id=out></output><script>
const done = (request) => new Promise((resolve) => request.onsuccess = () => resolve(request.result));
done(indexedDB.open("app")).then(async (db) => {
  if (!db.objectStoreNames.length) return out.textContent = "empty";
  const people = db.transaction("people").objectStore("people");
  const [ada, bo, cy] = await done(people.index("byName").getAll());
  const file = await (await (await navigator.storage.getDirectory()).getFileHandle("note")).getFile();
  const facts = [ada.name, bo.born.getUTCFullYear(), bo.tags.has("x"), bo.self === bo, cy.bytes[1], await file.text()];
  out.textContent = facts.join();
})</script>"""
BORN = {"d": "1990-05-05T00:00:00.000Z"}
BYTES = {"ta": {"k": "ui8", "b": "AQI="}}
RECORDS = [
    {"value": {"id": 1, "name": "ada"}},
    {"valueEncoded": ["o", "id", 2, "name", "bo", "born", BORN, "tags", ["s", "x"], "self", {"ref": 1}]},
    {"valueEncoded": {"o": [{"k": "id", "v": 3}, {"k": "name", "v": "cy"}, {"k": "bytes", "v": BYTES}], "id": 1}},
]


def read(page, url):
    page.goto(url)
    return page.locator("output:not(:empty)").inner_text()


def stored(url, records):
    people = {"name": "people", "keyPath": "id", "indexes": [{"name": "byName", "keyPath": "name"}], "records": records}
    return {
        "origin": url.rstrip("/"),
        "indexedDB": [{"name": "app", "version": 3, "stores": [people]}],
        "opfs": [{"path": "note", "type": "file", "base64": "aGk="}],
    }


def test_a_visit_and_its_replay_start_with_the_saved_databases_and_files(serve, capture, replay):
    url = serve(app_with(PAGE)).url
    conditions = with_storage(conditions_now(), {"origins": [stored(url, RECORDS)]})
    assert capture(url, read, conditions) == replay(read).result == "ada,1990,true,true,2,hi"


def test_a_visit_that_was_recorded_without_its_databases_starts_without_them(serve, capture):
    url = serve(app_with(PAGE)).url
    assert capture(url, read, Conditions(conditions_now().clock, origins=(stored(url, RECORDS),))) == "empty"


def test_a_database_that_cannot_be_filled_is_an_error(serve, capture):
    url = serve(app_with(PAGE)).url
    conditions = with_storage(conditions_now(), {"origins": [stored(url, [{"value": {"name": "no id"}}])]})
    with pytest.raises(WobrecError, match=r"refused the storage state.*DataError"):
        capture(url, read, conditions)
