"""Answers are judged by what the agent said and saw, and every verdict explains itself."""

from dataclasses import replace

import httpx
import pytest

import wobrec
from storage.records.demonstration import Element
from storage.records.tasks import Target
from storage.workspace import Workspace
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.form import FormCheck
from task_builder.checks.infeasible import InfeasibleCheck
from task_builder.checks.literal import LiteralCheck
from task_builder.checks.stated import check_for_row, page_part, require_row_answer, stated_check
from task_builder.value_files.rows import read_values
from tests.support.bundles import HOME, bundle_of, find, write_unverified
from tests.support.origins import app_with

SHOP = {
    "/": "<a href=/kettle>Kettle</a> Returns within 7 days",
    "/kettle": "<h1>Kettle</h1><b>£19.25</b> Delivery £3",
    "/s?q=kitchen": "<ul><li>Toaster <i>£24</i><li>Kettle <i>£19.25</i></ul>",
    "/s?q=garden": "<ul><li>Spade <i>£19.25</i></ul>",
    "/s?q=kettle": "Kettle <p>1-7 of 7</p>",
}
PRICE = AnswerCheck("b", (Element("b", text="£19.25"),), ("£19.25",), f"{HOME}/kettle")
AS_A_PAGE = {"accept": "text/html", "sec-fetch-mode": "navigate", "sec-fetch-dest": "document", "referer": HOME}


@pytest.fixture
def shop(tmp_path):
    """Makes a task, and returns a function that opens pages in a hosted episode of it and then answers."""

    def with_check(check, query="What does the Kettle cost?"):
        task = replace(bundle_of(tmp_path, SHOP, check).tasks[0], query=query, slots={"item": "Kettle"})
        with Workspace(tmp_path / "pages") as workspace:
            write_unverified(workspace, [task], tmp_path / "shop.wob")
        bundle = wobrec.load(tmp_path / "shop.wob")

        def attempt(answer, *paths, done=False):
            with bundle.host("task") as episode, httpx.Client(proxy=episode.proxy, headers=AS_A_PAGE) as client:
                for path in paths:
                    client.get(HOME + path)
                return episode.score(answer, done=done)

        return attempt

    return with_check


def test_an_answer_counts_wherever_it_was_seen(shop):
    attempt = shop(PRICE)
    assert attempt("19.25 GBP", "/", "/kettle")["success"]
    assert attempt("The Kettle costs £19.25.", "/", "/s?q=kitchen")["success"]
    assert attempt("19.25", "/", "/kettle", "/")["success"]


def test_an_answer_that_was_never_seen_fails(shop):
    attempt = shop(PRICE)
    for paths in ([], ["/"], ["/", "/s?q=garden"]):
        score = attempt("£19.25", *paths)
        assert (score["success"], score["undecided"]) == (False, False)
        assert "never shown" in score["explanation"]


def test_another_value_of_the_page_fails_and_says_why(shop):
    score = shop(PRICE)("£3", "/", "/kettle", "/unrecorded")
    assert (score["success"], score["undecided"]) == (False, False)
    assert score["explanation"] == 'Expected "£19.25". Got "£3". Failed: it is a different value.'


def test_a_count_is_read_out_of_its_element_and_not_seen_by_chance(shop):
    attempt = shop(AnswerCheck("p", (Element("p"),), ("1-7 of 7",), f"{HOME}/s?q=kettle"), "How many Kettle offers?")
    assert attempt("7", "/", "/s?q=kettle")["success"]
    assert not attempt("1", "/", "/s?q=kettle")["success"]
    assert not attempt("7", "/")["success"]


def test_an_answer_sought_off_the_recording_is_undecided(shop):
    score = shop(PRICE)("£19.25", "/", "/s?q=boiler")
    assert (score["reward"], score["success"], score["undecided"]) == (0, False, True)


def test_a_stated_answer_need_not_be_on_any_page(shop):
    assert shop(LiteralCheck("38.50"))("Two cost £38.50", "/")["success"]


def test_a_computed_answer_needs_its_source_to_have_been_seen(shop):
    attempt = shop(LiteralCheck("38.50", PRICE))
    assert attempt("£38.50", "/", "/s?q=kitchen")["success"]
    assert not attempt("£38.50", "/")["success"]
    assert not attempt("£19.25", "/", "/kettle")["success"]


def test_an_impossible_task_is_solved_only_by_saying_so(shop):
    attempt = shop(InfeasibleCheck())
    assert [attempt(answer, "/")["success"] for answer in ("N/A", None, "", "£5")] == [True, False, False, False]


