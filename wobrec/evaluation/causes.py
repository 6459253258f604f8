"""Why an episode earned no success."""

from typing import Literal

from wobrec.evaluation.trajectories import Played

Cause = Literal["wrong", "undecided", "gave_up", "step_limit", "agent_error", "crash", "unrecorded"]

# In the order in which they are shown.
MEANINGS: dict[Cause, str] = {
    "wrong": "It finished, and the outcome is not what the task asks for.",
    "undecided": "It left the recording in a way that may have been right.",
    "gave_up": "It stopped acting, or said that a task that can be done cannot.",
    "step_limit": "It was still acting when its steps ran out.",
    "agent_error": "Its code raised, or its model gave no usable reply.",
    "crash": "The browser crashed or hung, or the judge failed.",
    "unrecorded": "An earlier version of wobrec played it, and did not keep the cause.",
}


def cause_of(played: Played) -> Cause | None:
    """None for a success."""
    if played.success:
        return None
    if played.lost:
        return "crash"
    if played.agent_error:
        return "agent_error"
    if played.undecided:
        return "undecided"
    if played.stopped_by == "verdict":
        return "wrong"
    return played.stopped_by or "unrecorded"


def in_words(cause: str) -> str:
    return "cause not kept" if cause == "unrecorded" else cause.replace("_", " ")
