"""Behavioural cloning."""

import math
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from recorder.browser.observe import decode
from storage.errors import WobrecError
from task_builder.examples import bundle_examples
from wobrec.bundle import Bundle
from wobrec.training.checkpoints import Training
from wobrec.training.features import Sight, see
from wobrec.training.moves import Move, move_of, pointer_after
from wobrec.training.network import Policy, Shape, by_screen

BATCH = 16
RATE = 2e-3
LEAST_BATCHES = 20  # in an epoch, so that a few demonstrations are learned too
Lesson = tuple[Sight, Move]


def lessons_in(bundle: Bundle, split: str | None) -> tuple[list[Lesson], int]:
    """With the number of steps that the model has no way to make."""
    bundle.split(split)
    lessons, skipped, pointer = [], 0, (0.0, 0.0)
    for example in bundle_examples(bundle.files, split):
        pointer = pointer if example.earlier else (0.0, 0.0)
        picture = example.screenshot
        sight = see(decode(picture), example.dom, example.query, example.task.slots, pointer) if picture else None
        if sight and (move := move_of(example.step, example.target, sight)):
            lessons.append((sight, move))
        else:
            skipped += 1
        pointer = pointer_after(example.step, example.target, pointer)
    return lessons, skipped


def cloning_loss(policy: Policy, lessons: Sequence[Lesson]) -> torch.Tensor:
    """Any cell of the target is right, and so is any choice that types the same text."""
    losses = []
    for group in by_screen([sight for sight, _ in lessons]):
        outputs, moves = policy([lessons[place][0] for place in group]), [lessons[place][1] for place in group]
        likelihood = outputs.action[range(len(moves)), [move.action for move in moves]]
        for scores, right in (
            (outputs.cell, [m.cells.ravel() for m in moves]),
            (outputs.choice, [m.choices for m in moves]),
        ):
            wrong = ~torch.from_numpy(np.array(right)).to(scores.device)
            likelihood = likelihood + scores.masked_fill(wrong, -1e9).logsumexp(1)
        losses.append(-likelihood)
    return torch.cat(losses).mean()


def clone(
    bundle: Bundle,
    split: str | None,
    out: Path,
    shape: Shape,
    epochs: int,
    seed: int,
    progress: Callable[[int, int], None],
) -> dict[str, Any]:
    lessons, skipped = lessons_in(bundle, split)
    if not lessons:
        raise WobrecError(
            "The bundle has no demonstration to learn from. Add an agent's successes with `wobrec import RUN`, "
            "and export again."
        )
    torch.manual_seed(seed)
    training = Training(out, "bc", RATE, shape)
    for epoch in range(training.history.done("bc"), epochs):
        began, losses = time.monotonic(), []
        order = lessons * math.ceil(LEAST_BATCHES * BATCH / len(lessons))
        random.Random(f"{seed} {epoch}").shuffle(order)
        for first in range(0, len(order), BATCH):
            through = (epoch + first / len(order)) / epochs
            training.optimiser.param_groups[0]["lr"] = RATE * min(1, 2 * (1 - through))
            training.learn(loss := cloning_loss(training.policy, order[first : first + BATCH]))
            losses.append(loss.item())
        training.save(epoch + 1, float(np.mean(losses)), time.monotonic() - began)
        progress(epoch + 1, epochs)
    training.plot()
    history = training.history
    return {
        "examples": len(lessons),
        "skipped": skipped,
        "epochs": history.done("bc"),
        "loss": history.curves["bc"][-1][1],
        "seconds": history.seconds,
    }
