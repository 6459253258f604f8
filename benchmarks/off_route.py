"""Replays and verdicts on real applications, for scripted attempts that leave the demonstrated route.

    python benchmarks/off_route.py [APPLICATION[/JOURNEY] ...] [--explore MINUTES] [--keep FOLDER]

Each trial in trials/ is captured once and made into a task, with no rules or edits. Its journey and its attempts are
then played three times: on the live site, offline from the bundle, and from a HAR file of the same journey that
Playwright recorded and replays. The truth is what the application's database holds after the live attempt.
"""

import argparse
import logging
import subprocess
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from applications import running
from commands import wobrec_in
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import sync_playwright
from trials import TRIALS
from trials.trial import journey

import wobrec
from recorder.browser.chromium import find_chromium
from replay_server.http.replies import MISS_STATUS

ACTION_MILLISECONDS = 10_000
KINDS = {"journey": "the journey itself", "right": "right, by another route", "wrong": "wrong"}
COLUMNS = {
    "replay": ("same", "miss", "differs"),
    "HAR replay": ("same", "miss", "differs"),
    "live verdict": ("success", "failure", "undecided"),
    "offline verdict": ("success", "failure", "undecided", "cut short"),
}


@dataclass
class Played:
    """What an attempt returned, or the error that stopped it, and whether one of its pages had no recording."""

    text: str | None = None
    error: str | None = None
    missed: bool = False

    def compared_with(self, live):
        """A replay that "differs" has shown the attempt something else than the site did, without a missing page."""
        if self.text == live.text:
            return "same"
        return "miss" if self.missed else "differs"


def play(attempt, page, url):
    played = Played()

    def note_miss(request):
        if request.is_navigation_request():
            played.missed = True
            page.set_default_timeout(1)  # the attempt's next element will not come

    page.on("response", lambda response: response.status == MISS_STATUS and note_miss(response.request))
    page.on("requestfailed", lambda request: request.failure != "net::ERR_ABORTED" and note_miss(request))
    page.set_default_timeout(ACTION_MILLISECONDS)
    try:
        played.text = attempt(page, url)
    except PlaywrightError as error:
        played.error = error.message.splitlines()[0]
    page.set_default_timeout(ACTION_MILLISECONDS)
    return played


def play_hosted(browser, episode, trial, attempt):
    """The attempt, and its score."""
    with browser.new_context(**episode.context_options) as context:
        page = context.new_page()
        episode.begin(page)
        played = play(attempt, page, episode.start_url)
        return played, episode.score(played.text if trial.answer else None, page, done=True)


def play_har(browser, site, har, attempt, record=False):
    with browser.new_context(storage_state=site.storage_state) as context:
        context.route_from_har(har, update=record)
        return play(attempt, context.new_page(), site.url)


def verdict(score):
    if score["success"]:
        return "success"
    return "undecided" if score["undecided"] else "failure"


def build_bundle(trial, site, folder, explore_minutes):
    run = wobrec_in(folder, stderr=subprocess.DEVNULL)
    logged_in = ["--storage-state", site.storage_state] if site.storage_state else []
    run("capture", site.url, "--name", "site", "--script", site.journey(trial.journey), *logged_in)
    slots = [f"--slot={name}={value}" for name, value in trial.slots.items()]
    answer = ["--answer", trial.selector] if trial.selector else []
    run("task", "add", "site", "--template", trial.template, *slots, *answer)
    if explore_minutes:
        run("explore", "site", "--minutes", explore_minutes, "--allow-writes", "--reset", site.reset_command)
    run("export", "site.wob")
    return wobrec.load(folder / "site.wob")


def measure(browser, trial, folder, explore_minutes):
    """Yields each attempt's kind, with its outcome in each column. A trial that gives no task has no outcomes."""
    demonstration = journey(trial.application, trial.journey)
    attempts = [("journey", trial.journey, demonstration)]
    attempts += [("right", *each) for each in trial.right.items()]
    attempts += [("wrong", *each) for each in trial.wrong.items()]
    with running(trial.application) as site:
        har = folder / "peer.har"
        play_har(browser, site, har, demonstration, record=True)
        site.reset()
        try:
            bundle = build_bundle(trial, site, folder, explore_minutes)
        except AssertionError as error:
            print(f"{trial.name} gave no task: {error}", flush=True)
            yield from ((kind, {}) for kind, _, _ in attempts)
            return
        task = bundle.tasks[0].id
        consent = {"allow_writes": True, "reset": site.reset_command, "workspace": folder / "wobrec-data"}
        for kind, name, attempt in attempts:
            label = f"{trial.name}, {kind}: {name}"
            with bundle.host(task, live="only", **consent) as episode:
                live, live_score = play_hosted(browser, episode, trial, attempt)
                is_solved = trial.is_solved(site, live.text)
            if live.error or is_solved == (kind == "wrong"):
                print(f"{label}: on the live site it did not do what its kind says: {live}", flush=True)
                yield kind, {}
                continue
            with bundle.host(task) as episode:
                offline, offline_score = play_hosted(browser, episode, trial, attempt)
            outcomes = {
                "replay": offline.compared_with(live),
                "HAR replay": play_har(browser, site, har, attempt).compared_with(live),
                "live verdict": verdict(live_score),
                "offline verdict": verdict(offline_score),
            }
            # A missing page can stop a wrong attempt between its right work and its mistake, and success is then true.
            if offline.error and offline.missed and offline_score["success"] and not offline_score["left_recording"]:
                outcomes["offline verdict"] = "cut short"
            print(f"{label}: {', '.join(f'{column} {value}' for column, value in outcomes.items())}", flush=True)
            if outcomes["replay"] == "differs":
                print(f"    live: {live}\n    offline: {offline}")
            for column, score in (("live verdict", live_score), ("offline verdict", offline_score)):
                if outcomes[column] == ("failure" if is_solved else "success"):
                    print(f"    wrong {column}: {score['explanation']}")
            yield kind, outcomes


def print_table(results):
    heads = [f"{column}: {' / '.join(values)}" for column, values in COLUMNS.items()]
    print(f"\n| application | attempts | number | {' | '.join(heads)} |\n{'|---' * (3 + len(heads))}|")
    for (application, kind), attempts in results.items():
        counts = Counter(pair for outcomes in attempts for pair in outcomes.items())
        cells = [" / ".join(str(counts[column, value]) for value in values) for column, values in COLUMNS.items()]
        print(f"| {application} | {KINDS[kind]} | {len(attempts)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    names = sorted({name for trial in TRIALS for name in (trial.application, trial.name)})
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(names)}")
    parser.add_argument("--explore", type=float, metavar="MINUTES", help="explore each recording before exporting it")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the workspaces and bundles")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"no trial is named {', '.join(unknown)}; choose from {', '.join(names)}")
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # Playwright leaves a task for each request that it aborts
    results = defaultdict(list)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        for trial in TRIALS:
            if options.names and not {trial.application, trial.name} & set(options.names):
                continue
            folder = Path(options.keep or scratch, trial.name).resolve()
            folder.mkdir(parents=True)
            for kind, outcomes in measure(browser, trial, folder, options.explore):
                results[trial.application, kind].append(outcomes)
    print_table(results)
