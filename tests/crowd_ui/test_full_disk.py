"""What the crowd's server does about a full disk, and about the files of a server that was killed."""

import asyncio
import shutil
import tempfile

import pytest

from crowd_ui.assessing import assess_submitted
from crowd_ui.kinds import KINDS
from crowd_ui.studio.jobs import Jobs
from storage.files.full_disk import DiskFull, disk_full


def test_work_waits_for_room_and_is_then_assessed(board, campaign, visitor, monkeypatch):
    async def without_room(*_):
        raise disk_full("wobrec.db")

    campaign()
    visitor().join("/join/key").propose("Find the")
    with monkeypatch.context() as patched, pytest.raises(DiskFull):
        patched.setattr(type(KINDS["propose"]), "assess", without_room)
        asyncio.run(assess_submitted(board))
    assert len(board.all(["submitted"])) == 1
    asyncio.run(assess_submitted(board))
    assert len(board.all(kind="demonstrate")) == 2


def test_a_new_server_removes_only_the_job_files_that_no_server_holds(workspace, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(Jobs, "_follow", lambda _, job, work: job.ended.set())
    running = Jobs(workspace)
    held = running.start(print, "Exporting", "", "/", {}).folder
    abandoned = shutil.copytree(held, f"{held}-of-a-killed-server")
    Jobs(workspace)
    assert held.exists() and not (tmp_path / abandoned).exists()
    running.close()
