"""Choosing the assignment that a worker gets next, inside the board's transaction."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from crowd_ui.campaigns import Campaign
from crowd_ui.obstacles import obstacle_to, task_obstacle
from storage.database.assignments import AssignmentTransaction
from storage.records.crowd import Assignment

GOLD_EVERY = 5
OFFERS_READ = 500  # how far down the queue we look for one that a worker may have


def subject_of(key: str) -> str:
    return key.partition("#")[0]


def free_for(
    stored: AssignmentTransaction, campaign: Campaign, worker: str, kinds: list[str], done_states: Collection[str]
) -> Iterator[Assignment]:
    """Those that this worker may have, oldest first. Nobody gets a subject twice, such as "t1#1" and "t1#2"."""
    subjects_done = {subject_of(key) for key in stored.keys_of(worker, done_states)}
    for assignment_id, key, given in stored.free(campaign.name, kinds, OFFERS_READ):
        barred = json.loads(given).get("not", ())
        if worker not in barred and subject_of(key) not in subjects_done and (free := stored.get(assignment_id)):
            yield free


def first_workable(stored: AssignmentTransaction, free: Iterable[Assignment]) -> Assignment | None:
    """The first that has no obstacle. The open ones before it are withdrawn."""
    for each in free:
        obstacle = obstacle_to(stored, each)
        if not obstacle:
            return each
        if each.state == "open":
            stored.update(replace(each, state="withdrawn", reason=obstacle))
    return None


def add_gold_if_due(
    stored: AssignmentTransaction, campaign: Campaign, worker: str, kind: str, done: list[Assignment]
) -> Assignment | None:
    """Opens a task with a known answer, which looks like any other, as a worker's 2nd, 7th, 12th... of a kind."""
    alike = [each for each in done if each.kind == kind]
    if kind not in ("check", "fill") or len(alike) % GOLD_EVERY != 1:
        return None
    tasks_done = {each.given.get("task") for each in alike}
    for gold in campaign.gold:
        gold_kind, _, task = gold.partition(":")
        if gold_kind == kind and task not in tasks_done and not task_obstacle(stored, task):
            return stored.add(campaign.name, kind, f"gold/{task}/{worker}", {"task": task, "gold": True})
    return None
