"""A seeded walk through the board's states, beside a model that knows only who handed in what."""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

import pytest

from crowd_ui import assessing, payments
from crowd_ui.assignments import HANDED_IN, Board, Unavailable
from crowd_ui.forgetting import forget
from storage.workspace import Workspace
from tests.support.bench import KINDS

STEPS = 120
WEIGHTS = {"take": 12, "submit": 9, "assess": 5, "review": 4, "undo": 2, "report": 1, "skip": 1, "expire": 2}
WEIGHTS |= {"pay": 1, "delete": 0.6, "restart": 1, "export": 0.4}
OUTCOMES = [{}, {}, {"success": False, "reward": 0, "text": "7"}, {"success": False, "reward": 0, "undecided": True}]


@dataclass
class Piece:
    """Work that was handed in. `rests_on` has its own id, and those of the work that it follows from."""

    worker: str
    rests_on: set
    word: str = ""
    ships: bool = False
    is_assessed: bool = False


class Walk:
    def __init__(self, bench, seed):
        self.bench, self.draw = bench, random.Random(seed)
        self.workers = [bench.join() for _ in range(6)]
        self.in_hand, self.pieces, self.lapsed = {}, {}, set()
        self.rejected, self.decided, self.deleted = set(), set(), set()
        self.paid, self.done = Counter(), Counter()
        for kind, given in [("propose", {})] * 4 + [("fill", {"task": "form"})] * 2:
            bench.offer(kind, **given)
        bench.board.offer("pilot", [("annotate", f"report#{turn}", {"report": "report"}) for turn in range(2)])
        bench.offer("check", task="question")

    def step(self):
        (name,) = self.draw.choices(list(WEIGHTS), list(WEIGHTS.values()))
        getattr(self, name)()
        self.done[name] += 1
        self.check_nothing_is_lost()

    def any_of(self, items):
        return self.draw.choice(list(items)) if items else None

    def rests_on(self, assignment):
        earlier = self.pieces.get(assignment.key.partition("/")[0])
        return {assignment.id} | (earlier.rests_on if earlier else set())

    def is_deleted(self, ids):
        return any(self.pieces[each].worker in self.deleted for each in ids if each in self.pieces)

    def earned(self, worker):
        own = [name for name, piece in self.pieces.items() if piece.worker == worker and piece.is_assessed]
        return 30 * len(set(own) - self.rejected)

    def take(self):
        with suppress(Unavailable):
            taken = self.bench.take(self.draw.choice(self.workers), *self.draw.sample(KINDS, 3))
            if taken.id not in self.in_hand:
                assert not self.rests_on(taken) & self.rejected and not self.is_deleted(self.rests_on(taken))
            self.in_hand[taken.id] = taken

    def skip(self):
        if name := self.any_of([each for each in self.in_hand if each not in self.lapsed]):
            self.bench.board.release(self.in_hand.pop(name))

    def expire(self):
        if name := self.any_of(self.in_hand):
            with self.bench.workspace.assignments.writing() as stored:
                stored.update(replace(stored.get(name), expires=0))
            self.lapsed.add(name)

    def submit(self, **result):
        if not (
            name := self.any_of([each for each, held in self.in_hand.items() if not result or held.kind != "propose"])
        ):
            return
        held = self.in_hand.pop(name)
        if not result and held.kind in ("fill", "check"):
            result = self.draw.choice(OUTCOMES)
        if held.kind == "annotate":
            result = {}
        word = self.bench.hand_in(held, **result)
        self.bench.board.submit(held, {"note": "a second click"})
        is_late = self.bench.state(held) == "late"
        ships = not result and held.kind != "propose" and not is_late
        self.pieces[name] = Piece(held.worker, self.rests_on(held), word, ships, is_assessed=is_late)

    def report(self):
        self.submit(problem=self.draw.choice(["broken", "no answer"]))

    def assess(self):
        self.bench.assess()
        for piece in self.pieces.values():
            piece.is_assessed = True

    def review(self):
        ready = [name for name, piece in self.pieces.items() if piece.is_assessed and piece.worker not in self.deleted]
        if name := self.any_of(ready):
            rejection = self.draw.choice(["", "Careless", "Careless"])
            assessing.review(self.bench.board, name, rejection)
            self.decided.add(name)
            (self.rejected.add if rejection else self.rejected.discard)(name)

    def undo(self):
        if name := self.any_of(
            [name for name, piece in self.pieces.items() if name in self.decided and piece.worker not in self.deleted]
        ):
            assessing.undo(self.bench.board, name)
            self.decided.remove(name)
            self.rejected.discard(name)

    def pay(self):
        """Two requesters pay the same bill."""
        bills = [payments.bill(self.bench.board, self.bench.campaign) for _ in range(2)]
        sent = sum(payments.pay(self.bench.workspace, each).cents for each in bills)
        due = Counter({worker: self.earned(worker) for worker in self.workers}) - self.paid
        self.paid += due
        ledger = payments.ledger(self.bench.board, self.bench.campaign)
        assert (sent, ledger.owed, ledger.paid) == (due.total(), 0, self.paid.total())
        assert all(account.paid == self.paid[each.worker.id] for each, account in ledger.lines)

    def delete(self):
        self.workers.remove(worker := self.draw.choice(self.workers))
        self.workers.append(self.bench.join())
        forget(self.bench.board, worker)
        self.deleted.add(worker)
        for name, held in list(self.in_hand.items()):
            if held.worker == worker or self.is_deleted(self.rests_on(held)):
                del self.in_hand[name]
                if held.worker != worker and name not in self.lapsed:
                    self.pieces[name] = Piece(held.worker, self.rests_on(held))
        gone = [piece for piece in self.pieces.values() if self.is_deleted(piece.rests_on)]
        for piece in gone:
            piece.is_assessed = True
        stored = self.bench.stored()
        assert [word for word in (worker, *(piece.word for piece in gone)) if word and word in stored] == []

    def restart(self):
        bench = self.bench
        bench.workspace.database.close()
        bench.workspace = Workspace(bench.workspace.location)
        bench.board = Board(bench.workspace)
        assessing.sweep(bench.board)

    def export(self):
        exported = self.bench.exported("folder", "weblinx", "factgenie")
        assert not any(worker in exported for worker in self.deleted)
        for piece in self.pieces.values():
            if piece.rests_on & self.rejected or self.is_deleted(piece.rests_on):
                assert not piece.word or piece.word not in exported
            elif piece.ships and piece.is_assessed:
                assert piece.word in exported

    def check_nothing_is_lost(self):
        stored = {each.id: each for each in self.bench.board.all(HANDED_IN)}
        assert stored.keys() == {name for name, piece in self.pieces.items() if piece.worker not in self.deleted}
        assert not any(each.result.get("note") == "a second click" for each in stored.values())
        assert not any(each.reason.startswith("It could not be assessed") for each in stored.values())


@pytest.mark.parametrize("seed", range(6))
def test_nothing_is_lost_or_paid_twice_and_nothing_rejected_or_deleted_ships(bench, seed):
    walk = Walk(bench, seed)
    for _ in range(STEPS):
        walk.step()
    walk.assess(), walk.export(), walk.pay(), walk.delete(), walk.export(), walk.pay()
    bench.workspace.database.close()
    assert len(walk.pieces) > 8
