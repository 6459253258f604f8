"""Scripts that launch their own browser, in the shapes that `playwright codegen` and people write."""

import ast
import json
import re

import pytest
from flask import Flask, redirect, request

from recorder.scripting.script import Script
from storage.errors import WobrecError
from tests.support.origins import app_with, page

HOME = """<meta name=viewport content="width=device-width"><a href=/help target=_blank>Help</a>
<a href=/list download onclick="alert(1)">List</a>
<form method=post action=/order><label>Item <input name=item></label><button>Order</button></form>"""

SYNC = """import re
from playwright.sync_api import Playwright, sync_playwright, expect


def run(playwright: Playwright) -> None:
    browser = playwright.webkit.launch(headless=False)
    context = browser.new_context(**playwright.devices["iPhone 13"], color_scheme="dark", geolocation={"latitude":1,"longitude":2}, locale="nb-NO", permissions=["geolocation"], service_workers="block", storage_state="in.json", timezone_id="Europe/Oslo")
    context.route_from_har("saved.har")
    page = context.new_page()
    page.goto("URL")
    with page.expect_popup() as page1_info:
        page.get_by_role("link", name="Help").click()
    page1 = page1_info.value
    page1.goto("OTHER")
    page1.close()
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_download() as download_info:
        page.get_by_role("link", name="List").click()
    download = download_info.value
    page.get_by_label("Item").fill("tea")
    page.get_by_role("button", name="Order").click()
    expect(page.get_by_role("heading")).to_contain_text("ada ordered tea")
    page.close()

    # ---------------------
    context.storage_state(path="out.json")
    context.close()
    browser.close()


with sync_playwright() as playwright:
    run(playwright)
"""
ASYNC = """import asyncio
import re
from playwright.async_api import Playwright, async_playwright, expect


async def run(playwright: Playwright) -> None:
    browser = await playwright.chromium.launch(channel="chrome", headless=False)
    context = await browser.new_context(storage_state="in.json", viewport={"width":390,"height":664})
    page = await context.new_page()
    await page.goto("URL")
    await page.get_by_label("Item").fill("tea")
    await page.get_by_role("button", name="Order").click()
    await expect(page.get_by_role("heading")).to_contain_text("ada ordered tea")
    await page.close()

    # ---------------------
    await context.storage_state(path="out.json")
    await context.close()
    await browser.close()


async def main() -> None:
    async with async_playwright() as playwright:
        await run(playwright)


asyncio.run(main())
"""
PYTEST = """import pytest
import re
from playwright.sync_api import Page, expect


@pytest.fixture(scope="session")
def browser_context_args(browser_context_args, playwright):
    return {**playwright.devices["iPhone 13"], "storage_state": "in.json"}


def test_example(page: Page) -> None:
    page.route_from_har("saved.har")
    page.goto("URL")
    page.get_by_label("Item").fill("tea")
    page.get_by_role("button", name="Order").click()
    expect(page.get_by_role("heading")).to_contain_text("ada ordered tea")
"""


@pytest.fixture
def shop(serve):
    app = app_with(HOME)

    @app.post("/order")
    def order():
        response = redirect("/done", 303)
        response.set_cookie("item", request.form["item"])
        return response

    @app.get("/<name>")
    def other(name):
        return page(f"<h1>{request.cookies.get('user')} ordered {request.cookies.get('item')}</h1>")

    return serve(app)


@pytest.fixture
def write(tmp_path, shop):
    def script(source):
        other = f"http://localhost:{shop.port}/other"
        (tmp_path / "journey.py").write_text(source.replace("URL", shop.url).replace("OTHER", other))
        return tmp_path / "journey.py"

    return script


@pytest.mark.parametrize("source", [SYNC, ASYNC, PYTEST], ids=["python", "python-async", "python-pytest"])
def test_a_codegen_script_is_recorded_once_and_replays_offline(source, shop, write, cli, workspace, tmp_path):
    state = {"cookies": [{"name": "user", "value": "ada", "domain": "127.0.0.1", "path": "/"}], "origins": []}
    (tmp_path / "in.json").write_text(json.dumps(state))
    captured = cli("capture", shop.url, "--name", "site", "--script", write(source))
    assert shop.requests.count("POST /order") == 1
    (visit,) = workspace.visits("site")
    assert (visit.conditions.width, visit.conditions.cookies[0]["value"]) == (390, "ada")
    assert visit.last.url == f"{shop.url}done"
    assert [step.kind for step in workspace.steps(visit.id)][-2:] == ["text_input", "click"]
    assert re.search("route_from_har|channel", " ".join(captured["warnings"]))
    if "out.json" in source:
        assert "tea" in (tmp_path / "out.json").read_text()

    connections = shop.connections
    (tmp_path / "in.json").unlink()  # the visit has its own copy
    assert cli("replay", "site", "--script", "journey.py")["left_recording"] is False
    assert shop.connections == connections


