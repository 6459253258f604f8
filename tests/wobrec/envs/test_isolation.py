"""A window is used again from episode to episode, and must be as good as new."""

import pytest

from tests.support.bundles import HOME, click_at, find, text_of

OTHER = "http://other.localhost"
# Each page shows what it finds stored, and then stores something of every kind.
STORING = """<p id=out></p><a id=next href="%s">Next</a><script type=module>
    const kept = [localStorage.length, sessionStorage.length, (await indexedDB.databases()).length, (await caches.keys()).length];
    out.textContent = JSON.stringify([document.cookie, ...kept]);
    const store = () => { document.cookie = "a=1"; localStorage.a = sessionStorage.a = 1 };
    store(); indexedDB.open("a"); caches.open("a"); document.documentElement.onmouseleave = onpagehide = store</script>"""


def window_of(env):
    return env._core._runner.driver.window


def test_what_a_page_and_its_frames_of_other_sites_stored_is_wiped(play):
    frames = '<iframe src="http://frame.localhost/"></iframe><iframe src="/own"></iframe>'
    env, first = play({"/": STORING % "" + frames, "http://frame.localhost/": STORING % "", "/own": "Own frame"})
    window = window_of(env)
    for _ in range(3):
        assert [node["text"] for node in first["dom"] if node["id"] == "out"] == ['["",0,0,0,0]'] * 2
        env.step(click_at(find(first, id="out")))
        first, _ = env.reset(seed=0)
        assert window_of(env) is window


def test_what_sites_and_frames_stored_before_they_were_left_is_gone_too(play):
    env, first = play(
        {
            "/": STORING % f"{OTHER}/" + '<iframe src="http://frame.localhost/"></iframe>',
            f"{OTHER}/": STORING % f"{HOME}/last",
            "http://frame.localhost/": STORING % "",
            "/last": "The other site's storage has no page now.",
        }
    )
    for _ in range(2):
        assert [node["text"] for node in first["dom"] if node["id"] == "out"] == ['["",0,0,0,0]'] * 2
        other = env.step(click_at(find(first, id="next")))[0]
        assert (other["url"], text_of(other)) == (f"{OTHER}/", '["",0,0,0,0]')
        env.step(click_at(find(other, id="next")))
        first, _ = env.reset(seed=0)


def test_a_reused_window_begins_with_the_visits_cookies_and_storage_only(play):
    page = """<p id=out></p><script>out.textContent = [document.cookie, JSON.stringify(localStorage)];
        document.cookie = "who=eve"; document.cookie = "more=1"; localStorage.theme = localStorage.more = 1</script>"""
    cookies = ({"name": "who", "value": "ada", "url": HOME},)
    origins = ({"origin": HOME, "localStorage": [{"name": "theme", "value": "dark"}]},)
    env, first = play(page, cookies=cookies, origins=origins)
    window = window_of(env)
    assert text_of(first) == text_of(env.reset(seed=0)[0]) == 'who=ada,{"theme":"dark"}'
    assert window_of(env) is window


@pytest.mark.parametrize(
    "question",
    [
        "indexedDB.databases()",
        "navigator.serviceWorker.getRegistrations()",
        "caches.has('a')",
        "navigator.storage.estimate()",
        "cookieStore.getAll()",
    ],
)
def test_a_step_waits_for_what_a_page_asks_of_its_storage(play, question):
    # One answer may come in time by luck, and so many in a row do not.
    env, first = play(f"""<p id=out>-</p><button id=b>Go</button><script>b.onclick = async () => {{
        for (let count = 0; count < 150; count++) await {question}; out.textContent = "after" }}</script>""")
    assert text_of(env.step(click_at(find(first, id="b")))[0]) == "after"


def test_a_step_waits_for_what_needs_the_frames_pixels(play):
    env, first = play("""<p id=out>-</p><button id=b>Go</button>
        <script>b.onclick = () => document.startViewTransition(() => (out.textContent = "after"))</script>""")
    assert text_of(env.step(click_at(find(first, id="b")))[0]) == "after"


def test_what_a_frames_layout_sets_off_is_in_the_picture_and_the_dom(play):
    page = """<p id=out>-</p><button id=b onclick="box.hidden = false">Go</button><div id=box hidden style="height: 99px"></div>
        <script>new IntersectionObserver(async ([{isIntersecting}]) => {
          if (isIntersecting) box.style.background = out.textContent = await (await fetch("/t.txt")).text() }).observe(box)</script>"""
    env, first = play({"/": page, "/t.txt": "black"})
    seen = env.step(click_at(find(first, id="b")))[0]
    assert text_of(seen) == "black"
    assert seen["screenshot"][int(find(seen, id="box")["box"][1]) + 50, 300].max() < 9
