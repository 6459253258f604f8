"""Exports that are not made from a bundle warn of personal data too."""

import json
from dataclasses import replace

from storage.records.demonstration import Demonstration, Step, Utterance
from storage.records.recording import Conditions
from storage.records.reports import Report
from tests.support.bundles import CLOCK, HOME


def add_visit(workspace, shown, said=""):
    node = {"uid": "e1", "parent": "", "tag": "p", "role": "", "name": "", "text": shown, "value": "", "state": ""}
    node |= {"box": [0, 0, 9, 9], "visible": True, "covered": False, "id": "", "classes": ""}
    step = Step("load", value=HOME, url=HOME, at=CLOCK, dom=workspace.blobs.put(json.dumps([node]).encode()))
    visit = workspace.add_visit("app", "crowd", f"{HOME}/", Conditions(CLOCK))
    workspace.add_demonstration(visit, Demonstration((step,)))
    lines = (Utterance(CLOCK + 1, "instructor", said),) if said else ()
    workspace.finish_visit(replace(visit, utterances=lines))


def test_the_weblinx_export_lists_what_its_dialogues_say_and_show(workspace, cli):
    add_visit(workspace, "Contact:\nshown@example.org", "Write to said@example.org or call +1 202 555 0143")
    add_visit(workspace, "not.exported@example.org")
    assert cli("export", "out", "--format", "weblinx")["personal"] == {
        "addresses": {"said@example.org": "app", "shown@example.org": "app"},
        "phones": {"+1 202 555 0143": "app"},
    }
    again = cli("export", "again", "--format", "weblinx", "--secret", "said@example.org")
    assert (again["replaced"], "said@example.org" in again["personal"]["addresses"]) == ({"named text": 1}, False)


def test_the_factgenie_export_lists_what_its_reports_hold(workspace, cli):
    add_visit(workspace, "not.exported@example.org")
    data = json.dumps({"owner": "data@example.org"})
    workspace.reports.put(Report("r1", "app", "Who?", data, "Ask text@example.org.", "model:scripted"))
    found = cli("export", "out", "--format", "factgenie")["personal"]["addresses"]
    assert list(found) == ["data@example.org", "text@example.org"]
