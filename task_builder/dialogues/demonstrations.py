"""Ordinary demonstrations as dialogues: the query is the instructor's one line, and the answer is the reply."""

from collections.abc import Sequence
from dataclasses import replace

from storage.records.demonstration import Step, Utterance
from storage.records.recording import Recording, Visit
from storage.records.tasks import Task
from task_builder.checks.base import check_of

ANSWER_PREFIX = "Answer: "  # WebLINX scores a line of digits alone as wrong, even when it is right
LINE_GAP = 0.001  # seconds between a line and the step next to it


def as_dialogues(recording: Recording, tasks: Sequence[Task]) -> Recording:
    """The recording, with lines in every visit that demonstrates one of these tasks.

    A visit that demonstrates several is there once for each. The second and later are named "VISIT-TASK".
    """
    at_home: dict[str, list[Task]] = {}
    for task in tasks:
        at_home.setdefault(task.visit, []).append(task)
    by_id = {task.id: task for task in tasks}
    visits = []
    steps = dict(recording.steps)
    for visit in recording.visits:
        shown = [by_id[visit.task]] if visit.task in by_id else at_home.get(visit.id, [])
        if not shown or not steps[visit.id]:
            visits.append(visit)
            continue
        for place, task in enumerate(shown[:1] if visit.utterances else shown):
            name = f"{visit.id}-{task.id}" if place else visit.id
            steps[name] = steps[visit.id]
            visits.append(replace(visit, id=name, utterances=_lines(visit, steps[name], task)))
    return replace(recording, visits=visits, steps=steps)


def _lines(visit: Visit, steps: Sequence[Step], task: Task) -> tuple[Utterance, ...]:
    """The visit's own lines or else the query, and then the answer unless the navigator has given it."""
    lines = visit.utterances or (Utterance(steps[0].at - LINE_GAP, "instructor", visit.query or task.query),)
    answer = ", ".join(filter(None, map(_answer_in, check_of(task).final_steps())))
    has_answered = lines[-1].speaker == "navigator" and lines[-1].text.startswith(ANSWER_PREFIX)
    if not answer or has_answered:
        return lines
    return (*lines, Utterance(max(steps[-1].at, lines[-1].at) + LINE_GAP, "navigator", ANSWER_PREFIX + answer))


def _answer_in(step: Step) -> str:
    if step.kind != "answer":
        return ""
    return step.value or (step.element.text if step.element else "")
