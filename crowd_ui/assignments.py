"""The rules by which assignments are offered, leased and submitted. Each change is one transaction.

An assignment goes from "open" to "leased" to "submitted", then to one of the `ASSESSED` states, and after the
requester's review to "approved" or "rejected". It can also end early, as "returned", "expired" or "withdrawn".
One that was withdrawn before anybody took it is opened again if its obstacle goes.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

from crowd_ui.campaigns import Campaign
from crowd_ui.choosing import add_gold_if_due, first_workable, free_for, subject_of
from crowd_ui.obstacles import is_subject_gone, obstacle_to
from storage.database.assignments import AssignmentTransaction
from storage.errors import WobrecError
from storage.records.crowd import Assignment as Assignment
from storage.records.crowd import Decision
from storage.workspace import Workspace

log = logging.getLogger(__name__)

Json = dict[str, Any]
Offer = tuple[str, str, Mapping[str, object]]  # a new assignment's `kind`, `key` and `given`
Worth = Literal["accepted", "wrong", "unusable"]

ASSESSED = ("accepted", "wrong", "unusable", "late")  # of these, only "wrong" counts against a worker
PAID = (*ASSESSED, "approved")
DECIDED = ("approved", "rejected")
HANDED_IN = ("submitted", *PAID, "rejected")
MISTAKEN = ("wrong", "rejected")
SUBMITTABLE = ("leased", "expired")
LONGEST_HOLD = 3  # in leases, for a worker who stays active
SUBJECT_GONE = "What it was about was removed while it was in hand. It is paid all the same."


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

    def offer_again(self, assignment: Assignment, most_turns: int | None = None) -> None:
        """Opens the same work for the other workers, once, unless its subject has had `most_turns`.

        If the assignment is rejected, the new one is on offer only while that decision stands.
        """
        if assignment.given.get("gold"):
            return
        subject = subject_of(assignment.key)
        key = f"{subject}#after-{assignment.id}"
        given = assignment.given | {"replaces": assignment.id} if assignment.state == "rejected" else assignment.given
        with self._assignments.writing() as stored:
            turns = {each.key for each in stored.all(under=f"{subject}#", campaign=assignment.campaign)}
            if key not in turns and (most_turns is None or len(turns) < most_turns):
                stored.add(assignment.campaign, assignment.kind, key, given, assignment.created)

    def refresh_offers(self, candidates: Iterable[Assignment] = ()) -> None:
        """Withdraws those of the `candidates` that are open and have an obstacle, and reopens all that have none."""
        with self._assignments.reading() as stored:
            reopened = [each for each in stored.all(["withdrawn"], worker="") if not obstacle_to(stored, each)]
        if not (changing := [*candidates, *reopened]):
            return
        with self._assignments.writing() as stored:
            for each in changing:
                current = stored.get(each.id)
                if current and current.state in ("open", "withdrawn") and not current.worker:
                    obstacle = obstacle_to(stored, current)
                    stored.update(replace(current, state="withdrawn" if obstacle else "open", reason=obstacle))

    def end_if_gone(self, assignment: Assignment) -> Assignment:
        """The assignment as it stands. If its task or report has been removed, it ends, and its holder is paid."""
        with self._assignments.reading() as stored:
            if assignment.state not in SUBMITTABLE or not is_subject_gone(stored, assignment):
                return assignment
        with self._assignments.writing() as stored:
            current = stored.get(assignment.id) or assignment
            return _cut_short(stored, current) if current.state in SUBMITTABLE else current

    def erase(self, assignment: Assignment) -> None:
        """Empties an assignment that rests on deleted work. Whoever handed it in, or holds it, is still paid."""
        with self._assignments.writing() as stored:
            current = stored.get(assignment.id)
            if current is None:
                return
            if current.state in SUBMITTABLE:
                current = _cut_short(stored, current)
            state = {"open": "withdrawn", "submitted": "unusable"}.get(current.state, current.state)
            reason = SUBJECT_GONE if current.reason == SUBJECT_GONE else "The work that it rested on was deleted."
            stored.update(replace(current, state=state, reason=reason, given={"erased": True}, result={}))
            stored.blank_decisions(current)
            stored.remove_draft(current)

    def get(self, assignment_id: str) -> Assignment | None:
        if not assignment_id.isalnum():  # it may come from a URL, and PostgreSQL refuses a NUL
            return None
        with self._assignments.reading() as stored:
            return stored.get(assignment_id)

    def all(self, states: Collection[str] = (), under: str = "", **equal: str) -> list[Assignment]:
        """Oldest first. `under` is the start of their keys, and `equal` has the values of other fields."""
        with self._assignments.reading() as stored:
            return stored.all(states, under, **equal)

    def mentioning(self, name: str) -> list[Assignment]:
        """Those whose input or result has this id of a task, a report, a visit or a worker."""
        with self._assignments.reading() as stored:
            return stored.mentioning(name)

    def decisions(self, **equal: str) -> list[Decision]:
        """The history of review, oldest first, of the assignments whose fields have these values."""
        with self._assignments.reading() as stored:
            return stored.decisions(**equal)

    def progress(self, campaign: str) -> dict[str, Counter[str]]:
        """How many of each kind are in each state."""
        with self._assignments.reading() as stored:
            return stored.counts(campaign)

    def free_kinds(self, campaign: Campaign, worker: str, kinds: Iterable[str]) -> list[str]:
        """Those of `kinds` of which this worker could lease one now."""
        with self._assignments.reading() as stored:
            return [
                kind
                for kind in kinds
                if any(not obstacle_to(stored, each) for each in free_for(stored, campaign, worker, [kind], HANDED_IN))
            ]

    def lease(self, campaign: Campaign, worker: str, kinds: list[str], limited: bool = True) -> Assignment:
        """Gives a worker the oldest free assignment. They hold one at a time, so asking again gives the same."""
        if leased := self._lease(campaign, worker, kinds, limited):
            return leased
        raise Unavailable("Nothing of that kind is free now. Others may have taken it; more may come.")

    def _lease(self, campaign: Campaign, worker: str, kinds: list[str], limited: bool) -> Assignment | None:
        """Returns None if nothing is free: an error would roll back what was withdrawn on the way."""
        with self._assignments.writing() as stored:
            own = stored.all(campaign=campaign.name, worker=worker)
            for each in own:
                if each.state == "leased":
                    return each
            done = [each for each in own if each.state in HANDED_IN]
            if limited and len(done) >= campaign.per_worker:
                raise Unavailable("You have reached the limit for one worker. Thank you!")
            chosen = first_workable(stored, free_for(stored, campaign, worker, kinds, HANDED_IN))
            if chosen is None:
                return None
            if gold := add_gold_if_due(stored, campaign, worker, chosen.kind, done):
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
            stored.remove_draft(current)
            if reoffer and not assignment.given.get("gold"):
                barred = [*current.given.get("not", ()), current.worker]
                _add_copy(stored, replace(current, given=current.given | {"not": barred}))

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
            if current and current.state in SUBMITTABLE:
                if guard:
                    guard(stored)
                state = "submitted" if current.state == "leased" else "late"
                stored.update(replace(current, state=state, result=result, submitted=time.time()))
                stored.remove_draft(current)
                return
        log.debug("Ignored a result for %s, which has ended", assignment.id)
        was_deleted = current is None or current.given.get("erased")
        if was_deleted and (visit := self.workspace.visit(result.get("visit", ""))):
            self.workspace.discard_visit(visit)

    def mark(
        self, assignment: Assignment, state: str, reason: str = "", only_from: Collection[str] = (), **found: object
    ) -> bool:
        """Sets the state, and adds `found` to the result. Returns False if it is in none of the states `only_from`."""
        with self._assignments.writing() as stored:
            current = stored.get(assignment.id)
            if current is None or current.given.get("erased") or (only_from and current.state not in only_from):
                return False
            _move(stored, replace(current, result=current.result | found), state, reason)
        return True

    def decide(self, assignment_id: str, action: str, reason: str = "") -> Assignment:
        """Stores a decision, which is "approved", "rejected" or "undone". Undoing brings back the assessment."""
        with self._assignments.writing() as stored:
            current = stored.get(assignment_id)
            if current is None or current.state not in (*ASSESSED, *DECIDED):
                raise WobrecError(f"{assignment_id} is not ready for review. It is unknown, or not yet assessed.")
            reason = reason.replace("\0", "")
            if (current.state, current.reason) == (action, reason):
                return current
            state, new_reason = _assessment_of(stored, current) if action == "undone" else (action, reason)
            stored.add_decision(Decision(current.id, time.time(), action, reason, current.state, current.reason))
            return _move(stored, current, state, new_reason)


def _assessment_of(stored: AssignmentTransaction, decided: Assignment) -> tuple[str, str]:
    """The state and the reason that an assignment had before the requester's decisions."""
    if decided.state not in DECIDED:
        raise WobrecError(f"{decided.id} has no decision to undo. It awaits review.")
    for decision in reversed(stored.decisions(id=decided.id)):
        if decision.earlier_state not in DECIDED:
            return decision.earlier_state, decision.earlier_reason
    return "unusable", "Its assessment was not kept."  # it was decided before decisions had a history


def _move(stored: AssignmentTransaction, assignment: Assignment, state: str, reason: str) -> Assignment:
    """Sets the state. A gold task counts as a mistake for as long as it is wrong or rejected."""
    was_mistake = assignment.state in MISTAKEN
    if assignment.given.get("gold") and was_mistake != (state in MISTAKEN):
        stored.count_mistakes(assignment.worker, -1 if was_mistake else 1)
    moved = replace(assignment, state=state, reason=reason.replace("\0", ""))
    stored.update(moved)
    log.debug("Assignment %s went from %s to %s", assignment.id, assignment.state, state)
    return moved


def _cut_short(stored: AssignmentTransaction, held: Assignment) -> Assignment:
    """Ends one that cannot be finished, through no fault of its worker, who is paid unless they had left."""
    now = time.time()
    if held.state == "leased" and held.expires >= now:
        return _move(stored, replace(held, submitted=now), "unusable", SUBJECT_GONE)
    return _move(stored, held, "withdrawn", "What it was about was removed.")


def _add_copy(stored: AssignmentTransaction, original: Assignment) -> Assignment:
    """Opens the same work again, at the same place in the queue."""
    return stored.add(original.campaign, original.kind, original.key, original.given, original.created)
