import json
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from recorder.conditions import conditions_now
from recorder.scripting.script import Script
from replay_server.browser import replaying
from replay_server.live import capturing
from storage.workspace import Workspace
from tests.support.bundles import bundle_of
from tests.support.origins import Origin
from tests.support.servers import Postgres, Seaweed

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.quick"]

# The developer's own proxies, workspace and accounts must not reach a test.
OWN_SETTINGS = ("WOBREC_WORKSPACE", "WOBREC_MODEL", "OPENAI_", "AWS_", "PROLIFIC_")
for name in list(os.environ):
    if name.lower().endswith("_proxy") or name.startswith(OWN_SETTINGS):
        del os.environ[name]


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("WOBREC_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "wobrec-data") as opened:
        yield opened


@pytest.fixture
def serve():
    with ExitStack() as origins:

        def start(app, ssl_context=None):
            origin = Origin(app, ssl_context)
            origins.callback(origin.stop)
            return origin

        yield start


@pytest.fixture
def capture(workspace):
    """Records a journey as a visit of "site", and returns its result."""

    def run(url, journey, conditions=None, **options):
        plan = capturing.CapturePlan(
            url, "site", conditions or conditions_now(), Script(Path(__file__), journey), **options
        )
        return capturing.capture(workspace, plan, capturing.Status()).result

    return run


@pytest.fixture
def replay(workspace):
    def run(journey, home=None, seed=0):
        replayed = replaying.replay(workspace, "site", home, Script(Path(__file__), journey), seed, timeout=20)
        assert not replayed.failure, replayed.episode.report()
        return replayed

    return run


@pytest.fixture
def cli(tmp_path):
    """Runs the real command with --json beside the `workspace` fixture's folder, and returns what it printed."""

    def run(*words, status=0, prefix=(), **environment):
        command = [*prefix, sys.executable, "-m", "wobrec", *map(str, words), "--json"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | environment)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def play(tmp_path):
    """Makes an environment for some pages, and returns it with its first observation."""
    with ExitStack() as environments:

        def start(pages, observe=("screenshot", "dom"), **options):
            bundle = bundle_of(tmp_path, {"/": pages} if isinstance(pages, str) else pages, **options)
            env = environments.enter_context(bundle.env(observe=observe))
            return env, env.reset(seed=0)[0]

        yield start


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """What `wobrec demo` prints, run once from a folder outside the checkout."""
    command = [sys.executable, "-m", "wobrec", "demo", "--json"]
    done = subprocess.run(command, cwd=tmp_path_factory.mktemp("demo"), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="session")
def postgres():
    with Postgres.running() as server:
        yield server


@pytest.fixture(scope="session")
def seaweed():
    with Seaweed.running() as server:
        yield server


@pytest.fixture
def s3(seaweed, monkeypatch):
    """A fresh s3:// prefix, with the environment set for its server."""
    for name, value in seaweed.environment.items():
        monkeypatch.setenv(name, value)
    return f"s3://wobrec/{secrets.token_hex(4)}"
