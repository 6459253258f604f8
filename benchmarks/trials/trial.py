"""A trial, and how its truth is read from the application's own database."""

import runpy
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from applications.sites import HERE


@dataclass(frozen=True)
class Trial:
    """A task that is made from one journey, and attempts at it. An attempt is a function like the journey's `run`.

    It returns a text from its last page, which for a question is its answer.
    """

    application: str
    journey: str
    template: str
    slots: dict[str, str]
    right: dict[str, Callable]
    wrong: dict[str, Callable]
    contents: str  # a query for all the data that an attempt might change
    change: str = ""  # a statement that does what the task asks for
    answer: str = ""  # a query for the right answer
    selector: str = ""  # the element that shows it

    @property
    def name(self):
        return f"{self.application}/{self.journey}"

    def is_solved(self, site, result):
        """Whether the site holds the seeded data with just the task's change, and `result` is the answer, if any."""
        with closing(sqlite3.connect(site.folder / "seed.db")) as seed, closing(sqlite3.connect(":memory:")) as wanted:
            seed.backup(wanted)
            wanted.execute(self.change)
            if self.answer and str(wanted.execute(self.answer).fetchone()[0]) != result:
                return False
            return sorted(site.rows(self.contents)) == sorted(wanted.execute(self.contents))


def journey(application, name, **values):
    """An attempt that takes a journey's route, with other values if any are given."""
    run = runpy.run_path(HERE / application / "journeys" / f"{name}.py")["run"]
    return lambda page, url: run(page, url, **values)


def in_turn(*attempts):
    """An attempt that makes several, one after another, and returns the last one's text."""
    return lambda page, url: [attempt(page, url) for attempt in attempts][-1]
