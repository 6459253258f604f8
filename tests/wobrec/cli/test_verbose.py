import json
import logging
import subprocess
import sys
from pathlib import Path

import pytest

from wobrec.cli.verbose import showing_log

BUNDLE = str(Path(__file__).parents[2] / "storage/format-1/bundle.zip")


def test_the_log_of_our_six_packages_is_shown_and_no_librarys():
    ours = ["wobrec", "crowd_ui", "task_builder", "replay_server", "recorder", "storage"]
    lines = []
    with showing_log(lines.append):
        for package in [*ours, "botocore"]:
            logging.getLogger(f"{package}.part").debug("chose %d", 1)
    logging.getLogger("wobrec.part").debug("too late")
    assert [line.split(" ", 1)[1] for line in lines] == [f"{package}.part: chose 1" for package in ours]


@pytest.mark.parametrize(
    "words", [["import", BUNDLE], ["import", BUNDLE, "--verbose"], ["--verbose", "import", BUNDLE]]
)
def test_verbose_logs_on_standard_error_and_leaves_json_clean(words, tmp_path):
    command = [sys.executable, "-m", "wobrec", *words, "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["tasks"]
    assert ("wobrec.importing: Importing the source as a bundle" in done.stderr) == ("--verbose" in words)
