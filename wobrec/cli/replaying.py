"""`replay` and `serve`: browsing a recorded site offline."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from storage.errors import WobrecError
from wobrec.cli import options
from wobrec.cli.sites import describe_miss
from wobrec.cli.terminal import Failed, Result, Terminal, command, count
from wobrec.cli.warnings import Warnings

if TYPE_CHECKING:
    from replay_server.browser.replaying import EpisodeMaker

SHOWN_MISSES = 10


def _maker(
    terminal: Terminal, site: str, live: str | None, allow_writes: bool, reset: str | None, **trusted: Any
) -> "EpisodeMaker":
    from recorder.trust import Trust
    from replay_server.episodes.episode import Episode

    if not live:
        if allow_writes or reset:
            raise WobrecError("--allow-writes and --reset are for the live site. Add --live fill.")
        return Episode

    from replay_server.live.filling import fills_of

    return fills_of(terminal.workspace, site, allow_writes, reset, Trust(**trusted))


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
    help="The most seconds that one action of the script may take.",
)
@options.live("fill")
@options.trust
@command
def replay(
    terminal: Terminal, site: str, script: Path | None, visit: str | None, seed: int, timeout: float, **live: Any
) -> Result:
    """Browse a recorded site offline, in a window or by script.

    Example: wobrec replay shop --script journey.py
    """
    from recorder.scripting.script import Script
    from replay_server.browser import replaying

    warnings = Warnings(terminal)
    loaded = Script.load(script, warnings.add) if script else None
    replayed = replaying.replay(terminal.workspace, site, visit, loaded, seed, timeout, _maker(terminal, site, **live))
    episode = replayed.episode
    needed = [miss for _, miss in episode.misses if miss.needed]
    for miss in needed[:SHOWN_MISSES]:
        terminal.say(f"Miss: {describe_miss(site, miss)}")
        if miss.not_relayed:
            terminal.say(f"  It was not filled, because {miss.not_relayed}.")
    report = episode.report()
    if episode.live:
        filled = sum(each.entry is None for each in episode.served)
        report |= {"filled": filled, "repeatable": False}
        terminal.say(f"Filled {count(filled, 'request')} from the live site.")
    if episode.progress.left:
        terminal.say(f"The episode left the recording at {episode.progress.left}, a write that was never recorded.")
    if replayed.failure:
        message = str(replayed.failure)
        if needed:
            message += f" There was no recording for {count(len(needed), 'request')}; see: wobrec site misses {site}"
        raise Failed(message, report)
    terminal.say(f"Result: {replayed.result!r}" if script else f"{count(len(needed), 'miss')}.")
    return {"result": replayed.result, **report, **warnings.report()}


@click.command()
@click.argument("site")
@click.option(
    "--port", type=options.PORT, default=8080, show_default=True, help="The proxy's port; 0 picks a free one."
)
@options.host
@options.visit
@options.live("fill")
@options.trust
@command
def serve(terminal: Terminal, site: str, port: int, host: str, visit: str | None, **live: Any) -> None:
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

    replaying.serve(terminal.workspace, site, visit, (host, port), ready, _maker(terminal, site, **live))
