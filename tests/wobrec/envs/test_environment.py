import asyncio
import hashlib
import json
import multiprocessing
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import wobrec
from recorder.browser import driver, launch
from recorder.browser.tab import Tab
from tests.support.bundles import HOME, bundle_of, click_at, find, text_of
from wobrec import KeyEvent, PointerEvent

OUT = "<p id=out>-</p>"
LOG = "<script>const log = (text) => (out.textContent = text)</script>"


def step(env, action):
    observation = env.step(action)[0]
    assert not observation["error"]
    return observation


def test_elements_come_through_frames_and_shadow_roots(play):
    inner = """<div id=host></div><script>host.attachShadow({mode: "open"}).innerHTML =
        '<button style="margin: 10px" onclick="this.textContent = `Bought`">Buy</button>'</script>"""
    env, observation = play(
        {"/": '<iframe src="http://other.localhost/" style="margin: 50px"></iframe>', "http://other.localhost/": inner}
    )
    button = find(observation, role="button")
    assert (button["name"], button["visible"], button["box"][:2]) == ("Buy", True, (78, 78))
    assert find(step(env, f"click(uid='{button['uid']}')"), uid=button["uid"])["text"] == "Bought"


def test_elements_know_their_state_and_whether_they_can_be_seen(play):
    _, observation = (
        play("""<label>Tick <input type=checkbox checked disabled></label><input type=password value=secret>
        <p hidden>Gone</p><p id=under style="position: absolute; top: 200px">Under</p><p id=far style="margin-top: 900px">Far</p>
        <div style="position: fixed; inset: 150px 0 0; background: red"></div>""")
    )
    assert set(find(observation, name="Tick")["state"]) == {"checked", "disabled"}
    assert [
        (find(observation, id=name)["visible"], find(observation, id=name)["covered"]) for name in ("under", "far")
    ] == [(True, True), (False, False)]
    assert not {"Gone", "secret"} & {node[key] for node in observation["dom"] for key in ("text", "value")}
    assert observation["screenshot"].shape == (480, 640, 3)
    assert observation["screenshot"][400, 300].tolist() == pytest.approx([255, 0, 0], abs=3)


def test_other_forms_come_on_request_and_observing_changes_nothing(play):
    watch = "<script>let n = 0; onload = () => new MutationObserver(() => n++).observe(document, {subtree: true, attributes: true, childList: true})</script>"
    env, observation = play(
        f'<a href="/a?b&c">A &lt;b&gt;</a><button onclick="this.textContent = n">Count</button>{watch}',
        observe=("dom", "axtree", "html", "marks", "screenshot"),
    )
    assert '[e2] link "A <b>"' in observation["axtree"]
    assert '<a uid="e2" href="/a?b&amp;c">A &lt;b&gt;</a>' in observation["html"]
    assert not np.array_equal(observation["marks"], observation["screenshot"])
    assert find(step(env, "click(uid='e3')"), uid="e3")["text"] == "0"


def test_keys_type_any_text_and_take_modifiers(play):
    env, observation = play("<input id=a autofocus>")
    step(env, [KeyEvent(letter) for letter in "old"])
    observation = step(
        env, [KeyEvent("Control", down=True), KeyEvent("a"), KeyEvent("Control", down=False), *map(KeyEvent, "é日😀")]
    )
    assert find(observation, id="a")["value"] == "é日😀"


def test_the_pointer_drags_and_turns_the_wheel(play):
    env, observation = play('<input id=a type=range style="width: 200px" value=0><div style="height: 3000px"></div>')
    x, y, *_ = find(observation, id="a")["box"]
    observation = step(
        env,
        [
            PointerEvent(x + 5, y + 8, 1),
            PointerEvent(x + 100, y + 8, 1),
            PointerEvent(x + 250, y + 8, 1),
            PointerEvent(x + 250, y + 8),
        ],
    )
    assert find(observation, id="a")["value"] == "100"
    assert find(step(env, [PointerEvent(300, 300, wheel_y=200)]), id="a")["box"][1] == y - 200


