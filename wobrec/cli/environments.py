"""`env`: a bundle's episodes for other programs."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from storage.errors import missing_extra
from storage.files.full_disk import writing_to
from wobrec.cli import options
from wobrec.cli.terminal import Terminal, command


def with_workspace(terminal: Terminal, given: dict[str, Any]) -> dict[str, Any]:
    """An environment's options, with the workspace if the episodes are live and there is one."""
    return given | {"workspace": terminal.workspace_at_hand()} if given["live"] else given


@click.group("env")
def environments() -> None:
    """Offer a bundle's episodes to other programs."""


@environments.command()
@click.argument("bundle")
@options.host
@click.option("--port", type=options.PORT, default=8000, show_default=True, help="The port; 0 picks a free one.")
@click.option(
    "--observe",
    default="screenshot,dom",
    show_default=True,
    help="What observations hold, with commas: screenshot, dom, axtree, html, marks.",
)
@click.option("--sessions", type=click.IntRange(1), default=16, show_default=True, help="The most clients at once.")
@click.option("--hide-slots", is_flag=True, help="Leave the template and the slots out of observations.")
@options.until
@options.live("fill", "only")
@options.exported_secrets
@command
def serve(terminal: Terminal, bundle: str, host: str, port: int, observe: str, sessions: int, **given: Any) -> None:
    """Serve a bundle as an OpenEnv environment. It has no login, so keep it on a private network.

    An episode lasts for one WebSocket session at /ws, which is what OpenEnv's clients use.

    Example: wobrec env serve flights.wob
    """
    from recorder.listening import listening_socket
    from wobrec.bundle import load

    try:
        import uvicorn

        from wobrec.openenv import create_app
    except ImportError:
        raise missing_extra("openenv", "openenv") from None
    app = create_app(load(bundle), observe.split(","), sessions, **with_workspace(terminal, given))
    with listening_socket(host, port) as listener, suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        url = f"http://{host}:{port}"
        terminal.say(f"Serving {bundle} at {url}. Ctrl-C stops.")
        terminal.emit({"url": url, "port": port})
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


@environments.command("host")
@click.argument("bundle")
@click.option("--task", "task_id", required=True, help="The task's id.")
@click.option("--port", type=options.PORT, default=0, help="The proxy's port [default: any free one].")
@options.until
@options.live("fill", "only")
@options.exported_secrets
@command
def host_episode(terminal: Terminal, bundle: str, task_id: str, port: int, **given: Any) -> None:
    """Host one episode: as a proxy for an agent that brings its own browser, and as a browser to connect to.

    Example: wobrec env host flights.wob --task t0123456789
    """
    import asyncio

    from recorder.loop import run
    from replay_server.http.episode_router import CONTROL_URL
    from wobrec.bundle import load

    given = with_workspace(terminal, given)
    with load(bundle).host(task_id, port=port, **given) as episode, suppress(KeyboardInterrupt):
        cdp_url = episode.cdp_url  # first, since a page that makes its own query does so here
        terminal.say(f'"{episode.query}"\nOpen {episode.start_url} through the proxy {episode.proxy}.')
        terminal.say(f"Or connect to a browser that is already there, over DevTools: {cdp_url}")
        terminal.say(f"For the score: curl -x {episode.proxy} '{CONTROL_URL}score?answer=TEXT'")
        facts: dict[str, Any] = {"query": episode.query, "start_url": episode.start_url, "proxy": episode.proxy}
        facts |= {"cdp_url": cdp_url, "files": episode.files}
        terminal.emit(facts | {"score_url": f"{CONTROL_URL}score", "chromium_args": episode.chromium_args})
        run(asyncio.Event().wait())


@environments.command("mcp")
@click.argument("bundle")
@click.option("--split", help="Offer only the tasks of this split.")
@click.option(
    "--max-steps", type=click.IntRange(1), default=100, show_default=True, help="The most steps in an episode."
)
@click.option("--results", type=options.PATH, help="Append each episode's verdict to this file, as a line of JSON.")
@options.live("fill", "only")
@options.exported_secrets
@command
def serve_mcp(terminal: Terminal, bundle: str, results: Path | None, **given: Any) -> None:
    """Serve a bundle's tasks to an MCP client, on standard input and output.

    Example: wobrec env mcp flights.wob --results results.jsonl
    """
    from wobrec.bundle import load

    try:
        from wobrec.mcp import create_server
    except ImportError:
        raise missing_extra("mcp", "mcp") from None
    if terminal.as_json:
        raise click.UsageError("MCP has standard output to itself, so this command takes no --json.")
    lines = terminal.resources.enter_context(results.open("a", encoding="utf-8")) if results else None

    def keep(result: dict[str, Any]) -> None:
        if lines:
            with writing_to(lines.name):
                print(json.dumps(result), file=lines, flush=True)

    server = create_server(load(bundle), keep, **with_workspace(terminal, given))
    with suppress(KeyboardInterrupt):
        server.run()
