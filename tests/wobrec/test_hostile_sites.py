"""Sites and pages that misbehave while they are recorded."""

import socket
import threading

from flask import request

from tests.support.bundles import find
from tests.support.origins import app_with


def test_a_site_that_hangs_resets_or_never_ends_costs_only_those_exchanges(serve, capture, replay, workspace):
    app, over = app_with("<p>Fine</p>"), threading.Event()

    def endless():
        while not over.wait(0.01):
            yield "x" * 1000

    def reset():
        request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
        return ""

    app.add_url_rule("/hangs", "hangs", lambda: str(over.wait(200)))
    app.add_url_rule("/resets", "resets", reset)
    app.add_url_rule("/endless", "endless", lambda: (endless(), {"Content-Type": "image/png"}))

    def journey(page, url):
        page.goto(url)
        page.evaluate(
            "async () => { fetch('/hangs'); await fetch('/endless'); await fetch('/resets').catch(() => {}) }"
        )
        return page.inner_text("p")

    assert capture(serve(app).url, journey) == "Fine"
    over.set()
    faults = {each.request.url.rpartition("/")[2]: each.fault for each in workspace.recording("site").exchanges}
    assert faults == {"": None, "hangs": "open", "resets": "no response", "endless": "incomplete"}
    assert (
        replay(lambda page, url: (page.goto(url), page.evaluate("fetch('/endless').then((r) => r.status)"))[1]).result
        == 504
    )


def test_a_page_that_floods_dialogs_or_windows_leaves_the_episode_in_control(play):
    env, seen = play("""<button id="w" onclick="for (let n = 0; n < 60; n++) window.open('/')">Windows</button>
                        <button id="d" onclick="for (;;) alert('Again')">Dialogs</button>""")
    env.step(f"click(uid='{find(seen, id='d')['uid']}')")
    for _ in range(20):
        assert find(env.step("dialog('accept')")[0], text="Again")
    seen = env.reset(seed=0)[0]
    assert 1 < len(env.step(f"click(uid='{find(seen, id='w')['uid']}')")[0]["tabs"]) <= 20
    assert len(env.reset(seed=0)[0]["tabs"]) == 1
