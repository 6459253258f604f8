"""Whether a recording's misses give a task away: a policy that only avoids them, offline and on the live site.

    python benchmarks/avoiding.py [django] [datasette] [--episodes 40] [--minutes 1]

A task that takes only clicks is made on a real application, and exported before and after `wobrec explore`. The policy
never reads the query. It clicks a random link of the site that leads somewhere new, and goes back if that was a miss.
It has two moves, and a miss costs none. It plays the same seeds on both bundles and on the live site.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from contextlib import aclosing, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from applications import running

from recorder.loop import run
from replay_server.browser.reusable_window import SharedBrowser
from replay_server.browser.session import offline_browser
from storage.records.demonstration import Step
from task_builder.auditing.choices import choices_on, needed_misses
from task_builder.running.task_runner import TaskRunner
from wobrec.contents import BundleContents
from wobrec.envs.live import EpisodeSource, LiveOptions
from wobrec.evaluation.intervals import interval

MOVES = 2


class Errand(NamedTuple):
    """A task whose demonstration clicks these `links`. The last is the value of the template's slot."""

    template: str
    links: tuple[str, ...]


ERRANDS = {
    "datasette": Errand("Open the table {name}", ("beds",)),
    "django": Errand("Open the shelf {name}", ("Shelves", "Poetry")),
}
JOURNEY = """
def run(page, url):
    page.goto(url)
    for name in {links!r}:
        page.get_by_role("link", name=name, exact=True).first.click()
"""


async def links_on(driver, site_url):
    return {each.url: each for each in await choices_on(driver) if each.url.startswith(site_url)}


async def is_solved(runner, site_url, draw, dead_ends):
    """Plays one episode. `dead_ends` has the links that missed before, which saves time and changes no choice."""
    driver = runner.driver
    visited = set()
    for _ in range(MOVES):
        visited.add(driver.window.tab.main.url)
        links = await links_on(driver, site_url)
        for url in draw.sample(sorted(links), len(links)):
            if url in visited or url in dead_ends or url not in links:
                continue
            misses = needed_misses(driver.episode)
            outcome = await runner.step([links[url].click])
            if outcome.score.done:
                return outcome.score.success
            if needed_misses(driver.episode) == misses:
                visited.add(url)
                break
            dead_ends.add(url)
            await runner.step([Step("back")])
            links = await links_on(driver, site_url)  # the page was loaded again, so its elements have new uids
    return False


async def outcomes(path, site_url, episodes, options):
    bundle = BundleContents(path)
    (task,) = bundle.tasks
    browser = SharedBrowser(partial(offline_browser, frozen=not options.live))
    solved, dead_ends = [], set()
    with closing(EpisodeSource(bundle, options)) as source:
        async with aclosing(browser), aclosing(TaskRunner(browser)) as runner:
            for seed in range(episodes):
                async with aclosing(await source.open(task, stepped=True)) as episode:
                    await runner.reset(task, episode.index, seed, episode)
                    solved.append(await is_solved(runner, site_url, random.Random(seed), dead_ends))
    return solved


def wobrec(folder, *words):
    command = [sys.executable, "-m", "wobrec", *map(str, words), "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"wobrec {words[0]} failed: {done.stdout}{done.stderr}")
    return json.loads(done.stdout)


def make_task(site, folder):
    errand = ERRANDS[site.name]
    (folder / "journey.py").write_text(JOURNEY.format(links=errand.links))
    session = ["--storage-state", site.storage_state] if site.storage_state else []
    wobrec(folder, "capture", site.url, "--name", "site", "--script", "journey.py", *session)
    wobrec(folder, "task", "add", "site", "--template", errand.template, "--slot", f"name={errand.links[-1]}")


def show_rate(label, solved):
    low, high = interval([[float(each)] for each in solved])
    print(f"  {label}: solved {sum(solved)} of {len(solved)} (95% interval {low:.0%} to {high:.0%})", flush=True)


def export(folder, name):
    (verified,) = wobrec(folder, "task", "verify")["tasks"]
    print(f"  {name}, flagged by verification: {'; '.join(verified['flags']) or 'no'}", flush=True)
    wobrec(folder, "export", f"{name}.wob")
    return folder / f"{name}.wob"


def show_audit(folder, bundle):
    audit = wobrec(folder, "bundle", "audit", bundle, "--live")
    print(
        f"  {bundle.stem}, audited: coverage {audit['coverage']:.0%}, "
        f"{'given' if audit['solved_by_avoiding_misses'] else 'not given'} away, "
        f"and the live verdict in {audit['live']['same']} of {audit['live']['attempts']} attempts",
        flush=True,
    )


def measure(site, folder, episodes, minutes):
    def play(label, bundle, **options):
        show_rate(label, run(outcomes(bundle, site.url, episodes, LiveOptions(**options))))

    make_task(site, folder)
    captured = export(folder, "captured")
    play("captured", captured)
    cost = wobrec(folder, "explore", "site", "--minutes", minutes)
    print(f"  exploring: {cost['minutes']:.1f} minutes, {cost['requests']} requests, {cost['megabytes']:.1f} MB")
    explored = export(folder, "explored")
    play("explored", explored)
    play("live", explored, live="only", workspace=folder / "wobrec-data")
    show_audit(folder, explored)
    show_audit(folder, captured)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="APPLICATION", default=list(ERRANDS))
    parser.add_argument("--episodes", type=int, default=30, help="on each bundle, and on the live site")
    parser.add_argument("--minutes", type=float, default=1, help="of exploring")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the workspaces and bundles there")
    options = parser.parse_args()
    if unknown := set(options.names) - ERRANDS.keys():
        parser.error(f"there is no task for {', '.join(unknown)}. Choose from: {', '.join(ERRANDS)}")
    for name in options.names:
        with running(name) as site, tempfile.TemporaryDirectory() as scratch:
            folder = Path(options.keep or scratch, name).resolve()
            folder.mkdir(parents=True)
            print(name, flush=True)
            measure(site, folder, options.episodes, options.minutes)
