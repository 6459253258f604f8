"""The examples in docs/integrations.md, as they are written, with the real packages and scripted models."""

import asyncio
import base64
import io
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from flask import Flask, request
from PIL import Image

from storage.records.tasks import Target
from task_builder.checks.form import FormCheck
from tests.support.bundles import HOME, bundle_of
from tests.support.manual import ROOT, examples_under

mcp = pytest.importorskip("mcp")

AGENTS = Path(os.environ.get("WOBREC_TEST_AGENTS", ROOT / ".venv" / "agents"))
QUIET = {
    "ANONYMIZED_TELEMETRY": "false",
    "BROWSER_USE_CLOUD_SYNC": "false",
    "BROWSER_USE_VERSION_CHECK": "false",
    "BROWSER_USE_DISABLE_EXTENSIONS": "1",
}
PAGES = {
    "/": """<form action=/find><label>To <input name=to style="position: fixed; left: 1500px; top: 900px"></label>
        <button>Search</button></form>""",
    "/find?to=Lisbon": "<h1>Three flights</h1>",
}


def installed(path):
    if not path.exists() and not os.environ.get("CI"):
        pytest.skip(f"needs {path}")
    return path


@pytest.fixture
def run_example(tmp_path):
    """Runs a heading's example beside a bundle with a large screen, and returns the JSON that it prints last."""
    check = FormCheck((Target(f"GET {HOME}/find", {"query.to": "Lisbon"}),))
    Path(bundle_of(tmp_path, PAGES, check, width=1920, height=1080).path).rename(tmp_path / "flights.wob")

    def run(heading, python=sys.executable, **settings):
        (code,) = examples_under("docs/integrations.md", heading)
        path = os.pathsep.join(
            [str(Path(sys.executable).parent), str(AGENTS / "node_modules/.bin"), os.environ["PATH"]]
        )
        environment = os.environ | QUIET | {"PATH": path, "BROWSER_USE_CONFIG_DIR": str(tmp_path)} | settings
        command = [python, "-c", code.replace("t0123456789", "task")]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run


@pytest.fixture
def model(serve):
    """Serves a generator, which is sent each request and yields each reply. Returns the settings that lead to it."""

    def start(route, script):
        app = Flask(__name__)
        next(script)
        app.post(route)(lambda: script.send(request.json))
        app.register_error_handler(Exception, lambda error: (repr(error), 400))  # a client would retry after a 500
        url = serve(app).url
        return {
            "OPENAI_BASE_URL": f"{url}v1",
            "OPENAI_API_KEY": "-",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "-",
        }

    return start


def the_field_in(picture):
    """Where the field is in a scaled screenshot, as a model would see it."""
    width, height = Image.open(io.BytesIO(base64.b64decode(picture))).size
    assert width < 1568
    return round(1550 * width / 1920), round(910 * height / 1080)


def test_browser_use_solves_a_task_at_the_cdp_url(run_example, model):
    def reply(content):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": json.dumps(content)}}
        return {"id": "1", "object": "chat.completion", "created": 0, "model": "MODEL", "choices": [choice]}

    def acting(*actions):
        return reply({"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": actions})

    def script():
        seen = json.dumps((yield)["messages"][-1])
        field = int(re.search(r"\[(\d+)\]<input", seen)[1])
        seen = yield acting({"input": {"index": field, "text": "Lisbon"}}, {"send_keys": {"keys": "Enter"}})
        assert "Three flights" in json.dumps(seen)
        yield acting({"done": {"text": "Searched", "success": True}})
        yield reply({"verdict": True})  # it also asks the model to judge

    python = installed(AGENTS / "bin/python")
    assert run_example("browser-use", python, **model("/v1/chat/completions", script()))["success"]


def test_playwright_mcp_solves_a_task_at_the_cdp_url(run_example):
    installed(AGENTS / "node_modules/.bin/playwright-mcp")
    assert run_example("Playwright MCP")["success"]


def test_an_openai_model_solves_a_task_with_the_computer_tool(run_example, model):
    def calling(*actions):
        call = {"type": "computer_call", "id": "i", "call_id": "c", "status": "completed", "pending_safety_checks": []}
        return {"id": "r", "output": [call | {"actions": actions}]}

    def script():
        assert (yield)["tools"] == [{"type": "computer"}]
        (result,) = (yield calling({"type": "screenshot"}))["input"]
        assert (result["type"], result["call_id"]) == ("computer_call_output", "c")
        x, y = the_field_in(result["output"]["image_url"].partition(",")[2])
        click = {"type": "click", "button": "left", "x": x, "y": y}
        yield calling(click, {"type": "type", "text": "Lisbon"}, {"type": "keypress", "keys": ["ENTER"]})
        words = [{"type": "output_text", "text": "Done", "annotations": []}]
        yield {"id": "r", "output": [{"type": "message", "id": "m", "role": "assistant", "content": words}]}

    assert run_example("OpenAI", **model("/v1/responses", script()))["success"]


def test_an_anthropic_model_solves_a_task_with_the_computer_toolset(run_example, model):
    def using(**members):
        use = {"type": "tool_use", "toolset_name": "computer"}
        return {"content": [use | {"id": name, "name": name, "input": given} for name, given in members.items()]}

    def script():
        yield
        (result,) = (yield using(screenshot={}))["messages"][-1]["content"]
        assert (result["tool_use_id"], result["toolset_name"]) == ("screenshot", "computer")
        point = the_field_in(result["content"][0]["source"]["data"])
        yield using(left_click={"coordinate": point}, type={"text": "Lisbon"}, key={"text": "Return"})
        yield {"content": [{"type": "text", "text": "Done"}]}

    assert run_example("Anthropic", **model("/v1/messages", script()))["success"]


def test_an_mcp_client_solves_a_task(run_example, tmp_path):
    assert run_example("MCP server") == {"done": True, "reward": 1, "success": True, "undecided": False}
    assert json.loads((tmp_path / "results.jsonl").read_text())["success"]


def test_the_mcp_server_explains_mistakes_and_keeps_the_target_from_the_model(tmp_path):
    from mcp.shared.memory import create_connected_server_and_client_session

    from wobrec.mcp import create_server

    pages = {"/": "<p>Many words, again and again.</p>" * 1000 + "The end"}
    bundle = bundle_of(tmp_path, pages, FormCheck((Target(f"GET {HOME}/find", {"query.to": "Zanzibar"}),)))
    results = []

    async def play():
        async with create_connected_server_and_client_session(create_server(bundle, results.append)) as session:

            async def told(tool, **arguments):
                result = await session.call_tool(tool, arguments)
                assert "Zanzibar" not in str(result)
                return result.isError, result.content[0].text, [each.type for each in result.content]

            assert "Call start_task" in (await told("act", action="noop()"))[1]
            assert (await told("start_task", task_id="other"))[0]
            assert json.loads((await told("list_tasks"))[1])["tasks"] == [{"id": "task", "query": "Do it"}]
            assert "part 1 of 2" in (await told("start_task", task_id="task"))[1]
            _, page, kinds = await told("observe", part=2, screenshot=True)
            assert (page.endswith('"The end"'), kinds) == (True, ["text", "image"])
            assert "The last action failed" in (await told("act", action="fly()"))[1]
            assert json.loads((await told("finish"))[1])["success"] is False
            await told("start_task")

    with ThreadPoolExecutor() as pool:  # BrowserGym's Playwright leaves a loop running in this thread
        pool.submit(asyncio.run, play()).result()
    assert [bool(result["cause"]) for result in results] == [False, True]  # the second was left unfinished
    assert results[0]["explanation"]
