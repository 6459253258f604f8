"""Scripted workers in the real pages."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import wobrec
from crowd_ui.assignments import Board
from tests.support import library
from tests.support.crowd import Person, Server, audit, browser
from tests.support.library import PAGES, YEAR, search
from tests.support.models import Endpoint
from tests.support.origins import eventually
from tests.support.readers import needs_readers, read_with


@pytest.fixture
def site(serve, capture):
    origin = serve(library.library())
    capture(origin.url, library.journey)
    return origin


def assessed(workspace):
    eventually(lambda: not Board(workspace).all(["submitted"]), 200)


def propose(worker):
    page = worker.take("Write a question").page
    page.get_by_label("A question").fill("When did Ulysses come out? <b>")
    page.get_by_label("A question").evaluate("field => field.setSelectionRange(9, 16)")
    page.get_by_label("Slot name").fill("book")
    worker.press("“Ulysses” a slot")
    page.get_by_label("book 2").fill("雪国")
    expect(page.locator("#preview li")).to_have_text(["When did Ulysses come out? <b>", "When did 雪国 come out? <b>"])
    audit(page, "propose")
    worker.press("Submit")


def title_asked(worker):
    return re.search("did (.*) come", worker.page.locator(".query").inner_text())[1]


def answer(worker, place=YEAR):
    search(worker, title := title_asked(worker))
    worker.pick(*place, str(library.BOOKS[title][place != YEAR]))
    worker.press("Submit this answer")
    worker.saved()


@pytest.mark.timeout(600)
def test_four_assignments_end_in_a_bundle_that_the_oracle_solves(site, cli, workspace, tmp_path):
    cli("task", "add", "site", *library.FORM_TASK)
    cli("crowd", "create", "pilot", "--site", "site")
    with Server(tmp_path) as server, browser() as chromium:
        ada = Person(chromium, server.links["invite_url"]).qualify(audited=True)
        bo = Person(
            chromium, server.links["invite_url"], viewport={"width": 900, "height": 700}, device_scale_factor=1.5
        ).qualify()
        cy = Person(chromium, server.links["invite_url"]).qualify()
        audit(ada.page, "home")
        propose(ada)
        ada.saved()
        propose(bo)
        expect(bo.page.get_by_role("alert")).to_contain_text("already proposed")
        bo.press("Skip this one")

        ada.take("Find an answer").ready().click(*library.FIELD)
        ada.page.keyboard.type("Wrong")
        ada.start_again()
        search(ada, "Ulysses")
        ada.page.reload()
        ada.arrives("title=Ulysses&")
        ada.pick(*YEAR, "1922")
        ada.press("Wider")
        expect(ada.page.locator("#chosen")).to_contain_text("Ulysses 1922 730")
        ada.press("Narrower")
        expect(ada.page.locator("#chosen")).to_have_text("Answer: 1922")
        audit(ada.page, "demonstrate")
        ada.press("Submit this answer")
        ada.saved()
        server.kill()  # before the server has assessed it
        server.start()
        answer(ada.take("Find an answer"))
        assessed(workspace)
        assert [each["reason"] for each in cli("export", "early.wob")["left_out"]] == [
            "it awaits another worker's check"
        ] * 2
        site.stop()

        bo.take("Fill in a form").ready().click(*library.FIELD)
        bo.page.keyboard.insert_text("Emma")
        bo.click(*library.BRANCH)
        expect(bo.page.locator("#widget div")).to_have_text(["North", "South"])
        audit(bo.page, "fill")
        bo.click(200, 230)
        bo.click(*library.BUTTON)
        expect(bo.page.locator(".query")).to_contain_text("100%")
        audit(bo.page, "submitted")
        answer(bo.take("Check an answer"))
        answer(bo.take("Check an answer"), PAGES)
        answer(cy.take("Check an answer"))
        assessed(workspace)
        ada.page.get_by_role("link", name="Next task").click()
        ada.press("Finish")
        expect(ada.page.locator("#code")).to_have_text(re.compile(r"^\w{8}$"))
        audit(ada.page, "done")

        requester = Person(chromium, f"{server.url}/requester/")
        audit(requester.page, "login")
        requester.page.goto(server.links["requester_url"])
        audit(requester.page, "overview")
        for name, path in (
            ("workers", "campaigns/pilot/workers"),
            ("sites", "sites"),
            ("site", "sites/site"),
            ("review", "campaigns/pilot/review"),
        ):
            requester.page.goto(f"{server.url}/requester/{path}")
            audit(requester.page, name)
        expect(requester.page.locator(".hint").first).to_contain_text("Two others agreed")
        requester.page.keyboard.press("ArrowLeft")
        expect(requester.page.locator("[aria-current=true]")).to_have_text("click <button> Search")
        requester.page.keyboard.press("r")
        requester.page.keyboard.type("Pages are no year\n")
        expect(requester.page.locator(".hint").first).to_contain_text("1 of 6")
        requester.page.wait_for_load_state()  # the text shows before the script that listens for keys has run
        requester.page.keyboard.press("a")
        expect(requester.page.locator(".hint").first).to_contain_text("1 of 5")

    assert sorted(each["accuracy"] for each in cli("crowd", "workers", "pilot")["workers"]) == [0.67, 1, 1]
    assert cli("export", "crowd.wob", "--campaign", "pilot")["tasks"] == 2
    assert cli("eval", "crowd.wob", "--agent", "oracle")["success_rate"] == 1
    for task in wobrec.load(tmp_path / "crowd.wob").tasks:
        assert re.fullmatch(r"proposed by (worker:w\w+); demonstrated by \1; checked by worker:w\w+", task.provenance)
    cli("export", "all.jsonl")
    filled = [
        line
        for line in (tmp_path / "all.jsonl").read_text().splitlines()
        if "change(value='South'" in json.loads(line)["messages"][-1]["content"]
    ]
    assert len(filled) == 2, "the script's demonstration, and the worker's"

    author = re.search(r"worker:(\w+)", task.provenance)[1]
    assert cli("crowd", "forget", author, "--yes")["visits"] == 2
    assert cli("export", "left.wob")["tasks"] == 1
    assert not any(
        "雪国".encode() in path.read_bytes() and b"1948" in path.read_bytes() and b"<h1>" in path.read_bytes()
        for path in (workspace.folder / "blobs").rglob("*")
        if path.is_file()
    )


@pytest.mark.long
def test_a_researcher_records_and_authors_with_no_crowd(serve, cli, tmp_path):
    origin = serve(library.library())
    with Server(tmp_path) as server, browser() as chromium:
        me = Person(chromium, server.links["requester_url"])
        me.page.get_by_role("link", name="Sites").click()
        me.page.get_by_label("Address").fill(origin.url)
        me.press("Record")
        search(me, "Emma")
        me.pick(*YEAR, "1815")
        me.press("Submit this answer")
        expect(me.page.get_by_label("The values")).to_have_value(re.compile("=Emma"))
        audit(me.page, "author")
        me.press("Make and verify")
        expect(me.page.get_by_role("status")).to_contain_text("is verified")
    (task,) = cli("task", "list")["tasks"]
    slot = next(iter(cli("task", "show", task["id"])["slots"]))
    (made,) = cli("task", "expand", task["id"], "--slot", f"{slot}=Ulysses")["tasks"]
    assert cli("task", "show", made)["check"]["texts"] == ["1922"]


@needs_readers
@pytest.mark.timeout(600)
@pytest.mark.long
def test_a_dialogue_becomes_weblinx_data_and_an_episode(serve, cli, workspace, tmp_path):
    cli("crowd", "create", "talks", "--site", serve(library.library()).url, "--kind", "dialogue", "--count", 2)
    with Server(tmp_path) as server, browser() as chromium:
        ada, bo = (Person(chromium, server.links["invite_url"]).qualify() for _ in range(2))
        expect(ada.take("Work with a partner").page.locator("#status")).to_contain_text("Waiting for a partner")
        bo.take("Work with a partner")
        ada.say("I want to look up a {book}.")
        bo.say("Which one, please?")
        ada.say("Search for Ulysses.")
        search(bo, "Ulysses")
        ada.arrives("/book")
        ada.say("Which year is it from?")
        audit(ada.page, "instruct")
        bo.pick(*YEAR, "1922")
        audit(bo.page, "navigate")
        bo.press("Submit this answer")
        bo.saved(), ada.saved()

        ada.take("Work with a partner"), bo.take("Work with a partner")
        ada.say("Hello?")
        bo.press("Leave the conversation")
        expect(ada.page.locator(".card")).to_contain_text("kept, and paid")
        assessed(workspace)
    assert sorted(each["earned"] for each in cli("crowd", "workers", "talks")["workers"]) == [0.3, 0.6]

    assert cli("export", "talks.wob")["tasks"] == 1
    assert cli("eval", "talks.wob", "--agent", "oracle")["success_rate"] == 1
    bundle = wobrec.load(tmp_path / "talks.wob")
    with bundle.env() as env:
        heard = [len(env.reset(seed=0)[0]["chat"]), len(env.step("noop()")[0]["chat"])]
        for step in bundle.demonstration(bundle.tasks[0].id).steps[1:]:
            if step.label != "instructor":
                heard.append(len(env.step(step)[0]["chat"]))
    assert heard == [1, 1, 3, 3, 3, 4, 5]

    assert cli("export", "wl", "--format", "weblinx")["dialogues"] == 2
    perfect = cli("eval", "wl", "--turns", "--agent", "oracle")
    assert (perfect["turns"], perfect["overall"], perfect["recall_at_10"]) == (5, 1, 1)
    assert cli("eval", "talks.wob", "--turns", "--agent", "oracle")["results"] == perfect["results"]
    assert cli("import", "wl", "--workspace", "other")["dialogues"] == 2
    cli("export", "again", "--format", "weblinx", "--workspace", "other")
    assert [each["output_target"] for each in cli("eval", "again", "--turns", "--agent", "noop")["results"]] == [
        each["output_target"] for each in perfect["results"]
    ]
    for guesses in (
        [
            'say(speaker="navigator", utterance="Which book, then?")',
            "click(x=150, y=110)",
            'text_input(text="Ulisses", uid="e4")',
            'click(uid="e1")',
            'say(speaker="navigator", utterance="It is from 1922")',
        ],
        [
            'Sure: say(utterance="12")',
            'submit(uid="e4")',
            'textInput(value="Ulysses", uid="nowhere")',
            "no idea",
            "scroll(x=0, y=9)",
        ],
    ):
        rows = [row | {"output_predicted": guess} for row, guess in zip(perfect["results"], guesses, strict=True)]
        (tmp_path / "guesses.json").write_text(json.dumps(rows))
        ours = cli("eval", "wl", "--turns", "--agent", "guesses.json")
        theirs = read_with(Path(__file__).with_name("weblinx_scores.py").read_text(), cwd=tmp_path)
        assert {name: ours[name] for name in theirs} == pytest.approx(theirs)
        assert ours["intent_match"] > 0 and ours["overall"] < 1


@pytest.mark.long
def test_a_picked_table_becomes_reports_spans_and_agreement(site, serve, cli, workspace, tmp_path, monkeypatch):
    def reply(request):
        asked = request["messages"][-1]["content"]
        if "response_format" not in request:
            return (
                "Sure! Report: 📖 Emma came out in 1816 and is superb."
                if "Emma" in asked
                else "Report: Ulysses has 730 pages."
            )
        errors = [
            {"reason": "It was 1815", "text": "in  1816", "type": 0},
            {"reason": "", "text": "a classic", "type": 1},
        ]
        return json.dumps({"errors": errors * ("1816" in asked), "on_topic": True})

    endpoint = Endpoint(reply)
    assert "llama-server" in cli("report", "write", "site", status=1)["error"]
    monkeypatch.setenv("WOBREC_MODEL_URL", f"{serve(endpoint.app).url}v1")
    task = cli(
        "task", "add", "site", "--template", "Tell me about {title}.", "--slot", "title=Emma", "--answer", "table"
    )["task"]
    cli("task", "expand", task, "--slot", "title=Ulysses")
    wrong, right = cli("report", "write", "site")["reports"]
    assert json.loads(workspace.reports.get(wrong).data) == [{"Title": "Emma", "Year": "1815", "Pages": "474"}]
    assert (marked := cli("report", "annotate"))["spans"] == marked["unlocated"] == 1
    cli("crowd", "create", "marks", "--kind", "annotate")
    with Server(tmp_path) as server, browser() as chromium:
        ada = Person(chromium, server.links["invite_url"]).qualify()
        for _ in range(2):
            text = ada.take("Mark errors").page.locator("#text")
            expect(text).to_contain_text(".")
            if "1816" in text.inner_text():
                text.get_by_text("in", exact=True).click()
                text.get_by_text("1816").click()
                ada.press("Incorrect")
                text.get_by_text("superb").dblclick()
                ada.press("Not checkable")
                audit(ada.page, "annotate")
            else:
                ada.page.get_by_label("I found no errors").check()
            ada.press("Submit")
            ada.saved()
        assessed(workspace)
        requester = Person(chromium, server.links["requester_url"])
        requester.page.get_by_role("link", name="Reports").click()
        expect(requester.page.locator("section")).to_contain_text("by word 0.78")
        audit(requester.page, "reports")
    figures = cli("report", "stats")
    assert [(each["by"], each["errors_per_report"], each["share_with_error"]) for each in figures["labellers"]] == [
        ("model:mock", 1, 0.5),
        ("workers", 1, 0.5),
    ]
    assert (figures["agreement"][0]["report"], figures["agreement"][0]["site"]) == (1, None)
    cli("export", "fg", "--format", "factgenie")
    shown = next(tmp_path.glob("fg/data/inputs/*/all.jsonl")).read_text().splitlines()
    assert {type(json.loads(line)) for line in shown} == {dict}
    lines = [
        json.loads(line) for line in (tmp_path / "fg/campaigns/wobrec/files/annotations.jsonl").read_text().splitlines()
    ]
    assert {each["metadata"]["annotator_id"].partition(":")[0] for each in lines} == {"model", "worker"}
    assert {(span["start"], span["text"]) for each in lines for span in each["annotations"]} == {
        (16, "in 1816"),
        (31, "superb"),
    }

    refuted, judged_task = (cli("report", "task", each)["task"] for each in (wrong, right))
    assert [each["task"] for each in cli("export", "reports.wob")["left_out"]] == [refuted]
    bundle = wobrec.load(tmp_path / "reports.wob")
    with bundle.env() as env:
        for text, success in (
            ("It has 730 pages.", True),
            ("", False),
            ("Tell me about the weather.", False),
            ("It has 730 pages, from in 1816.", False),
        ):
            env.reset(seed=0, options={"task": judged_task})
            for step in bundle.demonstration(judged_task).steps[1:]:
                env.step(step)
            *_, done, _, info = env.step(f"answer(text={text!r})")
            assert (done, info["success"], info["judged_by"]) == (True, success, "model:mock")


@pytest.mark.long
def test_the_demo_serves_a_campaign_with_work_of_each_kind(tmp_path):
    with Server(tmp_path, "demo", "--crowd") as server, browser() as chromium:
        ada, absent, bo, cy = (Person(chromium, server.links["invite_url"]).qualify() for _ in range(4))
        expect(ada.page.locator(".offers .main")).to_have_text(
            ["Write a question or request", "Fill in a form", "Check an answer", "Work with a partner"]
        )
        ada.take("Fill in a form").ready()
        for x, city in ((230, "Boston"), (430, "lisbon")):  # the recording has only "Bos" and "Lis"
            ada.click(x, 263)
            ada.page.keyboard.type(city)
            ada.sees_white_at(x + 60, 342)  # the list of suggestions
            ada.click(x, 318)
        ada.click(630, 263)
        ada.page.keyboard.type(re.search(r"[\d-]{10}", ada.page.locator(".query").inner_text())[0] + "\n")
        expect(ada.page.locator(".query")).to_have_text("Your score: 100%")
        absent.page.route_web_socket("**/stream/*", lambda _: None)
        absent.take("Work with a partner")
        for partner in (bo.take("Work with a partner"), cy.take("Work with a partner")):
            partner.ready()
