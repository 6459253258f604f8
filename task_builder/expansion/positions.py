"""Finding the buttons of a demonstration that an expansion can tell from their like only by position."""

from collections.abc import Iterator

from replay_server.index.index import Index
from storage.records.tasks import Task
from task_builder.authoring.binding import bind
from task_builder.authoring.drafts import slots_of
from task_builder.examples import dom_before


def choices_by_position(task: Task, index: Index) -> Iterator[str]:
    """A warning for each write by one of a list's like buttons, where no slot says which.

    That suits "Remove the first comment on {issue}". For "Remove the spam on {issue}", it may remove something else.
    """
    steps = index.recording.steps[task.visit]
    named = {use.step for uses in bind(slots_of(task, index), steps).values() for use in uses}
    writing = {each.step for each in index.timelines[task.visit].writes if each.deliberate}
    for place, step in enumerate(steps):
        button = step.element
        if place in named or place not in writing or button is None or not (button.context or button.card):
            continue
        alike = sum((node["tag"], node["name"]) == (button.tag, button.name) for node in dom_before(step, index.blob))
        if alike > 1:
            yield (
                f'The demonstration presses one of {alike} buttons "{button.name}", and no slot says which. Each row '
                "takes the one in the same position. If the query means a certain item, make its name a slot."
            )
