"""Trying a recorded step again when its element is late, covered or behind a dialog."""

import logging

from recorder.browser.action_errors import BehindDialog, Covered, is_caused_by
from recorder.browser.overlay import Action
from storage.records.demonstration import KeyEvent, Step

log = logging.getLogger(__name__)

ATTEMPT_LIMIT = 10
# What covers an element often goes by itself, so the first failure only waits.
ESCAPE_AFTER_FAILURES = 2


class Retry:
    """Says what to do next until the actions have worked, or have failed too often. It performs nothing itself.

    For a button under a pop-up it gives: click, wait, click, Escape, click. `error` is what the last attempt met.
    """

    def __init__(self, actions: list[Action]) -> None:
        self.actions = actions
        self.error = ""
        self.failures = 0
        self.is_attempt = False  # whether `next` last gave the actions themselves, and not a remedy

    def next(self, error: str) -> list[Action] | None:
        """`error` is what the last result of this method met. An empty list is a wait, and None is the end."""
        if not self.is_attempt:
            self.is_attempt = True
            return self.actions
        self.error = error
        if not error:
            return None
        self.failures += 1
        if self.failures >= ATTEMPT_LIMIT:
            log.debug("Giving up on a step after %d attempts", self.failures)
            return None
        self.is_attempt = False
        return self._remedy()

    def _remedy(self) -> list[Action]:
        if is_caused_by(self.error, BehindDialog):
            log.debug("Accepting a dialog that is in a step's way")
            return [Step("dialog", value="accept")]
        if is_caused_by(self.error, Covered) and self.failures == ESCAPE_AFTER_FAILURES:
            log.debug("Pressing Escape, because a step's element is still covered")
            return [KeyEvent("Escape")]
        log.debug("Waiting after attempt %d at a step failed", self.failures)
        return []
