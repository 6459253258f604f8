"""A real Ray cluster of two nodes on loopback, one of which is killed in mid-run."""

import secrets
import threading
from contextlib import suppress

import psutil
import pytest
from flask import request

from tests.support import library

ROWS = [f"Book {number}" for number in range(6)]


@pytest.mark.timeout(600)
@pytest.mark.long
def test_a_cluster_gives_the_results_of_local_processes_though_a_node_is_killed(
    serve, capture, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        library, "BOOKS", library.BOOKS | {title: (1900 + number, 1) for number, title in enumerate(ROWS)}
    )
    settings = {
        "USAGE_STATS_ENABLED": "0",
        "ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "AUTH_MODE": "token",
        "AUTH_TOKEN": secrets.token_hex(),
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"RAY_{name}", value)
    from ray.cluster_utils import Cluster  # it reads the settings as it is imported

    def kill_node():
        """With its workers, which would otherwise live on for long enough to finish a row."""
        workers = psutil.Process(doomed.all_processes["raylet"][0].process.pid).children()
        cluster.remove_node(doomed, allow_graceful=False)
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.kill()

    app, asked, both_busy = library.library(), [], threading.Barrier(2, kill_node)

    @app.before_request
    def kill_a_node_while_both_record():
        if request.args.get("title") in ROWS:
            asked.append(request.args["title"])
            if len(asked) <= 2:
                both_busy.wait(120)

    capture(serve(app).url, library.journey)
    task = cli("task", "add", "site", "--template", "Year of {title}?", "--slot", "title=Emma", "--answer", "#year")[
        "task"
    ]
    cli("workspace", "copy", "local")
    (tmp_path / "rows.csv").write_text("\n".join(["title", *ROWS]))
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        doomed, ray = cluster.add_node(**node), ("--ray", cluster.address, "--jobs", 2)
        spread = cli("task", "expand", task, "--values", "rows.csv", *ray)
        assert len(asked) > len(ROWS), "the killed node's row is done again"
        assert spread == cli("task", "expand", task, "--values", "rows.csv", "--workspace", "local")
        assert len(spread["tasks"]) == len(cli("site", "show", "site")["visits"]) - 1 == 6
        assert cli("task", "verify", "--afresh", task, spread["tasks"][0], *ray) == cli(
            "task", "verify", task, spread["tasks"][0], "--workspace", "local"
        )
        cli("export", "a.wob", *ray)
        assert (
            cli("eval", "a.wob", "--agent", "oracle", *ray)["results"]
            == cli("eval", "a.wob", "--agent", "oracle")["results"]
        )
    finally:
        cluster.shutdown()
