"""How often a wandering agent needs the live site, over five rounds with `live="fill"`.

    python benchmarks/filling.py SITE/journey.py ... [--plot FILE]

Beside each journey is a script `serve`, as for witnessing.py. The journey is captured, and then a seeded agent takes
walks of three random links from the first page. Each round has new seeds, and starts from all that was filled before.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import aclosing
from pathlib import Path

from matplotlib.figure import Figure
from witnessing import fresh_site

from recorder.loop import run
from replay_server.browser.reusable_window import ReusableWindow, SharedBrowser
from replay_server.index.index import Index
from replay_server.live.filling import open_fill
from replay_server.live.keeping import Destination
from replay_server.live.relays import LiveSite
from storage.workspace import Workspace
from task_builder.auditing.choices import choices_on, needed_misses

ROUNDS = 5
MOVES = 3


async def walk(driver, url, draw, counts):
    episode = driver.episode
    await driver.open(url)
    for _ in range(MOVES):
        links = [each for each in await choices_on(driver) if each.url.startswith(url)]
        if not links:
            break
        served, misses = len(episode.served), needed_misses(episode)
        await driver.do([draw.choice(links).click])
        filled = sum(each.entry is None for each in episode.served[served:])
        is_unfilled = needed_misses(episode) > misses
        counts.update(moves=1, missed=bool(filled or is_unfilled), unfilled=is_unfilled, requests=filled)


async def rounds(workspace, url, walks):
    """For each round: its moves, those that the recording could not serve, and those that stayed a miss."""
    results = []
    async with aclosing(SharedBrowser()) as browser, aclosing(ReusableWindow(browser)) as window:
        for number in range(ROUNDS):
            counts = Counter()
            site = LiveSite(Index(workspace.recording("site")))
            async with aclosing(open_fill(site, None, True, Destination(workspace, "site"))) as episode:
                driver = await window.begin(episode, number)
                for each in range(walks):
                    await walk(driver, url, random.Random(f"{number}/{each}"), counts)
            results.append(counts)
            for miss in (miss for _, miss in episode.misses if miss.needed):
                print(f"  {miss.request.method} {miss.request.url} was not filled, because {miss.not_relayed}")
    return results


def measure(journey, walks):
    with fresh_site(journey.parent) as url, tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "wobrec", "capture", url, "--name", "site", "--script", journey]
        subprocess.run([*command, "--workspace", folder], capture_output=True, check=True)
        with Workspace(folder) as workspace:
            return run(rounds(workspace, url, walks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("journeys", nargs="+", type=Path)
    parser.add_argument("--walks", type=int, default=12, help="in each round")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    figure = Figure((5.5, 3.2), layout="constrained")
    panel = figure.subplots()
    for journey in options.journeys:
        began = time.monotonic()
        results = measure(journey.resolve(), options.walks)
        rates = [100 * each["missed"] / each["moves"] for each in results]
        total = sum(results, Counter())
        print(
            f"{journey.parent.name}: {', '.join(f'{rate:.0f}%' for rate in rates)} of moves missed the recording. "
            f"Of {total['moves']} moves, {total['unfilled']} stayed a miss; {total['requests']} requests were filled, "
            f"in {time.monotonic() - began:.0f} s",
            flush=True,
        )
        panel.plot(range(1, ROUNDS + 1), rates, marker="o", label=journey.parent.name)
    if options.plot:
        panel.set(
            xlabel="round", ylabel="moves that miss the recording (%)", xticks=range(1, ROUNDS + 1), ylim=(0, 100)
        )
        panel.legend()
        figure.savefig(options.plot)
