"""A program written against the release, in parts. Each leaves what the commands printed in its `Shell`."""

import asyncio
import re
import shutil
from pathlib import Path

import gymnasium
import httpx

import wobrec
from wobrec.sample_site import running

from .clients import Visitor, services, until

HERE = Path(__file__).parent
BUNDLE = HERE / "bundle.zip"
SLOTS = ("--slot", "origin=Boston", "--slot", "destination=Lisbon")


def unpack_workspace(shell):
    shutil.unpack_archive(HERE / "workspace.zip", shell.folder / "wobrec-data")


def add_tasks(shell, url):
    """Returns the ids of a form task and an answer task."""
    shell("capture", url, "--name", "flights", "--script", HERE / "journey.py", "--time-zone", "UTC")
    form = shell("task add", "flights", "--template", "Find flights from {origin} to {destination}", *SLOTS)
    question = ("--template", "What is the cheapest fare from {origin} to {destination}?")
    answer = shell("task add", "flights", *question, *SLOTS, "--answer", ".cheapest .fare")
    (shell.folder / "trips.csv").write_text("origin,destination\nOslo,Lima\n")
    assert len(shell("task expand", form["task"], "--values", "trips.csv")["tasks"]) == 1
    return form["task"], answer["task"]


def recording(shell):
    with running() as url, services(shell):
        form, _ = add_tasks(shell, url)
        shell("task suggest", "flights")
        assert shell("replay", "flights", "--script", HERE / "journey.py")["result"].startswith("$")
        with shell.serving("serve", "flights") as served, httpx.Client(proxy=served["proxy"]) as client:
            assert "Where to next?" in client.get(url).text
            assert client.get(f"{url}api/airports?q=never").status_code == 504
            shell.note("GET /episode", client.get("http://wobrec.invalid/episode").json())
            shell.note("POST /reset", client.post("http://wobrec.invalid/reset").json())
        shell("site misses", "flights")
        shell("patch", "flights")
        with shell.serving("capture", url, "--name", "own", "--proxy-only", label="--proxy-only") as served:
            assert httpx.get(url, proxy=served["proxy"]).status_code == 200
        shell("crowd create", "machine", "--site", "flights", "--count", 1)
        shell("crowd autofill", "machine", "--limit", 1)
    shell("task remove", form)
    shell("site remove", "own")
    shell("task show", form, status=1, label="failed")
    shell("doctor")


def describe_stored(shell):
    """What the commands that change nothing say of the stored workspace and bundle."""
    site = shell("site show", "flights")
    tasks = shell("task list")["tasks"]
    facts = ("id", "site", "visit", "query", "template", "slots", "check", "parent")
    shown = [shell("task show", task["id"]) for task in tasks]
    return {
        "sites": shell("site list"),
        "visits": site["visits"],
        "requests": [[each["method"], each["url"]] for each in site["requests"]],
        "rules": (shell.folder / site["rules_file"]).read_text().splitlines()[-1],
        "tasks": [{name: task[name] for name in facts} for task in shown],
        "steps": [len(task["steps"]) for task in shown],
        "reports": shell("report list"),
        "campaigns": shell("crowd status"),
        "workers": shell("crowd workers", "pilot"),
        "review": shell("crowd review", "pilot"),
        "owed": shell("crowd pay", "pilot", status=1, label="unconfirmed")["payments"],
        "bundle": shell("bundle info", BUNDLE),
    }


def exporting(shell):
    unpack_workspace(shell)
    describe_stored(shell)
    assert shell("task verify", "--afresh")["verified"] == shell("export", "again.wob")["tasks"] == 3
    assert shell("bundle check", BUNDLE)["ok"]
    assert shell("bundle merge", BUNDLE, BUNDLE, "--out", "merged.zip")["tasks"] == 3
    assert shell("eval", BUNDLE, "--agent", "oracle", "--out", "run")["success_rate"] == 1
    shell("import", "run", label="run")
    assert len(shell("import", BUNDLE, "--workspace", "other", label="bundle")["tasks"]) == 3
    shell("export", "traffic.har", label="har")
    shell("import", "traffic.har", "--workspace", "other", label="har")
    shell("site rule", "flights", "ignore GET /flights query.campaign")
    with services(shell):
        (report,) = shell("report write", "flights")["reports"]
        shell("report annotate")
        shell("report stats")
        shell("export", "reports", "--format", "factgenie", label="factgenie")
        shell("report task", report)
    shell("workspace copy", "copy")
    shell("workspace gc")


