"""`wobrec env serve --live`, through OpenEnv's own client."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.live import NotesSite, bundle_for, log_in, record, submit
from tests.support.origins import eventually

pytest.importorskip("openenv")


@pytest.fixture
def site(serve):
    return NotesSite(serve)


@pytest.fixture
def bundle(workspace, site):
    visit = record(workspace, site.url, lambda client: submit(client, log_in(client), text="milk"))
    site.notes.clear()
    return bundle_for(workspace, visit)


@contextmanager
def served(bundle, workspace, *options):
    """Gives a function that opens a session."""
    from openenv.core.generic_client import GenericEnvClient

    command = [sys.executable, "-m", "wobrec", "env", "serve", bundle.path, "--workspace", workspace.location]
    command += ["--port", "0", "--observe", "axtree", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            yield lambda: GenericEnvClient(base_url=url).sync()
        finally:
            server.terminate()


def test_one_sessions_fill_serves_the_next_without_the_site(bundle, workspace, site):
    with served(bundle, workspace, "--live", "fill") as session:
        for _ in range(2):
            with session() as client:
                client.reset(seed=0)
                seen = client.step({"text": f"load(url='{site.url}about/owls')"}).observation
            assert "About owls" in seen["page"]["axtree"]
            assert (seen["info"]["repeatable"], seen["info"]["misses"]) == (False, [])
            eventually(lambda: any(each.kind == "patch" and each.finished for each in workspace.visits("site")))
    assert site.origin.requests.count("GET /about/owls") == 1
