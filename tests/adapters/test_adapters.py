"""Each adapter against the real package. `make test` runs these in an environment that has the extras."""

import base64
import json
import subprocess
import sys
from dataclasses import replace

import gymnasium
import pytest

import wobrec
from storage.records.demonstration import Demonstration, Step, Utterance
from storage.records.tasks import Target
from storage.workspace import Workspace
from task_builder.checks.answer import AnswerCheck
from task_builder.checks.form import FormCheck
from task_builder.checks.infeasible import InfeasibleCheck
from tests.support.bundles import CLOCK, HOME, bundle_of, write_unverified

pytest.importorskip("browsergym.core")
pytest.importorskip("openenv")


def test_a_trainer_plays_an_episode_over_openenv(demo):
    from openenv.core.generic_client import GenericEnvClient

    task = wobrec.load(demo["bundle"]).tasks[0]
    command = [sys.executable, "-m", "wobrec", "env", "serve", demo["bundle"], "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            with GenericEnvClient(base_url=json.loads(server.stdout.readline())["url"]).sync() as client:
                page = client.reset(seed=0, task=task.id).observation["page"]
                assert page["query"] == task.query
                assert base64.b64decode(page["screenshot"]).startswith(b"\x89PNG")
                fields = {node["id"]: node["uid"] for node in page["dom"]}
                for field, city in (("from", "Bos"), ("to", "Lis")):
                    page = client.step({"text": f"text_input('{city}', '{fields[field]}')"}).observation["page"]
                    option = next(node for node in page["dom"] if node["tag"] == "li")
                    x, y = option["box"][0] + 9, option["box"][1] + 9
                    client.step({"events": [{"x": x, "y": y, "buttons": 1}, {"x": x, "y": y}]})
                client.step({"text": f"text_input('{task.slots['day']}', '{fields['day']}')"})
                last = client.step({"events": [{"key": "Enter"}]})
                assert (last.reward, last.done, last.observation["info"]["success"]) == (1, True, True)
        finally:
            server.terminate()


@pytest.mark.parametrize("kind", ["form", "answer"])
def test_a_browsergym_agent_solves_a_task(demo, kind):
    from wobrec.browsergym import register

    bundle = wobrec.load(demo["bundle"])
    task = next(each for each in bundle.tasks if each.check.kind == kind)
    assert f"wobrec.{task.id}" in register(bundle)
    with gymnasium.make(f"browsergym/wobrec.{task.id}") as env:
        observation, _ = env.reset(seed=0)
        assert observation["goal"] == task.query

        def act(template, name):
            nodes = observation["axtree_object"]["nodes"]
            usable = (
                node
                for node in nodes
                if "browsergym_id" in node and node["role"]["value"] not in ("LabelText", "generic")
            )
            return env.step(
                template.format(
                    next(node for node in usable if node.get("name", {}).get("value") == name)["browsergym_id"]
                )
            )

        for template, name in (
            ("fill('{}', 'Bos')", "From"), ("click('{}')", "Boston (BOS)"), ("fill('{}', 'Lis')", "To"),
            ("click('{}')", "Lisbon (LIS)"), (f"fill('{{}}', '{task.slots['day']}')", "Departure"), ("click('{}')", "Search flights"),
        ):  # fmt: skip
            observation, reward, terminated, *_ = act(template, name)
        if kind == "answer":
            assert (reward, terminated) == (0, False)
            _, reward, terminated, *_ = env.step(f"send_msg_to_user('{task.check.texts[0]}')")
        assert (reward, terminated) == (1, True)


@pytest.fixture
def guessing(tmp_path):
    """A task in which a guess by `fetch` can be half right without ending the episode."""
    pages = {"/": "<button onclick=\"fetch('/find?from=Oslo&to=Rome')\">Go</button>", "/find?from=Oslo&to=Zanzibar": ""}
    target = Target(f"GET {HOME}/find", {"query.from": "Oslo", "query.to": "Zanzibar"})
    return bundle_of(tmp_path, pages, FormCheck((target,)))


def test_openenv_tells_the_agent_nothing_of_the_target(guessing):
    from fastapi.testclient import TestClient

    from wobrec.openenv import create_app

    with TestClient(create_app(guessing, ["dom"], 1)) as server, server.websocket_connect("/ws") as session:
        answers = []
        for message in (
            {"type": "reset", "data": {}},
            {"type": "step", "data": {"text": "click(uid='e2')"}},
            {"type": "state"},
        ):
            session.send_json(message)
            answers.append(session.receive_json())
    assert answers[1]["data"]["observation"]["info"]["misses"]
    assert "Zanzibar" not in str(answers)


def test_a_step_over_plain_http_is_pointed_to_the_websocket(guessing):
    from fastapi.testclient import TestClient

    from wobrec.openenv import create_app

    answer = TestClient(create_app(guessing, ["dom"], 1)).post("/step", json={"action": {}})
    assert answer.status_code == 400
    assert "/ws" in answer.json()["detail"]


def test_browsergym_tells_the_agent_nothing_of_the_target(guessing, tmp_path):
    from wobrec.browsergym import register

    (tmp_path / "answers.txt").write_text("Zanzibar")
    with gymnasium.make(f"browsergym/{register(guessing)[0]}") as env:
        env.reset(seed=0)
        with env.unwrapped.page.expect_response("**/find*"):
            env.unwrapped.page.get_by_role("button").click()
        *_, info = env.step("noop(0)")
        assert info["task_info"]["misses"]
        assert (info["task_info"]["reward"], info["task_info"]["done"]) == (0, False)
        assert "Zanzibar" not in str(info)
        assert "explanation" not in info["task_info"]
        for prefix in ("", "view-source:"):
            observation, *_ = env.step(f"goto('{prefix}{(tmp_path / 'answers.txt').as_uri()}')")
            assert "Zanzibar" not in str(observation)


def test_browsergym_takes_task_kwargs(guessing):
    from wobrec.browsergym import register

    task_kwargs = {"viewport": {"width": 500, "height": 400}, "other_benchmarks_server": "x"}
    with gymnasium.make(f"browsergym/{register(guessing)[0]}", task_kwargs=task_kwargs) as env:
        with pytest.warns(UserWarning, match="other_benchmarks_server"):
            observation, _ = env.reset(seed=0)
        assert observation["screenshot"].shape == (400, 500, 3)


@pytest.fixture
def dialogue(tmp_path):
    """The instructor's second line follows a reply, and the third an action. The answer is "Austen"."""
    task = bundle_of(tmp_path, {"/": "Emma, by Austen"}, AnswerCheck("b", (), ("Austen",), f"{HOME}/")).tasks[0]
    lines = [(1, "instructor", "Find a book"), (2, "navigator", "Which?"), (3, "instructor", "Emma")]
    lines += [(5, "instructor", "Who wrote it?")]
    steps = (Step("load", value=f"{HOME}/", at=CLOCK), Step("click", at=CLOCK + 4), Step("answer", at=CLOCK + 6))
    with Workspace(tmp_path / "pages") as workspace:
        utterances = tuple(Utterance(CLOCK + second, speaker, text) for second, speaker, text in lines)
        visit = workspace.update_visit(replace(workspace.visit(task.visit), utterances=utterances))
        workspace.add_demonstration(visit, Demonstration(steps))
        write_unverified(workspace, [replace(task, template="Find a book", query="Find a book")], tmp_path / "talk.wob")
    return wobrec.load(tmp_path / "talk.wob")


def test_browsergym_plays_a_dialogue(dialogue):
    from wobrec.browsergym import register

    with gymnasium.make(f"browsergym/{register(dialogue)[0]}") as env:

        def step(action):
            observation, reward, terminated, *_ = env.step(action)
            heard = [each["message"] for each in observation["chat_messages"] if each["role"] == "user"]
            return heard, reward, terminated

        assert env.reset(seed=0)[0]["goal"] == "Find a book"
        assert step("noop(0)") == (["Find a book"], 0, False)
        # Even the right words are no answer while the instructor has more to ask.
        assert step("send_msg_to_user('Austen')") == (["Find a book", "Emma"], 0, False)
        everything = ["Find a book", "Emma", "Who wrote it?"]
        assert step("noop(0)") == (everything, 0, False)
        assert step("noop(0)") == (everything, 0, False)  # nor does the earlier message become one
        assert step("send_msg_to_user('Austen')") == (everything, 1, True)


def test_browsergym_can_report_that_a_task_is_infeasible(tmp_path):
    from wobrec.browsergym import register

    (name,) = register(bundle_of(tmp_path, {"/": "Books"}, InfeasibleCheck()), until="done")
    with gymnasium.make(f"browsergym/{name}") as env:
        for _ in range(2):
            env.reset(seed=0)
            assert env.step("report_infeasible('There are only books.')")[1:3] == (1, True)