def crowd(shell):
    unpack_workspace(shell)
    site = shell("site list")["sites"][0]["url"]
    with shell.serving("crowd serve") as served:
        worker = Visitor(served["url"]).join(served["invites"]["pilot"])
        worker.post(f"{worker.take('propose')}/skip")
        proposal = worker.propose(site, "When is the last flight to {city}?")
        until(lambda: proposal in [each["id"] for each in shell("crowd review", "pilot")["queue"]])
        assert worker.get("/").url.path == "/work"
        assert worker.post("/done").url.path == "/done"
        assert worker.get(f"{served['invites']['pilot']}/prolific").status_code == 403
        review(shell, served, proposal)
        assert shell("crowd pay", "pilot", "--yes")["cents"] == 60
        assert shell("crowd pay", "pilot")["cents"] == 0
        worker.post("/forget")
    shell("crowd forget", shell("crowd workers", "pilot")["workers"][0]["worker"], "--yes")
    shell("crowd create", "paid", "--site", "flights", "--per-worker", 4)
    with services(shell):
        shell("crowd publish", "paid", "--url", "https://crowd.example.org", "--places", 3, "--yes")


def review(shell, served, proposal):
    requester = Visitor(served["url"])
    requester.get(served["requester_url"])
    pages = ("", "sites", "sites/flights", "reports", "campaigns/pilot/workers", "campaigns/pilot/review")
    assert {requester.get(f"/requester/{page}").status_code for page in pages} == {200}
    heads = requester.get("/requester/campaigns/pilot/workers?csv").text.splitlines()[0]
    shell.note("GET /requester/campaigns/NAME/workers?csv", dict.fromkeys(re.findall(r"[\w ]+", heads), ""))
    bundle = wobrec.load(BUNDLE)
    picture = next(step.screenshot for step in bundle.demonstration(bundle.tasks[0].id).steps if step.screenshot)
    assert requester.get(f"/requester/pictures/{picture}").headers["Content-Type"] == "image/jpeg"
    assert requester.post("/requester/campaigns/pilot/review", assignment=proposal, decision="accept").is_success
    blocked = next(each for each in shell("crowd workers", "pilot")["workers"] if each["state"] == "blocked")
    assert requester.post("/requester/campaigns/pilot/workers", worker=blocked["worker"], action="unblock").is_success
    opened = requester.post("/requester/sites", url=shell("site list")["sites"][0]["url"], name="more")
    assert opened.url.path.startswith("/work/")
    assert requester.methods_at(opened.url.path.replace("/work/", "/requester/author/")) >= {"GET", "POST"}
    assert requester.post("/requester/leave").status_code == 401


def python(shell):
    bundle = wobrec.load(BUNDLE)
    task = next(each for each in bundle.split(None) if each.check.kind == "answer")
    demonstration = bundle.demonstration(task.id)
    picture = next(step.screenshot for step in demonstration.steps if step.screenshot)
    assert bundle.observation_file(task.id, picture).startswith(b"\xff\xd8")
    assert (bundle.task(task.id), bundle.screen(task), bool(demonstration.events)) == (task, (1280, 720), True)
    with gymnasium.make("wobrec/Bundle-v0", bundle=BUNDLE, observe=("screenshot", "dom", "axtree", "html")) as env:
        observation, info = env.reset(seed=0, options={"task": task.id})
        assert (observation["query"], observation["screenshot"].shape) == (task.query, (720, 1280, 3))
        shell.note(
            "reset", {"observation": dict.fromkeys(observation), "node": dict(observation["dom"][0]), "info": info}
        )
        env.step([wobrec.PointerEvent(5, 5), wobrec.KeyEvent("Tab"), wobrec.Step("noop")])
        _, reward, terminated, _, info = env.step("answer(text='nothing')")
        assert (reward, terminated, shell.note("step", info)["success"]) == (0, True, False)
    with bundle.vector_env(2, observe=("dom",)) as envs:
        envs.reset(seed=0)
        assert len(envs.step(["noop()", "noop()"])[1]) == 2

    async def first_query():
        async with bundle.async_env() as env:
            return (await env.reset(seed=0, options={"task": task.id}))[0]["query"]

    assert asyncio.run(first_query()) == task.query
    with bundle.host(task.id) as episode:
        assert httpx.get(episode.start_url, proxy=episode.proxy).status_code == 200
        assert (episode.query, "proxy" in episode.context_options) == (task.query, True)
        shell.note("score", episode.score(answer="nothing"))
    with shell.serving("env host", BUNDLE, "--task", task.id) as hosted:
        shell.note("GET /score", httpx.get(f"{hosted['score_url']}?answer=no", proxy=hosted["proxy"]).json())


def training(shell):
    shell("train bc", BUNDLE, "--out", "cloned", "--epochs", 1, "--variant", "global")
    shell("train rl", BUNDLE, "--from", "cloned", "--out", "tuned", "--episodes", 1, "--max-steps", 1, "--jobs", 1)


PARTS = {part.__name__: part for part in (recording, exporting, crowd, python, training)}
