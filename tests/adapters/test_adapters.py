"""Each adapter against the real package. `make test` runs these in an environment that has the extras."""

import base64
import json
import subprocess
import sys

import gymnasium
import pytest

import wobrec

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