def test_native_controls_are_drawn_and_worked_by_pointer(play):
    env, observation = (
        play(f"""{OUT}{LOG}<select id=s onchange="log(value)"><option>Red<option>Green<option>Blue</select>
        <input id=d type=date onchange="log(value)"><button id=b onclick="log(confirm('Sure?'))">Ask</button>""")
    )
    for control, choice, outcome in (
        ("s", "Green", "Green"),
        ("d", "20", "2023-11-20"),
        ("b", "Cancel", "false"),
        ("b", "OK", "true"),
    ):
        opened = step(env, click_at(find(observation, id=control)))
        cell = find(opened, text=choice, visible=True, covered=False)
        x, y, width, height = map(int, cell["box"])
        area = (slice(y, y + height), slice(x, x + width))
        assert not np.array_equal(opened["screenshot"][area], observation["screenshot"][area])
        observation = step(env, click_at(cell))
        assert text_of(observation) == outcome


def test_a_prompt_that_opens_while_the_page_loads_can_be_answered(play):
    env, observation = play(f"{OUT}<script>out.textContent = prompt('Name?', 'Ada')</script>")
    assert find(observation, role="alertdialog")["text"] == "Name?"
    assert observation["screenshot"].min() < 100
    assert text_of(step(env, [*map(KeyEvent, "Bo"), KeyEvent("Enter")])) == "Bo"


def test_the_next_reset_works_after_chromium_has_died(play):
    env, first = play("Hi")
    env._core._runner.driver.window.browser.connection.write(b'{"id": 0, "method": "Browser.crash"}')
    assert "exited" in env.step([])[4]["cause"]
    assert env.reset(seed=0)[0]["dom"] == first["dom"]


def test_tabs_and_history(play):
    env, observation = play({"/": "<a id=a href=/b target=_blank>New</a> <a id=b href=/b>Same</a>", "/b": "<h1>B</h1>"})
    assert "no page to go back" in env.step("back()")[0]["error"]
    opened = step(env, click_at(find(observation, id="a")))
    assert opened["tabs"] == ({"url": f"{HOME}/", "active": False}, {"url": f"{HOME}/b", "active": True})
    assert find(opened, tag="h1")["visible"]
    step(env, click_at(find(step(env, "close_tab()"), id="b")))
    assert [step(env, action)["url"] for action in ("back()", "forward()")] == [f"{HOME}/", f"{HOME}/b"]


def test_bad_actions_are_reported_and_the_episode_goes_on(play):
    env, _ = play("<button disabled>No</button>")
    bad = ["click(uid='e99')", "click(uid='e2')", "nonsense", 42, [PointerEvent(-5, 0)], [PointerEvent("a", 0)], KeyEvent("Nope"),
           "load(url='file:///')", "answer(text='1')", "text_input(text='a', uid='e1')", "switch_tab(7)", "dialog('accept')"]  # fmt: skip
    for action in bad:
        observation, reward, terminated, truncated, _ = env.step(action)
        assert (bool(observation["error"]), reward, terminated, truncated) == (True, 0, False, False), action
    assert not env.step([])[0]["error"]


def test_a_step_waits_for_debounces_requests_workers_and_animations(play):
    pages = {
        "/": f"""{OUT}{LOG}<input id=a><script>let timer; const worker = new Worker("/w.js");
            a.oninput = () => {{ clearTimeout(timer); timer = setTimeout(async () => worker.postMessage(await (await fetch("/t.txt")).text()), 400) }};
            worker.onmessage = async ({{data}}) => {{ await out.animate({{opacity: [0, 1]}}, 600).finished; requestAnimationFrame(() => log(data)) }}</script>""",
        "/w.js": "onmessage = ({data}) => postMessage(data.toUpperCase())",
        "/t.txt": "done",
    }  # fmt: skip
    env, observation = play(pages)
    assert text_of(step(env, f"text_input('x', '{find(observation, id='a')['uid']}')")) == "DONE"


