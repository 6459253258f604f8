"""The rules by which assignments are offered, leased and submitted. Each change is one transaction.

An assignment goes from "open" to "leased" to "submitted", then to one of the `ASSESSED` states, and after the
requester's review to "approved" or "rejected". It can also end early, as "returned", "expired" or "withdrawn".
"""

import json
import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from crowd_ui.campaigns import Campaign
from storage.database.assignments import AssignmentTransaction
from storage.errors import WobrecError
from storage.records.crowd import Assignment as Assignment
from storage.workspace import Workspace

log = logging.getLogger(__name__)

Json = dict[str, Any]
Offer = tuple[str, str, Mapping[str, object]]  # a new assignment's `kind`, `key` and `given`

ASSESSED = ("accepted", "wrong", "unusable", "late")  # of these, only "wrong" counts against a worker
PAID = (*ASSESSED, "approved")
HANDED_IN = ("submitted", *PAID, "rejected")
SUBMITTABLE = ("leased", "expired")
GOLD_EVERY = 5
OFFERS_READ = 500  # how far down the queue we look for one that a worker may have
LONGEST_HOLD = 3  # in leases, for a worker who stays active


class Unavailable(WobrecError):
    """Tells a worker why there is nothing for them."""


class Board:
    """The queue of a workspace's assignments."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._assignments = workspace.assignments

    def offer(self, campaign: str, offers: Iterable[Offer]) -> None:
        """Opens assignments. One whose key exists is skipped, so this can be repeated."""
        with self._assignments.writing() as stored:
            for kind, key, given in offers:
                if not stored.has_key(campaign, key):
                    stored.add(campaign, kind, key, given)

    def get(self, assignment_id: str) -> Assignment | None:
        if not assignment_id.isalnum():  # it may come from a URL, and PostgreSQL refuses a NUL
            return None
        with self._assignments.reading() as stored:
            return stored.get(assignment_id)

    def all(self, states: Collection[str] = (), under: str = "", **equal: str) -> list[Assignment]:
        """Oldest first. `under` is the start of their keys, and `equal` has the values of other fields."""
        with self._assignments.reading() as stored:
            return stored.all(states, under, **equal)

    def progress(self, campaign: str) -> dict[str, Counter[str]]:
        """How many of each kind are in each state."""
        with self._assignments.reading() as stored:
            return stored.counts(campaign)

    def free_kinds(self, campaign: Campaign, worker: str, kinds: Iterable[str]) -> list[str]:
        """Those of `kinds` of which this worker could lease one now."""
        with self._assignments.reading() as stored:
            return [kind for kind in kinds if _first_free(stored, campaign, worker, [kind])]

    def lease(self, campaign: Campaign, worker: str, kinds: list[str], limited: bool = True) -> Assignment:
        """Gives a worker the oldest free assignment. They hold one at a time, so asking again gives the same."""
        with self._assignments.writing() as stored:
            own = stored.all(campaign=campaign.name, worker=worker)
            for each in own:
                if each.state == "leased":
                    return each
            done = [each for each in own if each.state in HANDED_IN]
            if limited and len(done) >= campaign.per_worker:
                raise Unavailable("You have reached the limit for one worker. Thank you!")
            chosen = _first_free(stored, campaign, worker, kinds)
            if chosen is None:
                raise Unavailable("Nothing of that kind is free now. Others may have taken it; more may come.")
            if gold := _add_gold_if_due(stored, campaign, worker, chosen.kind, done):
                chosen = gold
            elif chosen.state == "leased":  # its holder keeps the old one, so that late work is still stored
                log.debug("The lease of %s has run out, so a copy goes to %s", chosen.id, worker)
                stored.update(replace(chosen, state="expired"))
                chosen = _add_copy(stored, chosen)
            now = time.time()
            leased = replace(chosen, state="leased", worker=worker, leased=now, expires=now + campaign.lease_seconds)
            stored.update(leased)
        log.debug("Leased %s (%s %s) to %s", leased.id, leased.kind, leased.key, worker)
        return leased

    def release(self, assignment: Assignment, reoffer: bool = True) -> None:
        """Takes a leased assignment back. With `reoffer`, a copy is opened for the other workers."""
        with self._assignments.writing() as stored:
            current = stored.get(assignment.id)
            if current is None or current.state != "leased":
                return
            stored.update(replace(current, state="returned"))
            if reoffer and not assignment.given.get("gold"):
                barred = [*assignment.given.get("not", ()), current.worker]
                _add_copy(stored, replace(current, given=assignment.given | {"not": barred}))

    def extend(self, assignment: Assignment, campaign: Campaign) -> bool:
        """Gives an active worker half a lease from now. Returns whether the assignment can still be submitted."""
        with self._assignments.writing() as stored:
            current = stored.get(assignment.id)
            if current is None:
                return False
            if current.state == "leased":
                wanted = time.time() + campaign.lease_seconds / 2
                latest = current.leased + LONGEST_HOLD * campaign.lease_seconds
                stored.update(replace(current, expires=max(current.expires, min(wanted, latest))))
            return current.state in SUBMITTABLE

    def submit(
        self, assignment: Assignment, result: Json, guard: Callable[[AssignmentTransaction], None] | None = None
    ) -> None:
        """Stores a result. Only the first counts. `guard` may refuse it by raising, in the same transaction."""
        with self._assignments.writing() as stored:
            current = stored.get(assignment.id)
            if current is None or current.state not in SUBMITTABLE:
                log.debug("Ignored a result for %s, which has ended", assignment.id)
                return
            if guard:
                guard(stored)
            state = "submitted" if current.state == "leased" else "late"
            stored.update(replace(current, state=state, result=result, submitted=time.time()))
            stored.remove_draft(current)

    def mark(
        self, assignment: Assignment, state: str, reason: str = "", only_from: Collection[str] = (), **found: object
    ) -> bool:
        """Sets the state, and adds `found` to the result. Returns False if it is in none of the states `only_from`."""
        with self._assignments.writing() as stored:
            current = stored.get(assignment.id)
            if current is None or (only_from and current.state not in only_from):
                return False
            if state == "wrong" and assignment.given.get("gold"):
                stored.count_mistake(current.worker)
            stored.update(replace(current, state=state, reason=reason.replace("\0", ""), result=current.result | found))
        log.debug("Assignment %s went from %s to %s", assignment.id, current.state, state)
        return True


def _add_copy(stored: AssignmentTransaction, original: Assignment) -> Assignment:
    """Opens the same work again, at the same place in the queue."""
    return stored.add(original.campaign, original.kind, original.key, original.given, original.created)


def _subject_of(key: str) -> str:
    return key.partition("#")[0]


def _first_free(stored: AssignmentTransaction, campaign: Campaign, worker: str, kinds: list[str]) -> Assignment | None:
    """The oldest that this worker may have. Nobody gets a subject twice: who handed in "t1#1" is not given "t1#2"."""
    subjects_done = {_subject_of(key) for key in stored.keys_of(worker, HANDED_IN)}
    for assignment_id, key, given in stored.free(campaign.name, kinds, OFFERS_READ):
        barred = json.loads(given).get("not", ())
        if worker not in barred and _subject_of(key) not in subjects_done:
            return stored.get(assignment_id)
    return None


def _add_gold_if_due(
    stored: AssignmentTransaction, campaign: Campaign, worker: str, kind: str, done: list[Assignment]
) -> Assignment | None:
    """Opens a task with a known answer, which looks like any other, as a worker's 2nd, 7th, 12th... of a kind."""
    alike = [each for each in done if each.kind == kind]
    if kind not in ("check", "fill") or len(alike) % GOLD_EVERY != 1:
        return None
    tasks_done = {each.given.get("task") for each in alike}
    for gold in campaign.gold:
        gold_kind, _, task = gold.partition(":")
        if gold_kind == kind and task not in tasks_done:
            return stored.add(campaign.name, kind, f"gold/{task}/{worker}", {"task": task, "gold": True})
    return None
