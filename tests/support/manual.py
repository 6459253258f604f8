"""The code in the manual, for tests to run as it is written."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def examples_under(page, heading):
    """The fenced blocks between this heading and the next."""
    sections = re.split(r"^##+ (.*)\n", (ROOT / page).read_text(), flags=re.MULTILINE)
    section = sections[sections.index(heading) + 1]
    return re.findall(r"^```\w+\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
