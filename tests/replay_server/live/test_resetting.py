"""The reset command, and taking turns at a site."""

import subprocess
import sys

import pytest

from recorder.loop import held_open, run
from replay_server.live.resetting import ResetFailed, SiteLock, reset_site, site_alone


def test_the_reset_command_runs_in_a_shell(tmp_path):
    run(reset_site(f"echo one > {tmp_path}/log && echo two >> {tmp_path}/log"))
    assert (tmp_path / "log").read_text().split() == ["one", "two"]


def test_a_failed_reset_says_what_the_command_printed():
    with pytest.raises(ResetFailed, match=r"status 3.*no database"):
        run(reset_site("echo no database >&2; exit 3"))


def test_a_reset_that_never_returns_is_stopped():
    with pytest.raises(ResetFailed, match="had not finished"):
        run(reset_site("tail -f /dev/null", seconds=0.05))


def test_a_site_has_one_holder_among_all_processes():
    url = "http://127.0.0.1:9/shop"
    trying = f"from replay_server.live.resetting import SiteLock; print(SiteLock({url!r}).try_acquire())"
    with held_open(site_alone("http://127.0.0.1:9/")):
        assert not SiteLock(url).try_acquire()
        assert subprocess.check_output([sys.executable, "-c", trying], text=True).strip() == "False"
    with held_open(site_alone(url)):
        assert not SiteLock(url).try_acquire()
