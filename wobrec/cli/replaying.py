"""`replay` and `serve`: browsing a recorded site offline."""

from pathlib import Path

import click

from wobrec.cli import options
from wobrec.cli.sites import describe_miss
from wobrec.cli.terminal import Failed, Result, Terminal, command, count
from wobrec.cli.warnings import Warnings

SHOWN_MISSES = 10


@click.command()
@click.argument("site")
@options.script
@options.visit
@click.option("--seed", type=int, default=0, show_default=True, help="Seeds the page's randomness.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=10,
    show_default=True,
    help="Seconds for each of a script's actions.",
)
@command
def replay(terminal: Terminal, site: str, script: Path | None, visit: str | None, seed: int, timeout: float) -> Result:
    """Browse a recorded site offline, in a window or by script.

    Example: wobrec replay shop --script journey.py
    """
    from recorder.scripting.script import Script
    from replay_server.browser import replaying

    warnings = Warnings(terminal)
    loaded = Script.load(script, warnings.add) if script else None
    replayed = replaying.replay(terminal.workspace, site, visit, loaded, seed, timeout)
    episode = replayed.episode
    needed = [miss for _, miss in episode.misses if miss.needed]
    for miss in needed[:SHOWN_MISSES]:
        terminal.say(f"Miss: {describe_miss(site, miss)}")
    if episode.progress.left:
        terminal.say(f"The episode left the recording at {episode.progress.left}, a write that was never recorded.")
    if replayed.failure:
        message = str(replayed.failure)
        if needed:
            message += f" There was no recording for {count(len(needed), 'request')}; see: wobrec site misses {site}"
        raise Failed(message, episode.report())
    terminal.say(f"Result: {replayed.result!r}" if script else f"{count(len(needed), 'miss')}.")
    return {"result": replayed.result, **episode.report(), **warnings.report()}


@click.command()
@click.argument("site")
@click.option("--port", type=options.PORT, default=8080, show_default=True, help="0 takes any free one.")
@options.host
@options.visit
@command
def serve(terminal: Terminal, site: str, port: int, host: str, visit: str | None) -> None:
    """Serve a recorded site as an HTTP(S) proxy, for any client.

    Each proxy user name is an episode with its own state.

    Example: wobrec serve shop --port 8080
    """
    from replay_server.browser import replaying

    def ready(number: int, certificate: str) -> None:
        url = terminal.workspace.start_url(site)
        proxy = f"http://{host}:{number}"
        terminal.say(f"Serving {url} through the proxy {proxy}. For HTTPS, trust {certificate}. Ctrl-C stops.")
        terminal.emit({"site": site, "url": url, "proxy": proxy, "port": number, "certificate": certificate})

    replaying.serve(terminal.workspace, site, visit, (host, port), ready)