def test_each_test_of_a_file_starts_afresh(shop, write, cli, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --headed -n 2\n")
    script = write("""
def test_order(page):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/")
    page.evaluate("localStorage.seen = 1")
    page.fill("input", "tea")
    page.click("button")

class TestStranger:
    def test_has_no_order(self, page):
        page.goto("URLmine")
        assert page.inner_text("h1") == "None ordered None"
        assert page.evaluate("localStorage.length") == 0
""")
    assert "share one visit" in cli("capture", shop.url, "--name", "site", "--script", script)["warnings"][0]
    assert shop.requests.count("GET /mine") == 2  # by the test, and by a witness
    assert cli("replay", "site", "--script", script)["left_recording"] is False
    assert shop.requests.count("GET /mine") == 2


HANDWRITTEN = {
    "never stopped": """
import sys
from playwright.sync_api import sync_playwright
def run(playwright, url):
    page = playwright.firefox.launch().new_page()
    page.goto(url)
if __name__ == "__main__":
    sys.exit(run(sync_playwright().start(), "URL"))
""",
    "persistent": """
from playwright.sync_api import sync_playwright
with sync_playwright() as p, p.chromium.launch_persistent_context("") as context:
    context.pages[0].goto("URL")
""",
    "calls its own run": """
from playwright.sync_api import sync_playwright
def run(page, url):
    page.goto(url)
with sync_playwright() as p, p.chromium.launch() as browser:
    run(browser.new_page(), "URL")
""",
    "run beside a main": """
from playwright.sync_api import sync_playwright
def run(page, url):
    page.goto(url)
if __name__ == "__main__":
    raise KeyError
""",
}


@pytest.mark.parametrize("source", HANDWRITTEN.values(), ids=HANDWRITTEN)
def test_a_handwritten_script_gets_our_window(source, shop, write, capture, workspace):
    script = Script.load(write(source))
    assert shop.connections == 0
    capture(shop.url, script.function)
    assert shop.requests == ["GET /"]
    assert [each.request.url for each in workspace.recording("site").exchanges] == [shop.url]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("p.request.new_context().get('URL')", "line 3.*goes around the browser"),
        ("p.chromium.connect_over_cdp('URL')", "line 3.*would go unrecorded"),
        ("pass", "opened no browser"),
    ],
)
@pytest.mark.parametrize("ending", ["", "def run(page, url): pass"])
def test_playwright_cannot_reach_the_site_at_import(call, message, ending, shop, write):
    path = write(f"from playwright.sync_api import sync_playwright\nwith sync_playwright() as p:\n    {call}\n{ending}")
    if call == "pass" and ending:
        assert callable(Script.load(path).function)
    else:
        with pytest.raises(WobrecError, match=message), Script.load(path).started():
            pass
    assert shop.connections == 0


def test_playwright_cannot_go_around_the_window_later(shop, capture):
    def journey(page, url):
        refusals = []

        def attempt(call):
            with pytest.raises(Exception, match=r"goes around|unrecorded") as refusal:
                call()
            refusals.append(refusal)

        page.route("**/routed", lambda route: (attempt(route.fetch), route.fulfill(body="")))
        page.goto(f"{url}routed")
        attempt(page.context.browser.new_context)
        attempt(page.context.browser.browser_type.launch)
        page.goto(url)
        return len(refusals)

    assert capture(shop.url, journey) == 3
    assert shop.requests == ["GET /"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def test_it(page):\n    page.goto('URL')\n    assert 1 == 2\n", "line 3: AssertionError: assert 1 == 2"),
        ("def test_it(page, browser):\n    browser.new_page()\n", "line 2.*one browser context at a time"),
        ("def test_it(basket): pass\n", 'no fixture "basket"'),
        ("import absent\ndef test_it(page): pass\n", "line 1: ModuleNotFoundError"),
    ],
)
def test_a_failing_test_says_where_and_leaves_no_visit(source, message, shop, write, cli, workspace):
    assert re.search(message, cli("capture", shop.url, "--script", write(source), status=1)["error"])
    assert not workspace.sites()


@pytest.mark.parametrize("source", [SYNC, ASYNC, PYTEST], ids=["python", "python-async", "python-pytest"])
def test_a_script_that_gets_no_window_ends_cleanly(source, shop, write, cli):
    assert "Cannot read in.json" in cli("capture", shop.url, "--script", write(source), status=1)["error"]
    assert shop.connections == 0


def test_a_scripts_proxy_and_credentials_are_used_and_a_flag_wins(shop, serve, write, cli, workspace):
    proxy = Flask("proxy")
    challenge = ("", 401, {"WWW-Authenticate": 'Basic realm="shop"'})
    proxy.add_url_rule("/", "any", lambda: page("<h1>via proxy</h1>") if request.authorization else challenge)
    script = write(f"""
from playwright.sync_api import sync_playwright
with sync_playwright() as p:
    browser = p.chromium.launch(proxy={{"server": "{serve(proxy).url}"}})
    page = browser.new_page(locale="fr-FR", http_credentials={{"username": "ada", "password": "pw"}})
    page.goto("URL")
    assert page.inner_text("h1") == "via proxy"
""")
    captured = cli("capture", shop.url, "--name", "site", "--script", script, "--locale", "de-DE")
    assert "locale='fr-FR' is ignored" in captured["warnings"][0]
    assert (workspace.visits("site")[0].conditions.locale, shop.connections) == ("de-DE", 0)


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("from journeys import search as run", "function"),
        ("try:\n    from a import run\nexcept ImportError:\n    pass", "function"),
        ("@pytest.fixture\ndef test_user(): pass\ndef test_it(test_user): print(test_user)", "tests"),
        ("from asyncio import run", "program"),
        ("def test_site(p): pass\ntest_site(1)", "program"),
    ],
)
def test_a_file_is_run_as_its_source_suggests(source, kind):
    from recorder.scripting.kinds import kind_of

    assert kind_of(ast.parse(source)) == kind
