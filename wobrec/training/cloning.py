"""Behavioural cloning: training the model to make the moves of the demonstrations."""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from recorder.browser.observe import decode
from storage.errors import WobrecError
from task_builder.examples import bundle_examples
from wobrec.bundle import Bundle
from wobrec.training.checkpoints import Training
from wobrec.training.features import Sight, see
from wobrec.training.moves import START_POINTER, Move, move_of, pointer_after
from wobrec.training.network import Policy, Shape, by_screen

log = logging.getLogger(__name__)

BATCH = 16
RATE = 2e-3
LEAST_BATCHES = 20  # in an epoch, so that a few demonstrations are learned too


class Lesson(NamedTuple):
    """What a demonstrator saw, and did."""

    sight: Sight
    move: Move


def lessons_in(bundle: Bundle, split: str | None) -> tuple[list[Lesson], int]:
    """The lessons in a split's demonstrations, and the number of steps that the model has no way to make."""
    bundle.split(split)  # raises if it has no tasks
    lessons = []
    skipped = 0
    pointer = START_POINTER
    for example in bundle_examples(bundle.files, split):
        if not example.earlier:  # a new demonstration begins
            pointer = START_POINTER
        picture = example.screenshot
        sight = see(decode(picture), example.dom, example.query, example.task.slots, pointer) if picture else None
        if sight and (move := move_of(example.step, example.target, sight)):
            lessons.append(Lesson(sight, move))
        else:
            skipped += 1
        pointer = pointer_after(example.step, example.target, pointer)
    log.debug("Found %d steps to learn from, and %d that the model cannot make", len(lessons), skipped)
    return lessons, skipped


def cloning_loss(policy: Policy, lessons: Sequence[Lesson]) -> torch.Tensor:
    """Any cell of the target is right, and so is any choice that types the same text."""
    losses = []
    for group in by_screen([lesson.sight for lesson in lessons]):
        outputs = policy([lessons[place].sight for place in group])
        moves = [lessons[place].move for place in group]
        action = outputs.action[range(len(moves)), [move.action for move in moves]]
        cell = _log_chance_of_any(outputs.cell, [move.cells.ravel() for move in moves])
        choice = _log_chance_of_any(outputs.choice, [move.choices for move in moves])
        losses.append(-(action + cell + choice))
    return torch.cat(losses).mean()


def _log_chance_of_any(log_chances: torch.Tensor, right: Sequence[NDArray[np.bool_]]) -> torch.Tensor:
    """For each row, the log of the summed chances of the entries that `right` marks."""
    wrong = ~torch.from_numpy(np.array(right)).to(log_chances.device)
    return log_chances.masked_fill(wrong, -1e9).logsumexp(1)


def clone(
    bundle: Bundle,
    split: str | None,
    out: Path,
    shape: Shape,
    epochs: int,
    seed: int,
    progress: Callable[[int, int], None],
) -> dict[str, Any]:
    """Trains the checkpoint at `out` until it has had `epochs` in all."""
    lessons, skipped = lessons_in(bundle, split)
    if not lessons:
        raise WobrecError(
            "The bundle has no demonstration to learn from. Add an agent's successes with `wobrec import RUN`, "
            "and export again."
        )
    torch.manual_seed(seed)
    training = Training(out, "bc", RATE, shape)
    for epoch in range(training.history.done("bc"), epochs):
        began = time.monotonic()
        losses = []
        order = lessons * math.ceil(LEAST_BATCHES * BATCH / len(lessons))
        random.Random(f"{seed} {epoch}").shuffle(order)
        for first in range(0, len(order), BATCH):
            # The rate holds for the first half of the training, and then falls evenly to zero.
            through = (epoch + first / len(order)) / epochs
            training.optimiser.param_groups[0]["lr"] = RATE * min(1, 2 * (1 - through))
            loss = cloning_loss(training.policy, order[first : first + BATCH])
            training.learn(loss)
            losses.append(loss.item())
        training.save(epoch + 1, float(np.mean(losses)), time.monotonic() - began)
        progress(epoch + 1, epochs)
    training.plot()
    history = training.history
    return {
        "examples": len(lessons),
        "skipped": skipped,
        "epochs": history.done("bc"),
        "loss": history.latest("bc"),
        "seconds": history.seconds,
    }