def test_time_passes_in_a_frame_that_a_script_made_and_touched_before_it_loaded(play):
    page = f"""{OUT}{LOG}<button id=b>Go</button><script>
        const frame = Object.assign(document.createElement("iframe"), {{srcdoc: "<p>Editor"}});
        document.body.append(frame);
        frame.contentWindow.name = "editor";
        b.onclick = () => frame.contentWindow.setTimeout(() => log("later"), 300)</script>"""
    env, observation = play(page)
    assert text_of(step(env, click_at(find(observation, id="b")))) == "later"


def test_time_passes_between_the_presses_of_a_double_click(play):
    page = f"""{OUT}{LOG}<button id=b>Node</button><script>
        let last = 0;
        b.onmousedown = () => {{ const gap = Date.now() - last; last = Date.now(); if (gap > 0 && gap < 300) log("open") }}
        </script>"""
    env, observation = play(page)
    uid = find(observation, id="b")["uid"]
    assert text_of(step(env, f"click(uid='{uid}', count=2)")) == "open"


def test_the_first_click_arrives_though_the_page_missed_its_first_frames(play, monkeypatch):
    draw = Tab.draw
    missed = []

    async def draw_late(tab, picture=False):
        if len(missed) < 3:
            missed.append(picture)
            return b""
        return await draw(tab, picture)

    monkeypatch.setattr(Tab, "draw", draw_late)
    env, observation = play(f"{OUT}{LOG}<button id=b onclick=\"log('hit')\">Go</button>", observe=["dom"])
    missed.extend([False] * 3)
    assert text_of(step(env, click_at(find(observation, id="b")))) == "hit"


RESTLESS = {
    "/": f"""{OUT}<input autofocus><div style="width: 40px; height: 40px; background: blue; animation: spin 1.3s linear infinite"></div>
        <style>@keyframes spin {{ to {{ rotate: 1turn }} }}</style><script>
        let polls = 0; const draw = () => {{ out.textContent = [Date.now(), Math.random(), polls]; requestAnimationFrame(draw) }}; draw();
        const poll = () => fetch("/t.txt").then(() => setTimeout(poll, 200, polls++)); poll()</script>""",
    "/t.txt": "x",
}  # fmt: skip


def trajectory(env, seed, between=lambda: None):
    observations = [env.reset(seed=seed)[0]]
    for action in ([KeyEvent("a")], [], [PointerEvent(300, 300)]):
        between()
        observations.append(step(env, action))
    return [(json.dumps(each["dom"]), hashlib.sha256(each["screenshot"]).hexdigest()) for each in observations]


def test_a_page_that_never_rests_gives_the_same_dom_and_pixels_for_the_same_seed(play):
    env, _ = play(RESTLESS)
    first = trajectory(env, 1)
    busy = [sys.executable, "-c", "sum(range(10**7))"]
    assert trajectory(env, 1, lambda: subprocess.run(busy)) == first != trajectory(env, 2)
    env.close()
    assert trajectory(env, 1) == first


def test_a_page_that_polls_without_a_pause_is_held_until_the_next_step(play):
    env, observation = play(
        {
            "/": f"{OUT}<script>(async () => {{ for (let n = 1; ; n++) {{ await fetch('/t.txt'); out.textContent = n }} }})()</script>",
            "/t.txt": "",
        }
    )
    assert [text_of(observation), text_of(step(env, []))] == ["25", "50"]


def test_the_clock_starts_at_the_recording_and_moves_only_with_steps(play):
    env, observation = play(
        f"{OUT}{LOG}<script>log(new Date().toLocaleString('sv')); setTimeout(log, 5000, 'late')</script>",
        time_zone="Asia/Tokyo",
    )
    assert text_of(observation) == text_of(step(env, "noop(4)")) == "2023-11-15 07:13:20"
    assert text_of(step(env, "noop(1)")) == "late"


