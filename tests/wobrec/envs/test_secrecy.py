"""Nothing that an agent can read tells it the task's solution."""

import json
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import Error, sync_playwright

from recorder.browser.chromium import find_chromium
from recorder.browser.launch import OFFLINE_FLAGS
from replay_server.episodes.episode import Episode
from replay_server.http.episode_router import EpisodeRouter
from storage.records.tasks import Target
from task_builder.checks.form import FormCheck
from task_builder.checks.report import ReportCheck
from tests.support.bundles import HOME, bundle_of
from tests.support.models import Endpoint
from tests.support.recordings import client, got, request

PAGES = {"/": "Find the city", "/find?city=Zanzibar&express=1": "Found"}
CHECK = FormCheck((Target(f"GET {HOME}/find", {"query.city": "Zanzibar", "query.express": "1"}),))
MISS_KEYS = {"method": str, "url": str, "reason": str, "needed": bool, "nearest": str, "differing": list}


def assert_tells_nothing(report):
    assert "Zanzibar" not in str(report)
    assert "express" not in str(report)
    miss = report["misses"][0]
    assert {key: type(value) for key, value in miss.items()} == MISS_KEYS | {"rule": type(None)}
    assert miss["differing"][0].keys() == {"field", "sent", "recorded"}
    assert miss["url"].endswith("/find?city=Oslo")


def test_neither_info_nor_the_observation_names_the_nearest_recording(play):
    env, _ = play(PAGES, observe=("dom", "html", "axtree"), check=CHECK)
    observation, _, _, _, info = env.step("load('/find?city=Oslo')")
    assert_tells_nothing(info)
    assert "Zanzibar" not in str(observation)


def test_a_near_guess_is_reported_just_as_a_far_one():
    ask = client([got("GET /find?from=a&to=b")])
    for query in ("from=a&to=x", "from=x&to=b", "from=x&to=x"):
        ask(f"GET /find?{query}")
    first, *others = (miss | {"url": ""} for miss in ask.episode.report_for_agent()["misses"])
    assert others == [first, first]
    assert ask.episode.report()["misses"][0]["differing"] == [{"field": "query.to", "sent": "x", "recorded": "b"}]


def test_the_episode_route_of_a_served_site_names_no_recording():
    index = client([got("GET /find?city=Zanzibar&express=1")]).episode.index
    switchboard, guess = EpisodeRouter(lambda: Episode(index)), request("GET /find?city=Oslo")
    episode = switchboard.route(guess, "")
    episode.missed(episode.ask(guess))
    assert_tells_nothing(json.loads(switchboard.route(request("GET http://wobrec.invalid/episode"), "").body))


def test_a_hosted_episodes_score_and_miss_name_no_recording(tmp_path):
    with bundle_of(tmp_path, PAGES, CHECK).host("task") as episode:
        asking = urllib.request.build_opener(urllib.request.ProxyHandler({"http": episode.proxy}))
        with pytest.raises(urllib.error.HTTPError) as missed:
            asking.open(f"{HOME}/find?city=Oslo")
        assert "Zanzibar" not in f"{missed.value.headers}{missed.value.read()}"
        assert_tells_nothing(episode.score())
        assert_tells_nothing(json.load(asking.open("http://wobrec.invalid/score")))


@pytest.fixture
def hosted_page(tmp_path):
    with bundle_of(tmp_path, PAGES, CHECK).host("task") as episode, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=OFFLINE_FLAGS)
        page = browser.new_context(**episode.context_options).new_page()
        episode.begin(page)
        yield page


def test_a_hosted_browser_cannot_read_its_score(hosted_page):
    read = "fetch('http://wobrec.invalid/score', {referrerPolicy: 'no-referrer'}).then((r) => r.text(), () => '')"
    seen = [hosted_page.evaluate(read)]
    for path in ("score", "other"):
        hosted_page.goto(f"http://wobrec.invalid/{path}")
        seen += [hosted_page.content(), hosted_page.evaluate(read)]
    assert "reward" not in str(seen)


@pytest.mark.parametrize("prefix", ["", "view-source:"])
def test_a_hosted_browser_cannot_open_local_files(hosted_page, tmp_path, prefix):
    (tmp_path / "answers.txt").write_text("Zanzibar")
    with pytest.raises(Error, match="ERR_ACCESS_DENIED"):
        hosted_page.context.new_page().goto(prefix + (tmp_path / "answers.txt").as_uri())


def test_an_action_cannot_open_local_files(play, tmp_path):
    (tmp_path / "answers.txt").write_text("Zanzibar")
    env, _ = play(PAGES)
    for action in ("load('{}')", "load('view-source:{}')", "new_tab('{}')"):
        observation = env.step(action.format((tmp_path / "answers.txt").as_uri()))[0]
        assert "not an http or https URL" in observation["error"]


def test_what_a_failing_judge_said_goes_to_the_log_and_not_to_the_agent(play, serve, monkeypatch, caplog):
    monkeypatch.setenv("WOBREC_MODEL_URL", serve(Endpoint(lambda _: "The data says Zanzibar.").app).url + "v1")
    env, _ = play(PAGES, check=ReportCheck('{"city": "Zanzibar", "fare": 412}', "Zanzibar, for 412.", f"{HOME}/"))
    observation, _, _, truncated, info = env.step("answer(text='The fare to the city is 412.')")
    assert truncated
    assert "judge failed" in info["lost"]
    assert "Zanzibar" not in f"{observation['error']}{info}"
    assert "Zanzibar" in caplog.text
