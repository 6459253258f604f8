"""Group-based reinforcement learning, with episodes that branch from a snapshot.

    python examples/group_rl.py flights.wob --from cloned --out tuned

Each round, the policy plays one episode to find a place to branch from. A group of environments is restored to that
place, and each plays on to its end. The update makes the episodes that beat the group's mean likelier, and the others
less likely, so no critic is needed. It needs the `train` extra.
"""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any, NamedTuple

import click
import torch

import wobrec
from wobrec.training import training_split
from wobrec.training.checkpoints import Training
from wobrec.training.features import Sight, see
from wobrec.training.moves import KEYED, POINTING, START_POINTER, pointer_after, step_of
from wobrec.training.network import Policy
from wobrec.training.playing import Drawn, draw, has_verdict, sights_in
from wobrec.training.reinforcing import SEEDS

RATE = 1e-3
PASSES = 3  # over each group, since playing it costs far more than learning from it
CLIP = 0.2  # as in PPO: a group stops pushing a move once its chance has changed by this share
# Rewards that differ by less are taken as equal. Dividing by their spread would blow a trifle up into a lesson.
LEAST_SPREAD = 0.05
SAVE_ROUNDS = 10


class Branch(NamedTuple):
    """A place in an episode. The pointer is the model's own memory, which the snapshot does not hold."""

    snapshot: dict[str, Any]
    pointer: tuple[float, float]


@dataclass
class Episode:
    """What the policy saw and did from the branch on. `reward` stays None if the episode is undecided or crashes."""

    sights: list[Sight] = field(default_factory=list)
    drawn: list[Drawn] = field(default_factory=list)
    reward: float | None = None


def find_branches(env: Any, policy: Policy, seed: int, chance: torch.Generator) -> list[Branch]:
    """Plays one episode, and returns the place before each of its steps."""
    seen, info = env.reset(seed=seed)
    branches = []
    pointer = START_POINTER
    has_ended = "lost" in info
    while not has_ended:
        branches.append(Branch(env.snapshot(), pointer))
        sight = see(seen["screenshot"], seen["dom"], seen["query"], seen["slots"], pointer)
        (drawn,) = draw(policy, [sight], chance)
        step = step_of(*drawn, sight)
        pointer = pointer_after(step, None, pointer)
        seen, _, terminated, truncated, info = env.step(step)
        # After a miss, every failure in a group would be undecided.
        has_ended = terminated or truncated or any(miss["needed"] for miss in info["misses"])
    return branches


def pick_branch(branches: Sequence[Branch], picker: random.Random) -> Branch:
    """An early one is likelier. It has more moves left to learn from, and the episode is less often lost by then."""
    steps_left = range(len(branches), 0, -1)
    return picker.choices(branches, weights=steps_left)[0]


def play_group(envs: Any, policy: Policy, branch: Branch, chance: torch.Generator) -> list[Episode]:
    """Restores every environment to the branch, and plays each to its end."""
    seen, _ = envs.restore(branch.snapshot)
    group = [Episode() for _ in range(envs.num_envs)]
    pointers = [branch.pointer] * envs.num_envs
    playing = list(range(envs.num_envs))
    while playing:
        sights = sights_in(seen, pointers)
        steps: list[wobrec.Step | None] = [None] * envs.num_envs  # those that have ended ignore theirs
        for place, drawn in zip(playing, draw(policy, [sights[place] for place in playing], chance), strict=True):
            group[place].sights.append(sights[place])
            group[place].drawn.append(drawn)
            steps[place] = step = step_of(*drawn, sights[place])
            pointers[place] = pointer_after(step, None, pointers[place])
        seen, rewards, terminated, truncated, infos = envs.step(steps)
        ended = [place for place in playing if terminated[place] or truncated[place]]
        for place in ended:
            playing.remove(place)
            if has_verdict(infos, place):
                group[place].reward = float(rewards[place])
    return group


