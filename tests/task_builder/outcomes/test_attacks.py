"""Verification finds out a check that was broken on purpose, and blames no task for another's fault or for a crash."""

from dataclasses import replace

import pytest

from recorder.browser.devtools import BrowserExited
from recorder.loop import run
from storage.errors import WobrecError
from storage.records.demonstration import Element
from task_builder.authoring.answer_elements import Found, Picked
from task_builder.checks.at import AtCheck
from task_builder.running.task_runner import TaskRunner
from task_builder.verification.listing import task_rows
from task_builder.verification.verifier import Verifier


@pytest.fixture
def verify(workspace):
    def start(task, **changes):
        task = replace(task, check=replace(task.check, **changes))
        workspace.tasks.put(task)
        return run(Verifier(workspace, jobs=1).verify([task]))[task.id]

    return start


def changed(task, **changes):
    return (replace(task.check.targets[-1], **changes),)


def test_an_author_may_forbid_an_optional_field(demonstrate, add, verify):
    demonstrate("Jobs", "Mend the gate", "Close")
    task = add("Close the job {title}", {"title": "Mend the gate"})
    assert "form.note" in task.check.targets[-1].free
    assert verify(task, targets=changed(task, free=(), unchanged={"form.note": ("",)})).failure is None


def test_a_form_that_demands_too_little_or_too_much_fails(demonstrate, add, verify):
    demonstrate("Jobs", "Mend the gate", "Details", {"hours": "8"}, "Save")
    task = add("Give {title} {hours} hours", {"title": "Mend the gate", "hours": "8"})
    assert verify(task).failure is None
    unseen = verify(task, targets=changed(task, unchanged={}))
    assert unseen.failure == "overwriting form.owner solves it too"
    assert verify(task, targets=changed(task, unchanged={}, free=("form.owner",))).failure is None
    any_hours = changed(task, pairs={"form.title": "Mend the gate"}, free=("form.hours",))
    assert verify(task, targets=any_hours).failure == "sending another hours solves it too"
    assert verify(task, also=()).failure == "an extra write solves it too"


def test_demanding_the_demonstrators_own_words_fails(demonstrate, add, verify):
    demonstrate("Jobs", "Mend the gate", {"note": "I shall see to it on Friday."}, "Comment")
    task = add("Say on {title} that you will come on {day}", {"title": "Mend the gate", "day": "Friday"})
    assert verify(task, targets=changed(task, containing={})).failure == "other words in form.note fails"


def test_a_check_that_holds_before_the_last_move_fails(demonstrate, add, verify, village):
    demonstrate("Wiki", "Harbour", "History")
    task = add("Open the history of {page}", {"page": "Harbour"})
    too_early = (AtCheck(f"{village.url}wiki/page?name=Harbour"), task.check.also[1])
    assert verify(task, also=too_early).failure == 'stopping before "click <a> History" solves it too'


def test_checking_a_saved_state_by_its_subject_alone_fails(demonstrate, add, verify):
    demonstrate("Mail", lambda page: page.locator("li", has_text="Rent").get_by_text("Star").click())
    task = add("Star the e-mail {subject}", {"subject": "Rent"})
    by_subject = changed(
        task, pairs={"json.emails[0].subject": "Rent"}, free=("json.emails[0].starred", "json.selected")
    )
    assert verify(task, targets=by_subject).failure == "leaving json.emails[0].starred as it was solves it too"


def test_an_answer_check_that_takes_a_neighbour_fails(demonstrate, add, verify, monkeypatch):
    demonstrate("Jobs")
    task = add("How many hours does the pond need?", {}, answer="tr:last-child .hours")
    assert verify(task).failure is None
    monkeypatch.setattr("task_builder.checks.answer._fault_against", lambda *_: "")
    assert verify(task, label="changed, so that it is verified again").failure.startswith("its neighbour")


def test_a_faulty_sibling_and_an_impossible_attempt_prove_nothing(demonstrate, add, verify, workspace):
    demonstrate({"city": "Oslo"}, "Find")
    task = add("Find trips to {city}", {"city": "Oslo"})
    # Its demonstration is the good task's, so it solves that one, and not its own.
    sibling = replace(task, id="tsibling", query="Find trips to Bergen", slots={"city": "Bergen"})
    workspace.tasks.put(
        replace(sibling, check=replace(task.check, targets=changed(task, pairs={"query.city": "Bergen"})))
    )
    result = verify(task)
    assert (result.failure, result.rewards["wrong"]) == (None, 0)


def test_an_attempt_that_cannot_be_carried_out_is_not_counted(demonstrate, add, verify, monkeypatch):
    demonstrate({"city": "Oslo"}, "Find")
    task = add("Find trips to {city}", {"city": "Oslo"})
    real = type(task.check).wrong_attempts

    def impossible(check, solution):
        first = next(real(check, solution))
        yield replace(first, steps=[replace(step, element=Element("canvas", path="nowhere")) for step in first.steps])

    monkeypatch.setattr(type(task.check), "wrong_attempts", impossible)
    result = verify(task)
    assert ("wrong" in result.rewards, result.flags) == (
        False,
        ("no wrong attempt could be carried out in the browser",),
    )


def test_a_crash_of_chromium_is_no_verdict(demonstrate, add, verify, workspace, monkeypatch):
    demonstrate({"city": "Oslo"}, "Find")
    task = add("Find trips to {city}", {"city": "Oslo"})
    real, crashes = TaskRunner.reset, [True, True, True]

    async def reset(*arguments):
        if crashes and crashes.pop():
            raise BrowserExited("Chromium has exited.")
        return await real(*arguments)

    monkeypatch.setattr(TaskRunner, "reset", reset)
    assert verify(task).was_interrupted
    assert task_rows(workspace, "site")[0]["verification"] == "not run"
    assert verify(task).failure is None  # though it crashed once more


def test_a_picked_answer_is_refused_for_a_value_that_the_recording_never_asked(demonstrate, add, village):
    demonstrate({"city": "Lisbon"}, "Find")
    picked = Picked(f"{village.url}trips", "h1", Found(Element("h1"), "Trips to Lisbon", "", ""))
    assert add("What is the heading for {to}?", {"to": "Lisbon"}, picked=picked).slots == {"to": "Lisbon"}
    with pytest.raises(WobrecError, match='Cannot locate to="Madrid"'):
        add("What is the heading for {to}?", {"to": "Madrid"}, picked=picked)