SEARCH = FormCheck((Target(f"GET {HOME}/s", {"query.q": "kettle"}),))


def test_a_form_explains_itself_only_once_it_is_done(shop):
    attempt = shop(SEARCH)
    assert "kettle" not in attempt(None, "/")["explanation"]
    assert 'query.q="kettle". Got no such request' in attempt(None, "/", done=True)["explanation"]
    wrong = attempt(None, "/", "/s?q=boiler")
    assert not wrong["undecided"]
    assert all(part in wrong["explanation"] for part in ('query.q="kettle"', 'query.q="boiler"', "query.q is wrong"))
    assert attempt(None, "/", "/s?q=kettle")["explanation"].endswith("That is right.")


def test_a_form_sought_by_an_unrecorded_way_is_undecided(shop):
    assert shop(SEARCH)(None, "/", "/advanced")["undecided"]


def test_a_row_gives_its_own_answer():
    parent = LiteralCheck("38.50", PRICE)
    assert check_for_row(page_part(parent), "48") == LiteralCheck("48", PRICE)
    assert check_for_row(PRICE, "n/a") == InfeasibleCheck()
    assert check_for_row(PRICE, "") == PRICE


@pytest.mark.parametrize(
    ("parent", "expect"), [(LiteralCheck("2"), ""), (replace(PRICE, texts=("Tea",)), ""), (SEARCH, "2")]
)
def test_a_row_whose_answer_is_unknown_or_unwanted_is_refused(parent, expect):
    with pytest.raises(wobrec.WobrecError, match='"expect"'):
        require_row_answer(parent, {"a": "Tea", "b": "Jam"}, expect)


@pytest.mark.parametrize(("expect", "source"), [(" ", None), ("^(a$", PRICE), (r"^\d$", PRICE), ("^.*$", None)])
def test_an_answer_that_cannot_be_checked_is_refused(expect, source):
    with pytest.raises(wobrec.WobrecError):
        stated_check(expect, source)


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("Expect,a\n1.50,x\n,y\n", ["1.50", ""]),
        ('{"a": "x", "expect": 1.50}\n{"a": "y"}\n{"a": "z", "expect": ["b", 2]}', ["1.50", "", '["b", "2"]']),
    ],
)
def test_the_column_expect_is_read(tmp_path, text, answers):
    (tmp_path / "rows").write_text(text)
    assert [row.expect for row in read_values(tmp_path / "rows", {"a": "text"})] == answers


def test_in_our_browser_an_answer_is_seen_on_another_page_or_picked(play):
    env, _ = play(SHOP, check=LiteralCheck("19.25", PRICE))
    assert not env.step("answer(text='19.25')")[4]["success"]
    for _ in range(2):  # the second time, the browser has had the page before
        env.reset()
        env.step("load('/s?q=kitchen')")
        env.step("load('/')")
        assert env.step("answer(text='19.25')")[4]["success"]
    env.reset()
    observation = env.step("load('/kettle')")[0]
    assert env.step(f"answer(uid='{find(observation, tag='b')['uid']}')")[4]["success"]


def test_stated_and_impossible_tasks_are_added_and_verified(serve, capture, cli):
    capture(serve(app_with("<p>Tea $5, Jam $7</p>")).url, lambda page, url: page.goto(url).ok)
    adding = ("task", "add", "site", "--template", "What do {a} and Jam cost?", "--slot", "a=Tea")
    options = (["--expect", "$12"], ["--expect", "$12", "--answer", "p"], ["--infeasible"])
    added = [cli(*adding, *each) for each in options]
    assert [each["check"]["kind"] for each in added] == ["literal", "literal", "infeasible"]
    assert cli("task", "verify")["verified"] == 3


def test_a_pick_counts_in_the_results_and_on_a_page_found_with_other_words(tmp_path):
    price = replace(PRICE, targets=(Target(f"GET {HOME}/s", {"query.q": "kettle"}),))
    task = replace(bundle_of(tmp_path, SHOP, price).tasks[0], slots={"item": "Kettle"})
    with Workspace(tmp_path / "pages") as workspace:
        write_unverified(workspace, [task], tmp_path / "shop.wob")
    with wobrec.load(tmp_path / "shop.wob").env(observe=("dom",)) as env:

        def succeeds(path):
            env.reset()
            picked = find(env.step(f"load('{path}')")[0], text="£19.25")
            return env.step(f"answer(uid='{picked['uid']}')")[4]["success"]

        assert [succeeds(path) for path in ("/s?q=kitchen", "/kettle", "/s?q=garden")] == [True, True, False]
