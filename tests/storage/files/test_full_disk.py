"""Errors on a disk that is really full."""

import errno
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wobrec
from storage.files.full_disk import writing_to

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and mount namespaces")

ON_A_SMALL_DISK = """
mount -t tmpfs -o size=2m tmpfs disk || exit
wobrec() { "$0" -m wobrec "$@" --workspace "$PWD/disk/data" --json; }
wobrec import small.har --name small
wobrec import large.har --name large
cat /dev/zero > disk/filler
wobrec site list
rm disk/filler
wobrec site list
"""


def test_a_failed_write_names_its_file_and_is_still_an_os_error():
    with (
        pytest.raises(wobrec.WobrecError, match="no room on the disk for /dev/full") as raised,
        writing_to("/dev/full"),
    ):
        Path("/dev/full").write_text("a")
    assert isinstance(raised.value, OSError) and raised.value.errno == errno.ENOSPC
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_commands_name_the_file_that_found_no_room_and_keep_earlier_work(tmp_path):
    (tmp_path / "disk").mkdir()
    for name, size in (("small", 10), ("large", 3_000_000)):
        response = {"status": 200, "content": {"text": "a" * size}}
        entry = {"request": {"method": "GET", "url": "http://a.test/"}, "response": response}
        (tmp_path / f"{name}.har").write_text(json.dumps({"log": {"entries": [entry]}}))
    if not shutil.which("unshare"):
        pytest.skip("unshare is not installed")
    command = ["unshare", "--mount", "--map-root-user", "sh", "-c", ON_A_SMALL_DISK, sys.executable]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    if done.stderr.startswith(("unshare:", "mount:")):
        pytest.skip(done.stderr)
    _, blob, database, listed = map(json.loads, done.stdout.splitlines())
    assert f"no room on the disk for {tmp_path}/disk/data/blobs/" in blob["error"]
    assert f"no room on the disk for {tmp_path}/disk/data/" in database["error"]
    assert "small" in json.dumps(listed) and "Traceback" not in done.stderr