@pytest.mark.parametrize("worker", ["", "navigator.serviceWorker.register('/w.js');"])
def test_nothing_carries_over_between_episodes(play, worker):
    home = f"""{OUT}{LOG}<a id=a href=/b>B</a><style>a:hover {{ font-size: 40px }}</style><script type=module>
        const found = [document.cookie, localStorage.length, sessionStorage.length, name, (await indexedDB.databases()).length,
          (await caches.keys()).length, (await navigator.serviceWorker.getRegistrations()).length, navigation.entries().length, history.length];
        log(JSON.stringify(found))</script>"""
    dirty = f"""<script>document.cookie = "a=1"; localStorage.a = sessionStorage.a = name = 1; indexedDB.open("a"); caches.open("a");
        {worker} onpagehide = () => (localStorage.b = 1)</script>"""
    env, first = play({"/": home, "/b": dirty, "/w.js": ""})
    step(env, click_at(find(first, id="a")))
    assert text_of(first) == '["",0,0,"",0,0,0,1,2]'
    assert env.reset(seed=0)[0]["dom"] == first["dom"]


@pytest.mark.parametrize(
    ("script", "cause"), [("for (;;);", "hung"), ("for (const a = []; ; ) a.push(Array(1e8).fill(0.5))", "crashed")]
)
def test_a_lost_page_ends_only_its_own_episode(tmp_path, monkeypatch, script, cause):
    monkeypatch.setattr(launch, "FLAGS", (*launch.FLAGS, "--js-flags=--max-old-space-size=200"))
    with bundle_of(tmp_path, {"/": f'<button onclick="{script}">Go</button>'}).vector_env(2) as envs:
        envs.reset(seed=0)
        envs._cores[0]._runner.driver.hung_seconds = 2 if cause == "hung" else driver.HUNG_SECONDS
        _, _, terminated, truncated, info = envs.step(["click(uid='e2')", []])
        assert (terminated.tolist(), truncated.tolist()) == ([False, False], [True, False])
        assert cause in info["cause"][0]
        observations, *_ = envs.step([[], []])
        assert observations["screenshot"].shape == (2, 480, 640, 3)
        assert observations["dom"][0] == observations["dom"][1]


def test_gymnasium_accepts_it(tmp_path):
    bundle = bundle_of(tmp_path, {"/": "<input>"})
    with gymnasium.make("wobrec/Bundle-v0", bundle=str(bundle.path)) as env:
        check_env(env.unwrapped)
        assert env.reset(seed=1)[0]["query"] == "Do it"
    later = "import wobrec, sys; assert 'gymnasium' not in sys.modules; import gymnasium; gymnasium.spec('wobrec/Bundle-v0')"
    subprocess.run([sys.executable, "-c", later], check=True)


def first_url(bundle):
    with bundle.env() as env:
        return env.reset()[0]["url"]


def test_it_works_in_a_running_loop_and_from_other_processes(tmp_path):
    bundle = bundle_of(tmp_path, {"/": "Hi"})

    async def in_a_loop():
        async with bundle.async_env() as one, bundle.async_env() as other:
            resets = await asyncio.gather(one.reset(seed=0), other.reset(seed=0))
        return [first_url(bundle), *(observation["url"] for observation, _ in resets)]

    assert asyncio.run(in_a_loop()) == [f"{HOME}/"] * 3
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(first_url, [bundle] * 2) == [f"{HOME}/"] * 2


def test_it_works_without_frame_control_and_without_a_pipe(play, monkeypatch):
    monkeypatch.setattr(launch, "is_headless_shell", lambda _: False)
    monkeypatch.setattr(launch, "USE_PIPE", False)
    env, observation = play(f"{OUT}{LOG}<button id=b onclick=\"setTimeout(log, 300, 'ok')\">Go</button>")
    assert text_of(step(env, click_at(find(observation, id="b")))) == "ok"


def test_stepping_after_the_end_says_to_reset(tmp_path):
    with bundle_of(tmp_path, {"/": "Hi"}).env(max_steps=1) as env:
        env.reset()
        assert env.step([])[3]
        with pytest.raises(wobrec.WobrecError, match="reset"):
            env.step([])


def test_without_browsergym_the_adapter_says_how_to_install_it():
    hidden = "import sys; sys.modules['browsergym'] = None; import wobrec.browsergym"
    failed = subprocess.run([sys.executable, "-c", hidden], capture_output=True, text=True)
    assert "From Python 3.13" in failed.stderr
