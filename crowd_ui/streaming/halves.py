"""Storing a dialogue's two assignments, so that a server that dies loses neither the lines nor anyone's pay.

From the first line on, each half's result names the visit and the server that runs it. A server holds a lock for as
long as it lives, so any other can tell that it has died, and hand its dialogues in.
"""

import logging
import secrets
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace

from crowd_ui.assignments import SUBMITTABLE, Assignment, Board, Json
from crowd_ui.streaming.attendance import PARTNER

log = logging.getLogger(__name__)

INTERRUPTED = {"partner_left": True, "leaver": "", "interrupted": True}


def has_begun(half: Assignment) -> bool:
    """Whether anything has been said in this half's dialogue."""
    return half.kind in PARTNER and "visit" in half.result


class Halves:
    """One server's changes to dialogues' assignments. `halves` are always by role."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._server = ""
        self._sign_of_life = ExitStack()

    def change_role(self, half: Assignment) -> None:
        """Gives a waiting worker the other role, because the one whom they met has theirs."""
        with self._board.workspace.assignments.writing() as stored:
            if (current := stored.get(half.id)) and current.state in SUBMITTABLE:
                stored.update(replace(current, kind=PARTNER[half.kind]))

    def begin(self, halves: Mapping[str, Assignment], visit: str) -> None:
        if not self._server:
            self._server = secrets.token_hex(8)
            self._sign_of_life.enter_context(self._board.workspace.database.exclusively(_lock_of(self._server)))
        begun = {"visit": visit, "server": self._server} | _workers_of(halves)
        with self._board.workspace.assignments.writing() as stored:
            for half in halves.values():
                if current := stored.get(half.id):
                    stored.update(replace(current, result=begun))

    def hand_in(self, halves: Mapping[str, Assignment], result: Json) -> None:
        """Submits both, except that of the result's "leaver", who is not paid."""
        self._keep_visit(result["visit"])
        if leaver := halves.get(result.get("leaver", "")):
            self._board.mark(leaver, "returned", only_from=SUBMITTABLE, leaver=leaver.kind)
        for half in halves.values():
            self._board.submit(half, result | _workers_of(halves))

    def hand_in_interrupted(self, half: Assignment) -> None:
        log.debug("Handing in %s, whose dialogue no server runs any more", half.id)
        self._keep_visit(half.result["visit"])
        self._board.submit(half, half.result | INTERRUPTED)

    def recover(self) -> None:
        """Hands in the dialogues of servers that have died."""
        held = (half for role in PARTNER for half in self._board.all(SUBMITTABLE, kind=role))
        for half in filter(has_begun, held):
            if half.result["server"] != self._server:
                with self._board.workspace.database.exclusively(_lock_of(half.result["server"])) as has_died:
                    if has_died:
                        self.hand_in_interrupted(half)

    def close(self) -> None:
        self._sign_of_life.close()

    def _keep_visit(self, visit_id: str) -> None:
        visit = self._board.workspace.visit(visit_id)
        if visit and not visit.finished:
            self._board.workspace.finish_visit(visit)


def _workers_of(halves: Mapping[str, Assignment]) -> Json:
    return {"instructor": halves["instruct"].worker, "navigator": halves["navigate"].worker}


def _lock_of(server: str) -> str:
    return f"crowd server {server}"
