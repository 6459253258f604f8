"""Other people's tools, which `make test` installs in an environment of their own."""

import json
import os
import subprocess
from pathlib import Path

from tests.support.origins import needs

BIN = Path(__file__).parents[2] / ".venv/readers/bin"
needs_readers = needs(str(BIN / "python"))


def read_with(code, *arguments, cwd):
    """Runs code there, and returns the JSON on its last line of output."""
    offline = {"HF_HOME": str(cwd / "hf"), "HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    command = [BIN / "python", "-c", f"import json, sys\n{code}", *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=os.environ | offline)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])
