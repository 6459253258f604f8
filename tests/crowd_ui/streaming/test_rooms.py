"""Dialogues that do not go smoothly."""

import json
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from crowd_ui.assignments import PAID
from tests.support import library
from tests.support.crowd import Person, Server, browser
from tests.support.origins import eventually


@pytest.fixture
def talks(campaign, serve, tmp_path):
    """Starts a server whose open halves have these roles. Returns it, and two workers who have qualified."""
    with ExitStack() as stack:

        def start(*roles):
            given = {"site": "site", "url": serve(library.library()).url}
            offers = [(role, f"dialogue-{place}#{role}", given) for place, role in enumerate(roles)]
            campaign(offers, kinds=("dialogue",), sites={"site": given["url"]})
            server, chromium = stack.enter_context(Server(tmp_path)), stack.enter_context(browser())
            return server, *(Person(chromium, server.links["invite_url"]).qualify() for _ in range(2))

        yield start


def test_two_instructors_are_paired_and_only_a_real_request_can_be_finished(talks, board, workspace):
    _, ada, bo = talks("instruct", "instruct")
    expect(ada.take("Work with a partner").page.locator("#status")).to_contain_text("Waiting")
    expect(bo.take("Work with a partner").page.get_by_role("heading", level=1)).to_have_text("Browse for a partner")
    ada.say("Hi!")
    bo.ready().press("Finish")
    expect(bo.page.get_by_role("alert")).to_contain_text("has not asked for anything")
    ada.say("When did Emma come out?")
    bo.press("Finish")
    expect(bo.page.get_by_role("alert")).to_contain_text("not used the site")
    library.search(bo, "Emma")
    expect(bo.page.get_by_role("alert")).to_be_hidden()
    bo.pick(*library.YEAR, "1815")
    bo.press("Submit this answer")
    expect(ada.page.locator("main > .card")).to_contain_text("1815")
    eventually(lambda: len(board.all(["accepted"])) == 2, 200)
    (task,) = workspace.tasks.all("site")
    assert (task.query, task.held) == ("When did Emma come out?", "")
    assert workspace.visit(task.visit).utterances[-1].text == "Answer: 1815"


def test_who_stays_is_told_and_paid_and_a_killed_server_loses_no_dialogue(talks, board, cli, tmp_path):
    server, ada, bo = talks(*["instruct", "navigate"] * 2)
    ada.take("Work with a partner"), bo.take("Work with a partner")
    ada.say("Look up Emma, please.")
    bo.page.get_by_label("Message", exact=True).press_sequentially("At once")
    bo.page.reload()
    expect(bo.page.get_by_label("Message", exact=True)).to_have_value("At once")
    address, closed = ada.page.url, ada.page
    ada.page = closed.context.new_page()
    closed.close()
    expect(bo.page.get_by_role("alert")).to_contain_text("Your partner has gone")
    bo.press("Leave the conversation")
    expect(bo.page.locator("main > .card")).to_contain_text("kept, and paid")
    ada.page.goto(address)
    expect(ada.page.locator("main > .card")).to_contain_text("not paid")
    assert [each.kind for each in board.all(["submitted", *PAID])] == ["navigate"]

    ada.take("Work with a partner"), bo.take("Work with a partner")
    ada.say("Look up Ulysses, please.")
    ada.page.close()
    server.kill()
    server.start()
    expect(bo.page.locator("main > .card")).to_contain_text("cut off on our side")
    eventually(lambda: len(board.all(PAID)) == 3)
    cli("export", "wl", "--format", "weblinx")
    turns = [turn for path in tmp_path.glob("wl/*/*/replay.json") for turn in json.loads(path.read_text())["data"]]
    assert "Look up Ulysses, please." in [turn.get("utterance") for turn in turns]
