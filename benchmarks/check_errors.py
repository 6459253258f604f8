"""How often a bundle's checks are wrong: right attempts by other routes must succeed, and wrong ones must not.

python benchmarks/check_errors.py BUNDLE    a bundle made by `task expand`, with at least 10 tasks for each template

Attempts are made from each task's demonstration, and every action goes through the public environment.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace

import wobrec
from task_builder.authoring.binding import bind
from task_builder.authoring.drafts import slots_of
from task_builder.authoring.substitution import substitute
from task_builder.running.oracle import Follower, solution

TASKS = 10
TASKS_TRIED_RIGHTLY = 3
TYPING = ("text_input", "type")


def wrong_attempts(task, steps, other):
    slots = slots_of(task)
    bound = bind(slots, steps)
    for name in (each for each in task.slots if other.slots[each] != task.slots[each] and bound[each]):
        yield "one slot wrong", substitute(steps, slots, bound, task.slots | {name: other.slots[name]}), None
    alike = [slot for slot in slots if slot.type == slots[0].type]
    if len(alike) > 1 and alike[0].value != alike[1].value:
        swapped = {alike[0].name: alike[1].value, alike[1].name: alike[0].value}
        yield "two swapped", substitute(steps, slots, bound, task.slots | swapped), None
    yield "not submitted", steps[:-1], None
    if task.check.kind == "answer":
        yield "a neighbouring element", steps, neighbour


def right_attempts(task, steps):
    last = max((place for place, step in enumerate(steps) if step.kind == "text_input"), default=None)
    yield "with pauses", [each for step in steps for each in (step, wobrec.Step("noop"))][:-1], None
    if last is not None:
        yield "pasting", [replace(step, pasted=True) for step in steps], None
        yield (
            "fixing a typo",
            [*steps[:last], replace(steps[last], value=steps[last].value + "x", pasted=True), *steps[last:]],
            None,
        )
        if last == len(steps) - 2 and steps[last].element.tag == "input":
            yield "Enter for the click", [*steps[:-1], wobrec.Step("press", value="Enter")], None
    inputs = [
        place for place, step in enumerate(steps[:-1]) if step.kind in (*TYPING, "change") and step.url == steps[-1].url
    ]
    if len(inputs) > 1 and inputs[-1] - inputs[-2] == 1:
        yield (
            "another order",
            [*steps[: inputs[-2]], steps[inputs[-1]], steps[inputs[-2]], *steps[inputs[-1] + 1 :]],
            None,
        )
    if task.check.kind == "answer":
        yield "as text", steps, lambda task, _: wobrec.Step("answer", value=f" {task.check.texts[0].upper()} ")


def neighbour(task, observation):
    """The element nearest to the answer that says something else."""
    x, y, *_ = task.check.elements[0].box
    others = (node for node in observation["dom"] if node["text"] and node["text"] not in task.check.texts)
    return wobrec.Step("answer", min(others, key=lambda node: abs(node["box"][0] - x) + abs(node["box"][1] - y))["uid"])


def succeeds(env, task, steps, answer):
    observation, info = env.reset(seed=3, options={"task": task.id})
    follower = Follower(solution(task, steps))
    ended = False
    while not ended and (action := follower.next(observation["error"])) is not None:
        if answer and action and getattr(action[0], "kind", "") == "answer":
            action = answer(task, observation)
        observation, _, terminated, truncated, info = env.step(action)
        ended = terminated or truncated
    return info["success"]


bundle = wobrec.load(sys.argv[1])
templates = defaultdict(list)
for task in bundle.tasks:
    templates[task.template].append(task)
print("| template | wrong attempts | false successes | right attempts | false failures |\n|---|---|---|---|---|")
with bundle.env(observe=["dom"]) as env:
    for template, tasks in templates.items():
        counts = Counter()
        for place, task in enumerate(tasks[:TASKS]):
            steps = list(bundle.demonstration(task.id).steps)
            attempts = [(False, *each) for each in wrong_attempts(task, steps, tasks[place - 1])]
            if place < TASKS_TRIED_RIGHTLY:
                attempts += [(True, *each) for each in right_attempts(task, steps)]
            for right, name, attempted, answer in attempts:
                mistaken = succeeds(env, task, attempted, answer) != right
                counts.update({(right, "all"): 1, (right, "mistaken"): mistaken})
                if mistaken:
                    print(f"misjudged: {task.query}: {name}", file=sys.stderr)
        print(
            f"| {template} | "
            f"{' | '.join(str(counts[right, each]) for right in (False, True) for each in ('all', 'mistaken'))} |",
            flush=True,
        )
