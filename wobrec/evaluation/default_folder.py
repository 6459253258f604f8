"""Chooses a run's folder when `--out` names none."""

import logging
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from storage.errors import WobrecError
from storage.files.atomic_export import claimed
from wobrec.evaluation.trajectories import Run, RunFolder

log = logging.getLogger(__name__)

RUNS = Path("wobrec-runs")
NAME_BYTES = 240  # file systems allow 255


def claim_default_folder(run: Run, name_parts: Sequence[str | None], resources: ExitStack) -> RunFolder:
    """The first of NAME, NAME-2 and so on that no other command is using, and that holds no other run.

    It stays claimed until `resources` is closed.
    """
    name = re.sub(r"[^\w.-]+", "-", "-".join(part for part in name_parts if part))
    name = name.encode()[:NAME_BYTES].decode(errors="ignore")
    number = 1
    while True:
        folder = RunFolder(RUNS / (name if number == 1 else f"{name}-{number}"))
        with suppress(WobrecError), ExitStack() as claim:
            claim.enter_context(claimed(folder.path))
            if folder.is_free_for(run):
                resources.enter_context(claim.pop_all())
                return folder
        log.debug("Passed over %s: it is in use, or holds something else", folder.path)
        number += 1
