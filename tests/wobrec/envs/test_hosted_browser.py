"""The browser at `cdp_url`, as Playwright finds it."""

import base64
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import Error, sync_playwright

from storage.errors import WobrecError
from storage.records.demonstration import Step, Upload
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.page import PageCheck
from tests.support.bundles import CLOCK, HOME, bundle_of, demonstrated
from tests.support.origins import app_with


@contextmanager
def connected(episode):
    with sync_playwright() as playwright:
        browser = playwright.chromium.connect_over_cdp(episode.cdp_url)
        yield browser, browser.contexts[0].pages[0]


def test_the_browser_is_in_the_episode_and_the_judge_reads_its_page(tmp_path):
    pages = {"/": "<a href=/book>Book</a><input type=file>", "/book": "Emma, by <b>Austen</b>"}
    check = AnswerCheck("b", (), ("Austen",), f"{HOME}/book")
    plain = bundle_of(tmp_path, pages, check, time_zone="Asia/Tokyo", locale="de-DE")
    attaching = Step("upload", uploads=(Upload("../cv.txt", "text/plain", base64.b64encode(b"Ada").decode()),))
    with demonstrated(tmp_path, plain, [attaching]).host("task") as episode:
        with connected(episode) as (browser, page):
            assert page.url == f"{HOME}/"
            seen = page.evaluate("[innerWidth, navigator.language, new Date().getHours(), Date.now() / 1000]")
            assert seen == [640, "de-DE", 7, pytest.approx(CLOCK, abs=600)]
            page.set_input_files("input", episode.files)
            assert page.evaluate("document.querySelector('input').files[0].text()") == "Ada"
            page.click("text=Book")
            browser.new_browser_cdp_session().send("Browser.close")
        assert httpx.get("http://wobrec.invalid/score?answer=Austen", proxy=episode.proxy).json()["success"]


def test_the_browser_reaches_nothing_but_the_replay(tmp_path, serve):
    outside = serve(app_with("Outside"))
    answers = tmp_path / "answers.txt"
    answers.write_text("Zanzibar")
    with bundle_of(tmp_path, {"/": "<input type=file>"}).host("task") as episode, connected(episode) as (browser, page):
        session, root = page.context.new_cdp_session(page), browser.new_browser_cdp_session()
        field = session.send("Runtime.evaluate", {"expression": "document.querySelector('input')"})["result"]
        dragged = {"items": [], "files": [str(answers)], "dragOperationsMask": 1}
        for client, method, params, complaint in (
            (session, "Page.navigate", {"url": answers.as_uri()}, "only http"),
            (session, "Page.navigate", {"url": f" view-source:{answers.as_uri()}"}, "only http"),
            (root, "Target.createTarget", {"url": answers.as_uri()}, "only http"),
            (
                session,
                "DOM.setFileInputFiles",
                {"files": [str(answers)], "objectId": field["objectId"]},
                "task's files",
            ),
            (session, "Input.dispatchDragEvent", {"type": "drop", "x": 9, "y": 9, "data": dragged}, "task's files"),
            (root, "Target.createBrowserContext", {}, "first context"),
            (root, "Target.exposeDevToolsProtocol", {"targetId": "any"}, "not available"),
            (root, "Target.sendMessageToTarget", {"message": "{}"}, "not available"),
        ):
            with pytest.raises(Error, match=complaint):
                client.send(method, params)

        # Chromium itself refuses a page's own ways to a file.
        blank = page.context.new_page()
        blank.evaluate("(url) => { location = url }", answers.as_uri())
        blank.route("**/moved", lambda route: route.fulfill(status=302, headers={"Location": answers.as_uri()}))
        assert blank.url == "about:blank"
        with pytest.raises(Error, match="ERR_UNSAFE_REDIRECT"):
            blank.goto(f"{HOME}/moved")

        # Without these headers, the episode's other proxy would take the request for a program's.
        page.route("**/score", lambda route: route.continue_(headers={}))
        for url in (outside.url, "http://wobrec.invalid/score", f"{episode.proxy}/score"):
            assert page.goto(url).status == 504
        assert page.context.new_page().goto(outside.url).status == 504
    assert outside.connections == 0


def test_a_page_that_makes_its_own_query_is_started_and_scored(tmp_path):
    own = """<button onclick="WOB_DONE_GLOBAL = true; WOB_RAW_REWARD_GLOBAL = WOB_REWARD_GLOBAL = 1">Go</button><script>
        var WOB_DONE_GLOBAL = false, WOB_REWARD_GLOBAL = 0, WOB_RAW_REWARD_GLOBAL = 0, query;
        Math.seedrandom = (seed) => (query = `Press ${seed}`);
        var core = {getUtterance: () => query, startEpisodeReal() {}};</script>"""
    bundle = bundle_of(tmp_path, {"/": own}, PageCheck(f"{HOME}/"))
    with bundle.host("task", seed=7) as episode, connected(episode) as (_, page):
        assert (episode.query, episode.score()["done"]) == ("Press 7", False)
        page.click("button")
        assert episode.score()["success"]
    with bundle.host("task") as unused:
        pass
    with pytest.raises(WobrecError, match="has been closed"):
        assert unused.cdp_url
