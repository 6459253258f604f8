"""Advantage actor-critic on the vector environment."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch

from wobrec.bundle import Bundle
from wobrec.training.checkpoints import Training
from wobrec.training.cloning import cloning_loss, lessons_in
from wobrec.training.features import Sight
from wobrec.training.moves import KEYED, POINTING, START_POINTER, pointer_after, step_of
from wobrec.training.network import Policy, by_screen
from wobrec.training.playing import Drawn, draw, has_verdict, sights_in

RATE = 3e-4
# Near 1, so that a quick and partly right episode does not outrank a right one that takes a few more steps.
DISCOUNT = 0.99
ENTROPY_WEIGHT = 0.002
CLONING_WEIGHT = 0.1
CLONING_LESSONS = 8  # in each update
UPDATE_STEPS = 32  # the least that an update learns from, but for the last
SAVE_EPISODES = 100
SEEDS = (10**6, 10**9)  # far from those that evaluations use


class Experience(NamedTuple):
    """One step of a finished episode, with the episode's reward discounted back to it."""

    sight: Sight
    drawn: Drawn
    discounted_reward: float


@dataclass
class _Rollout:
    """The episode that one of the environments is playing."""

    steps: list[tuple[Sight, Drawn]] = field(default_factory=list)
    pointer: tuple[float, float] = START_POINTER
    has_ended: bool = False

    def experiences(self, reward: float) -> list[Experience]:
        last_first = enumerate(reversed(self.steps))
        return [Experience(sight, drawn, reward * DISCOUNT**age) for age, (sight, drawn) in last_first]


def actor_critic_loss(policy: Policy, experiences: Sequence[Experience]) -> torch.Tensor:
    """The critic's error, less each head's gain. A head counts only where the action used it."""
    losses = []
    for group in by_screen([sight for sight, _, _ in experiences]):
        sights, drawn, rewards = zip(*(experiences[place] for place in group), strict=True)
        actions, cells, choices = zip(*drawn, strict=True)
        outputs = policy(sights)
        advantage = outputs.value.new_tensor(rewards) - outputs.value
        uses_cell = advantage.new_tensor([action in POINTING for action in actions])
        uses_choice = advantage.new_tensor([action in KEYED for action in actions])
        losses.append(
            advantage.square() / 2
            - _gain(outputs.action, actions, advantage)
            - _gain(outputs.cell, cells, advantage) * uses_cell
            - _gain(outputs.choice, choices, advantage) * uses_choice
        )
    return torch.cat(losses).mean()


def _gain(log_chances: torch.Tensor, taken: Sequence[int], advantage: torch.Tensor) -> torch.Tensor:
    """The policy gradient's objective for one head, with a bonus for entropy that keeps it exploring."""
    log_chance_taken = log_chances[range(len(taken)), list(taken)]
    entropy = -(log_chances.exp() * log_chances).sum(1)
    return log_chance_taken * advantage.detach() + ENTROPY_WEIGHT * entropy


def reinforce(
    bundle: Bundle,
    split: str | None,
    out: Path,
    *,
    start: Path | None,
    episodes: int,
    max_steps: int,
    jobs: int,
    seed: int,
    progress: Callable[[int, int], None],
) -> dict[str, Any]:
    """Trains the checkpoint at `out` until it has played `episodes` in all.

    A little cloning goes into each update, where there are demonstrations, so that they are not forgotten.
    """
    torch.manual_seed(seed)
    training = Training(out, "rl", RATE, start=start)
    policy = training.policy
    lessons, _ = lessons_in(bundle, split)
    done = training.history.done("rl")
    chance = torch.Generator().manual_seed(seed + done)
    picker = random.Random(seed + done)
    rollouts = [_Rollout() for _ in range(jobs)]
    batch: list[Experience] = []
    unsaved_rewards: list[float] = []
    saved_at = time.monotonic()
    with bundle.vector_env(jobs, split=split, max_steps=max_steps) as envs:
        seen, _ = envs.reset(seed=picker.randrange(*SEEDS))
        while done < episodes:
            sights = sights_in(seen, [each.pointer for each in rollouts])
            drawn = draw(policy, sights, chance)
            steps = [step_of(*each, sight) for each, sight in zip(drawn, sights, strict=True)]
            seen, rewards, terminated, truncated, infos = envs.step(steps)
            for place, rollout in enumerate(rollouts):
                if rollout.has_ended:  # this step only reset its environment
                    rollouts[place] = _Rollout()
                    continue
                rollout.steps.append((sights[place], drawn[place]))
                rollout.pointer = pointer_after(steps[place], None, rollout.pointer)
                rollout.has_ended = terminated[place] or truncated[place]
                if rollout.has_ended:
                    reward = float(rewards[place])
                    if has_verdict(infos, place):
                        batch += rollout.experiences(reward)
                    unsaved_rewards.append(reward)
                    done += 1
            if len(batch) >= UPDATE_STEPS or (batch and done >= episodes):
                cloning = cloning_loss(policy, picker.choices(lessons, k=CLONING_LESSONS)) if lessons else 0
                training.learn(actor_critic_loss(policy, batch) + CLONING_WEIGHT * cloning)
                batch = []
            if len(unsaved_rewards) >= SAVE_EPISODES or (unsaved_rewards and done >= episodes):
                training.save(done, fmean(unsaved_rewards), time.monotonic() - saved_at)
                unsaved_rewards = []
                saved_at = time.monotonic()
            progress(min(done, episodes), episodes)
    training.plot()
    return {"episodes": done, "mean_reward": training.history.latest("rl"), "seconds": training.history.seconds}