def advantages_in(group: Sequence[Episode]) -> list[tuple[Episode, float]]:
    """How far each episode with a verdict beat their mean. Empty if none did better than another."""
    decided = [(episode, episode.reward) for episode in group if episode.reward is not None]
    rewards = [reward for _, reward in decided]
    if len(rewards) < 2 or max(rewards) - min(rewards) < LEAST_SPREAD:
        return []
    mean, spread = fmean(rewards), pstdev(rewards)
    return [(episode, (reward - mean) / spread) for episode, reward in decided]


def learn_from(training: Training, group: Sequence[Episode]) -> bool:
    """Makes the group's better episodes likelier. Returns False if it had nothing to teach."""
    scored = advantages_in(group)
    if not scored:
        return False
    advantage_by_move = [advantage for episode, advantage in scored for _ in episode.drawn]
    when_played = None
    for _ in range(PASSES):
        now = torch.cat([log_chances(training.policy, episode) for episode, _ in scored])
        if when_played is None:
            when_played = now.detach()
        ratios = (now - when_played).exp()
        advantages = now.new_tensor(advantage_by_move)
        gains = torch.minimum(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
        training.learn(-gains.sum() / len(scored))
    return True


def log_chances(policy: Policy, episode: Episode) -> torch.Tensor:
    """How likely the policy is to make each of the episode's moves. A head counts only where the action used it."""
    outputs = policy(episode.sights)
    moves = []
    for row, drawn in enumerate(episode.drawn):
        move = outputs.action[row, drawn.action]
        if drawn.action in POINTING:
            move = move + outputs.cell[row, drawn.cell]
        if drawn.action in KEYED:
            move = move + outputs.choice[row, drawn.choice]
        moves.append(move)
    return torch.stack(moves)


@click.command()
@click.argument("path", metavar="BUNDLE")
@click.option("--from", "start", type=click.Path(path_type=Path), help="A checkpoint of `wobrec train bc`.")
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A checkpoint that is there resumes.")
@click.option("--split", help="The tasks to learn from [default: train, or all if there is no such split].")
@click.option("--episodes", type=click.IntRange(1), default=2000, show_default=True, help="In all groups together.")
@click.option("--group", "size", type=click.IntRange(2), default=8, show_default=True, help="Episodes in a group.")
@click.option("--max-steps", type=click.IntRange(1), default=15, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def main(
    path: str, start: Path | None, out: Path, split: str | None, episodes: int, size: int, max_steps: int, seed: int
) -> None:
    """Improve the World of Bits model by comparing episodes that branch from the same place."""
    bundle = wobrec.load(path)
    torch.manual_seed(seed)
    training = Training(out, "rl", RATE, start=start)
    done = training.history.done("rl")
    chance = torch.Generator().manual_seed(seed + done)
    picker = random.Random(seed + done)
    options = {"split": training_split(bundle, split), "max_steps": max_steps}
    unsaved: list[Episode] = []
    updates = 0
    saved_at = time.monotonic()
    with bundle.env(**options) as env, bundle.vector_env(size, autoreset=False, **options) as envs:
        while done < episodes:
            group = [Episode() for _ in range(size)]  # with no verdicts, if the first page crashes
            if branches := find_branches(env, training.policy, picker.randrange(*SEEDS), chance):
                group = play_group(envs, training.policy, pick_branch(branches, picker), chance)
            if learn_from(training, group):
                updates += 1
            done += size
            unsaved += group
            if len(unsaved) >= SAVE_ROUNDS * size or done >= episodes:
                mean_reward = fmean(each.reward or 0 for each in unsaved)
                left_out = sum(each.reward is None for each in unsaved)
                click.echo(f"{done} episodes: mean reward {mean_reward:.2f}, {updates} updates, {left_out} left out")
                training.save(done, mean_reward, time.monotonic() - saved_at)
                unsaved = []
                updates = 0
                saved_at = time.monotonic()
    training.plot()


if __name__ == "__main__":
    try:
        main()
    except wobrec.WobrecError as error:
        raise SystemExit(f"Error: {error}") from None
