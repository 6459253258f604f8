"""A real crowd server, and scripted workers who use its pages in a real browser."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from recorder.browser.chromium import find_chromium
from recorder.browser.launch import OFFLINE_FLAGS

expect.set_options(timeout=60_000)


class Server:
    def __init__(self, folder, *words):
        self._folder, self._words, self.port = folder, words or ("crowd", "serve"), 0
        self.start()

    def start(self):
        command = [sys.executable, "-m", "wobrec", *self._words, "--port", str(self.port), "--json"]
        self.process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.PIPE, text=True)
        self.links = json.loads(self.process.stdout.readline())
        self.url = self.links["url"]
        self.port = int(self.url.rpartition(":")[2])

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


@contextmanager
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=OFFLINE_FLAGS)


def resize(page, size):
    """Until the page has answered the change, which may move the remote screen."""
    page.set_viewport_size(size)
    page.wait_for_function("(width) => innerWidth === width", arg=size["width"])
    page.evaluate("() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")


def audit(page, name):
    """At two widths: no serious accessibility finding, and no sideways scrolling. SCREENSHOTS names a folder."""
    usual = page.viewport_size
    for width in (390, 1280):
        resize(page, {"width": width, "height": 800})
        found = Axe().run(page).response["violations"]
        assert [
            (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
        ] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{width}.png"), full_page=True)
    resize(page, usual)


class Person:
    def __init__(self, chromium, url, **screen):
        self.page = chromium.new_context(**{"viewport": {"width": 1280, "height": 800}} | screen).new_page()
        self.page.set_default_timeout(60_000)
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.goto(url)

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def qualify(self, audited=False):
        page = self.page
        audited and audit(page, "consent")
        page.get_by_label("I am 18").check()
        self.press("Start")
        expect(page.locator("table")).to_be_visible()
        audited and audit(page, "tutorial")
        fare = min(row.split() for row in page.locator("tr:has(td)").all_inner_texts())[1]
        for answer in (fare, "Report that there is no answer", "Report that the site does not work"):
            page.get_by_label(answer, exact=True).check()
        self.press("Continue")
        return self

    def take(self, title):
        """Asks until the server has opened one."""
        page = self.page
        page.goto(re.match(r"http://[^/]+", page.url)[0] + "/work")
        for _ in range(2000):
            self.press(title)
            page.wait_for_load_state()
            if "/work/" in page.url:
                return self
            page.wait_for_timeout(300)
        raise AssertionError(f"nothing to take: {title}")

    def ready(self):
        expect(self.page.locator("#status")).to_be_hidden()
        expect(self.page.locator("#address")).to_have_value(re.compile("^http"))
        expect(self.page.locator("#address")).not_to_have_class("loading")
        return self

    def start_again(self):
        """The status shows too briefly to be polled for."""
        self.page.evaluate("globalThis.restarted = false")
        self.page.locator("#status").evaluate(
            "(status) => new MutationObserver(() => (globalThis.restarted = true)).observe(status, {attributes: true})"
        )
        self.press("Start again from")
        self.page.wait_for_function("() => globalThis.restarted")

    def arrives(self, part):
        expect(self.page.locator("#address")).to_have_value(re.compile(re.escape(part)))
        self.ready()

    def click(self, x, y):
        """At a pixel of the remote screen."""
        canvas = self.page.locator("canvas")
        scale = canvas.bounding_box()["width"] / int(canvas.get_attribute("width"))
        canvas.click(position={"x": x * scale, "y": y * scale})

    def sees_white_at(self, x, y):
        """Waits for a pixel of the remote screen."""
        pixel = f"document.querySelector('canvas').getContext('2d').getImageData({x}, {y}, 1, 1).data"
        self.page.wait_for_function(f"() => {pixel}.every((value) => value > 250)")

    def pick(self, x, y, text):
        self.press("Pick the answer")
        expect(self.page.locator("#picking")).to_be_visible()
        self.click(x, y)
        expect(self.page.locator("#chosen")).to_contain_text(text)

    def say(self, text):
        self.ready().page.get_by_label("Message", exact=True).press_sequentially(f"{text}\n")
        expect(self.page.get_by_role("log")).to_contain_text(text)

    def saved(self):
        expect(self.page.get_by_role("heading", level=1)).to_contain_text("Saved")
        assert not self.errors
