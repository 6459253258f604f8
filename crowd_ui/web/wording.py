"""Showing messages that were written for the command line, in the pages' own words."""

import re
from dataclasses import dataclass

from crowd_ui.web.fields import LABELS

RESET = "a reset command, which the server is given when it starts"
TICKED_FLAGS = ("allow-writes", "allow-url", "ignore-robots")
FILLED_FLAGS = {"slot": "values", "url": "home", "secret": "secrets"} | {
    flag: flag.replace("-", "_") for flag in ("expect", "answer", "date-order", "encoding", "rate", "wait")
}
# In order: whole pieces of advice, and then the verbs that go with a flag.
REWORDINGS = (
    (r"Add --slot (\w+)=VALUE", r"Add the line \1=VALUE to --slot"),
    (r"--slot (\w+):", r"In --slot, \1:"),
    (r"Name one with --request and --field, or check the page with --answer", "Correct --slot, or give an --expect"),
    (r"Pass its authority with --ca-file, or use --insecure", "Give the server its authority when it starts"),
    (r"such as: --name ", "such as: "),
    (r" if the command has that option", ""),
    (r"Add one with: wobrec task add.*", "Record a visit under Sites, and make a task of it."),
    (r"Make some with: wobrec task add.*", "Make a task, or a campaign with dialogues."),
    (r"Record one with: wobrec capture.*", "Record a visit under Sites."),
    (r"(?:a )?--reset\b", RESET),
    (rf"\bPass (?=--(?:{'|'.join(TICKED_FLAGS)}))", "Tick "),
    (rf"\bpass (?=--(?:{'|'.join(TICKED_FLAGS)}))", "tick "),
    (r"\bpass (?=--|a reset)", "give "),
)
QUOTED = re.compile(r'("[^"]*"|“[^”]*”)')
FLAG = re.compile(r"(?<![^\s(])--([a-z][a-z-]*)")
COMMAND_ADVICE = re.compile(r"(?:(?<=[.?] )|^)[A-Z][^.?]*: wobrec [a-z]+ .*$", re.DOTALL)
# The inverse of `explain`. A full stop inside a quoted text ends nothing.
SIDE = r'((?:"[^"]*"|[^"])*?)'
EXPLAINED = re.compile(rf"Expected {SIDE}\. Got {SIDE}\. (Failed: .*|That is right\..*)", re.DOTALL)


def in_page_words(message: str) -> str:
    """Flags become the labels of their fields, and advice to run a command goes. Quoted texts stay as they are."""
    pieces = QUOTED.split(message)
    pieces[::2] = map(_reworded, pieces[::2])
    return COMMAND_ADVICE.sub("", "".join(pieces)).strip() or message


def _reworded(words: str) -> str:
    for pattern, replacement in REWORDINGS:
        words = re.sub(pattern, replacement, words)
    return FLAG.sub(_label_of, words)


def _label_of(flag: re.Match[str]) -> str:
    name = flag[1].replace("-", "_") if flag[1] in TICKED_FLAGS else FILLED_FLAGS.get(flag[1])
    return f"“{LABELS[name]}”" if name else flag[0]


@dataclass(frozen=True)
class Sides:
    """An explanation, laid out so that `expected` can stand beside `seen`. `outcome` is all the rest."""

    expected: str
    seen: str
    outcome: str


def sides_of(explanation: str) -> Sides:
    """One of another form, as another package's check may give, is all `outcome`."""
    found = EXPLAINED.fullmatch(explanation)
    return Sides(*found.groups()) if found else Sides("", "", explanation)
