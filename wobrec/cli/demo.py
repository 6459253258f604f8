"""`demo`: the whole pipeline on the sample site, through the public commands."""

import shlex
import shutil
import textwrap
from pathlib import Path

import click

from storage.errors import WobrecError
from wobrec.cli import options
from wobrec.cli.crowd import serve_crowd
from wobrec.cli.terminal import Result, Terminal, command, invoke

SITE = "flights"
FORM = "Find flights from {origin} to {destination} on {day:date}"
FORM_REWORDED = "Search for a way to fly to {destination} from {origin} on {day:date}"
QUESTION = "What is the cheapest fare from {origin} to {destination} on {day:date}?"
CROWD_KINDS = ("propose", "demonstrate", "fill", "check", "dialogue")
EXPLORING_MINUTES = 0.25
OTHER_ROUTE_AGENT = "wobrec.sample_site.agent:Typist"
LINE_WIDTH = 100


@click.command()
@click.option(
    "--out", type=options.PATH, default="wobrec-demo", show_default=True, help="The folder for the demo's files."
)
@click.option("--crowd", is_flag=True, help="Instead, serve a campaign for crowd workers on the sample site.")
@click.option("--port", type=options.PORT, default=0, help="The port for --crowd [default: any free one].")
@command
def demo(terminal: Terminal, out: Path, crowd: bool, port: int) -> Result | None:
    """Record a sample site, make tasks, export them and run agents on them offline.

    It prints each command that it runs, and says what the command is for.

    Example: wobrec demo --out wobrec-demo
    """
    from crowd_ui.serving import Hosting
    from wobrec.sample_site import running

    tour = _Tour(terminal, out)
    _prepare(out, tour.workspace)
    shutil.rmtree(tour.workspace, ignore_errors=True)
    with running() as url:
        terminal.say(f"The sample site, a small airline, is up at {url}")
        trip = tour.capture(url)
        form = tour.add_tasks(trip)
        if crowd:
            tour.create_campaign()
            serve_crowd(Terminal(terminal.as_json, str(tour.workspace), terminal.resources), Hosting(port=port))
            return None
        tour.edit(form)
        tour.explore()
        tour.expand(form, trip["day"])
    terminal.say("\nThe site is switched off. Everything from here on is offline.")
    tasks = tour.export()
    coverage = tour.audit()
    scores = tour.evaluate()
    tour.conclude(scores["other_route"])
    kept = ("episodes", "success_rate", "mean_reward", "report")
    return {
        "bundle": str(tour.bundle.resolve()),
        "workspace": str(tour.workspace.resolve()),
        "tasks": tasks,
        "coverage": coverage,
        **{agent: {key: score[key] for key in kept} for agent, score in scores.items()},
    }


