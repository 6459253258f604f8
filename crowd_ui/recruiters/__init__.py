"""Recruiters bring workers in and pay them. Another platform is a file like `prolific.py`, and a line here."""

from collections.abc import Callable

from crowd_ui.recruiters.base import Recruiter
from crowd_ui.recruiters.prolific import Prolific

RECRUITERS: dict[str, Callable[[], Recruiter]] = {"invite": Recruiter, "prolific": Prolific}
