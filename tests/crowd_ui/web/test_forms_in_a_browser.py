"""The pages on which a worker writes, used with a mouse and a keyboard as people use them."""

import pytest
from playwright.sync_api import expect

from crowd_ui.web.app import create_app
from storage.records.recording import Conditions
from storage.records.reports import Report
from tests.support.crowd import Person, audit, browser
from tests.support.origins import eventually

TEXT = "Emma came out in early 1816 and is a superb novel."


@pytest.fixture
def newcomer(board, serve):
    """Returns a function that opens the invite link."""
    url = serve(create_app(board, "http://localhost")).url
    with browser() as chromium:
        yield lambda **screen: Person(chromium, f"{url}join/key", **screen)


def in_a_new_tab(person):
    """Closes the tab, and with it all that only the tab held."""
    old, url = person.page, person.page.url
    expect(old.locator(".draft-state")).to_have_text("Draft saved")
    person.page = old.context.new_page()
    old.close()
    person.page.goto(url)
    return person.page


def test_the_quiz_outlasts_a_reload_and_a_double_click_costs_one_try(campaign, newcomer, workspace):
    campaign()
    page = (ada := newcomer()).page
    page.get_by_label("I am 18").check()
    page.get_by_role("button", name="Start").dblclick()
    for answer in ("The whole table", "Type in a guess", "Use my own account"):
        page.get_by_label(answer).check()
    page.reload()
    expect(page.locator("input:checked")).to_have_count(3)
    page = in_a_new_tab(ada)
    page.get_by_role("button", name="Continue").dblclick(delay=80)
    expect(page.get_by_role("status")).to_contain_text("one more try")
    expect(page.locator("input:checked")).to_have_count(0)
    assert [each.state for each in workspace.workers.all()] == ["retrying"]


def test_a_double_click_whose_second_half_lands_on_the_next_page_chooses_nothing_there(campaign, newcomer):
    campaign()
    page = newcomer().page
    page.get_by_label("I am 18").check()
    page.get_by_role("button", name="Start").click()
    answer = page.get_by_label("Type in a guess")
    answer.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert not answer.is_checked()
    answer.dblclick()
    assert answer.is_checked()


def test_a_proposal_outlasts_a_reload_going_back_and_enter(campaign, newcomer, board):
    campaign()
    page = (ada := newcomer()).qualify().take("Write a question").page
    page.get_by_label("The website").press_sequentially("example.test\n")
    page.keyboard.type("Book a table in {city} on {day:date}\nLisbon\n3 May 2027\nOslo\nsoon\n")
    asked = ["Book a table in Lisbon on 3 May 2027", "Book a table in Oslo on soon"]
    page.reload()
    expect(page.locator("#preview li")).to_have_text(asked)
    page.get_by_label("Get something done").check()
    page.go_back()
    page.get_by_role("link", name="Go on with it").click()
    ada.press("Submit")
    expect(page.get_by_role("alert")).to_contain_text("“soon”")
    page.get_by_label("day 2").dblclick(position={"x": 20, "y": 15})
    page.keyboard.type("4 May 2027")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.reload()
    expect(page.get_by_label("day 2")).to_have_value("4 May 2027")
    page.get_by_label("city 2").press_sequentially("Old ")
    in_a_new_tab(ada).get_by_role("button", name="Submit").dblclick()
    ada.saved()
    (result,) = [each.result for each in board.all(["submitted"])]
    assert (result["goal"], result["rows"][1]) == ("do", {"city": "Old Oslo", "day": "4 May 2027"})


def drag(page, first, last):
    """From the very start of one word to the very end of another."""
    start, end = (page.locator("#text").get_by_text(word, exact=True).bounding_box() for word in (first, last))
    page.mouse.move(start["x"], start["y"] + start["height"] / 2)
    page.mouse.down()
    page.mouse.move(end["x"] + end["width"] - 1, end["y"] + end["height"] / 2, steps=8)
    page.mouse.up()


def test_spans_are_dragged_cancelled_changed_and_kept(campaign, newcomer, board, workspace):
    workspace.add_visit("site", "script", "http://site.test/", Conditions(0))
    workspace.reports.put(Report("r1", "site", "Tell me about Emma.", '{"Year": 1815}', TEXT, "model:mock"))
    campaign([("annotate", "r1#0", {"report": "r1"})], kinds=("annotate",))
    page = (ada := newcomer()).qualify().take("Mark errors").page
    for cancel in (lambda: page.keyboard.press("Escape"), lambda: ada.press("Cancel selection")):
        drag(page, "Emma", "out")
        expect(page.locator("#text .selected[role]")).to_have_text(["Emma", "came", "out"])
        cancel()
        expect(page.locator("#text .selected")).to_have_count(0)
    drag(page, "in", "1816")
    ada.press("Misleading")
    page.reload()
    page.locator("#text").get_by_text("early").click()
    ada.press("Incorrect")
    drag(page, "novel", "is")
    ada.press("Other")
    drag(page, "superb", "novel")
    ada.press("Not checkable")
    page = in_a_new_tab(ada)
    audit(page, "marked")
    ada.press("Submit")
    ada.saved()
    spans = eventually(lambda: board.all(["submitted"]))[0].result["spans"]
    assert [(span["text"], span["type"]) for span in spans] == [("in early 1816", 0), ("is a", 3), ("superb novel", 1)]