class _Tour:
    """The demo's stages. Each says what it is for, and then runs the commands that a user would type."""

    def __init__(self, terminal: Terminal, out: Path) -> None:
        self._terminal = terminal
        self._out = out
        self._stages = 0
        self.workspace = out / "wobrec-data"
        self.bundle = out / "flights.wob"

    def capture(self, url: str) -> Result:
        """Returns the trip that the script searched for."""
        from wobrec.sample_site import journey

        self._stage(
            "Capture",
            "A Playwright script searches for one flight. wobrec keeps its steps, which are the demonstration, and "
            "every request with its response, which are the recording.",
        )
        return dict(self._run("capture", url, "--name", SITE, "--script", journey.__file__)["result"])

    def add_tasks(self, trip: Result) -> str:
        """Returns the id of the task that sends the form."""
        self._stage(
            "Make tasks",
            "A task is a sentence for the agent, and a check that decides whether it was done. wobrec drafts the check "
            "from the demonstration. The first task asks for a search, and the second for an answer.",
        )
        slots = [word for name in ("origin", "destination", "day") for word in ("--slot", f"{name}={trip[name]}")]
        form = self._run("task", "add", SITE, "--template", FORM, *slots)["task"]
        self._run("task", "add", SITE, "--template", QUESTION, *slots, "--answer", ".cheapest .fare")
        return str(form)

    def create_campaign(self) -> None:
        self._stage("Recruit", "A campaign hands out work: writing new tasks, demonstrating them and checking them.")
        kinds = [f"--kind={kind}" for kind in CROWD_KINDS]
        self._run("crowd", "create", "sample", "--allow-writes", "--site", SITE, *kinds)
        self._terminal.say(f"\nAfterwards: wobrec export crowd.wob --workspace {shlex.quote(str(self.workspace))}\n")

    def edit(self, task_id: str) -> None:
        from dataclasses import replace

        from storage.workspace import Workspace
        from task_builder.authoring.editing import as_text

        file = self.workspace / "task.yaml"  # not beside it, where a file of that name may be the user's
        self._stage(
            "Edit",
            f"A task is a YAML file that you can change. In {file}, the first task gets a second wording. On saving, "
            "wobrec verifies it: the demonstration must pass the check, and wrong attempts must not.",
        )
        with Workspace(self.workspace) as workspace:
            reworded = replace(workspace.tasks.get(task_id), paraphrases=(FORM_REWORDED,))
            file.write_text(as_text(workspace, reworded), encoding="utf-8")
        self._run("task", "edit", task_id, "--file", file)

    def explore(self) -> None:
        self._stage(
            "Explore",
            "Agents stray from the demonstration. A request with no recording is a miss, and gets an error page. To "
            "make misses rarer, wobrec records the links around the tasks, and routes with one wrong choice, such as "
            "the day before. This site has hardly any links, and the demo stops early.",
        )
        self._run("explore", SITE, "--minutes", EXPLORING_MINUTES)

    def expand(self, task_id: str, day: str) -> None:
        self._stage("Expand", "wobrec repeats the demonstration for each row of a CSV file, and makes a task of each.")
        values = self._out / "trips.csv"
        values.write_text(f"origin,destination,day\nOslo,Lima,{day}\nDenver,Tokyo,{day}\n")
        self._run("task", "expand", task_id, "--values", values)

    def export(self) -> int:
        self._stage("Export", "The verified tasks and the recording become a bundle, a folder that works anywhere.")
        return int(self._run("export", self.bundle, "--overwrite")["tasks"])

    def audit(self) -> float:
        self._stage("Audit", "How many of the links and buttons along a solution does the bundle have a page for?")
        # With its data card kept, the bundle stays exactly what the workspace exports.
        return float(self._run("bundle", "audit", self.bundle, "--limit", 1, "--keep-card")["coverage"])

    def evaluate(self) -> dict[str, Result]:
        """Returns each agent's scores, under its key in the demo's JSON."""
        self._stage(
            "Evaluate", "The oracle repeats the demonstration, and should always succeed. Random clicks should not."
        )
        scores = {"oracle": self._eval("oracle", "oracle"), "random": self._eval("random", "random")}
        self._stage(
            "Take another route",
            "This scripted agent starts with the destination, types the day instead of using the calendar, presses "
            "Enter instead of the button, and answers in a sentence. A check judges the outcome, not the route.",
        )
        scores["other_route"] = self._eval(OTHER_ROUTE_AGENT, "other-route", "--until", "done")
        return scores

    def conclude(self, other_route: Result) -> None:
        solved = sum(episode["success"] for episode in other_route["results"])
        workspace = shlex.quote(str(self.workspace))
        self._terminal.say(
            f"\nThe agent that took another route was judged right in {solved} of {other_route['episodes']} tasks. "
            f"To see each of its steps, open {other_route['report']}\n"
            f"\nTry next:\n    wobrec replay {SITE} --workspace {workspace}    # browse the recording\n"
            "    wobrec capture https://example.com    # record a site of your own\n"
            f"    python -c 'import wobrec; print(wobrec.load(\"{self.bundle.as_posix()}\").tasks[0].query)'"
        )

    def _eval(self, agent: str, folder: str, *more: object) -> Result:
        scores = self._run("eval", self.bundle, "--agent", agent, *more, "--out", self._out / "runs" / folder)
        return scores | {"report": str(Path(scores["report"]).resolve())}

    def _stage(self, title: str, explanation: str) -> None:
        self._stages += 1
        paragraph = textwrap.fill(explanation, LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
        self._terminal.say(f"\n== {self._stages}. {title} ==\n{paragraph}")

    def _run(self, *words: object) -> Result:
        line = [str(word) for word in words]
        self._terminal.say(f"\n$ wobrec {shlex.join(line)}")
        return invoke(self._terminal, [*line, "--workspace", str(self.workspace)])


def _prepare(out: Path, workspace: Path) -> None:
    """The demo replaces its files each time, so this refuses a folder in which they are, or may be, the user's."""
    from storage.workspace import Workspace

    marker = out / ".wobrec-demo"
    if not marker.exists() and any((out / name).exists() for name in ("wobrec-data", "flights.wob", "trips.csv")):
        raise WobrecError(f"{out} holds files that the demo would replace. Choose another folder with --out.")
    if workspace.exists():
        with Workspace(workspace) as earlier:
            has_other_sites = any(site != SITE for site in earlier.sites())
            has_credited_visits = any(visit.by for site in earlier.sites() for visit in earlier.visits(site))
        if has_other_sites or has_credited_visits:
            raise WobrecError(f"{workspace} holds work of your own. Choose another folder with --out.")
    out.mkdir(parents=True, exist_ok=True)
    marker.touch()
