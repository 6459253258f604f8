"""`train`: teaching the World of Bits model from a bundle."""

from pathlib import Path
from typing import Any

import click

from wobrec.cli import options
from wobrec.cli.terminal import Result, Terminal, command, count


@click.group()
def train() -> None:
    """Train the World of Bits model."""


def _training_options(function: Any) -> Any:
    for option in (
        click.argument("bundle"),
        click.option(
            "--out",
            type=options.PATH,
            required=True,
            help="The checkpoint's folder. If it has one, training resumes from it.",
        ),
        click.option("--split", help="The tasks to learn from [default: train, or all if there is no such split]."),
        click.option(
            "--seed", type=click.IntRange(0), default=0, show_default=True, help="Seeds the training's randomness."
        ),
    ):
        function = option(function)
    return function


@train.command()
@_training_options
@click.option(
    "--epochs",
    type=click.IntRange(1),
    default=30,
    show_default=True,
    help="The total number of epochs, counting those before a resume.",
)
@click.option(
    "--variant",
    type=click.Choice(["global", "local"]),
    default="local",
    show_default=True,
    help="'global' pools the whole screen; 'local' also attends around the pointer.",
)
@click.option(
    "--text-map/--no-text-map",
    default=True,
    show_default=True,
    help="Show the model where the query's words are on the page.",
)
@command
def bc(terminal: Terminal, bundle: str, out: Path, split: str | None, seed: int, epochs: int, **shape: Any) -> Result:
    """Train a model to imitate a bundle's demonstrations (behavioural cloning).

    Example: wobrec train bc flights.wob --out flights-model
    """
    from wobrec.bundle import load
    from wobrec.training import require_torch, training_split

    require_torch()
    from wobrec.training.cloning import clone
    from wobrec.training.network import Shape

    loaded = load(bundle)
    with terminal.progress("Cloning") as progress:
        result = clone(loaded, training_split(loaded, split), out, Shape(**shape), epochs, seed, progress)
    terminal.say(f"Learned from {count(result['examples'], 'step')}; {result['skipped']} had no action of the model's.")
    terminal.say(f"Loss {result['loss']:.3f}. Next: wobrec eval {bundle} --agent {out}")
    return result | {"checkpoint": str(out), "curve": str(out / "curve.png")}


@train.command()
@_training_options
@click.option(
    "--from", "start", type=options.PATH, help="The checkpoint to fine-tune [default: the one at --out, or none]."
)
@click.option(
    "--episodes",
    type=click.IntRange(1),
    default=2000,
    show_default=True,
    help="The total number of episodes, counting those before a resume.",
)
@click.option(
    "--max-steps", type=click.IntRange(1), default=15, show_default=True, help="The most steps in an episode."
)
@options.jobs
@command
def rl(terminal: Terminal, bundle: str, out: Path, split: str | None, **given: Any) -> Result:
    """Improve a model by actor-critic, on a vector environment.

    Example: wobrec train rl flights.wob --from flights-model --out flights-tuned
    """
    from wobrec.bundle import load
    from wobrec.training import require_torch, training_split

    require_torch()
    from wobrec.training.reinforcing import reinforce

    loaded = load(bundle)
    with terminal.progress("Playing") as progress:
        result = reinforce(loaded, training_split(loaded, split), out, progress=progress, **given)
    terminal.say(
        f"Mean reward of the last episodes: {result['mean_reward']:.2f}. Next: wobrec eval {bundle} --agent {out}"
    )
    return result | {"checkpoint": str(out), "curve": str(out / "curve.png")}
