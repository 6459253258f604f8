"""Advantage actor-critic on the vector environment."""

import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from wobrec.bundle import Bundle
from wobrec.training.checkpoints import Training
from wobrec.training.cloning import cloning_loss, lessons_in
from wobrec.training.features import Sight, see
from wobrec.training.moves import KEYED, POINTING, pointer_after, step_of
from wobrec.training.network import Policy, by_screen
from wobrec.training.playing import Drawn, draw

RATE = 3e-4
DISCOUNT = 0.9
ENTROPY_WEIGHT = 0.002
CLONING_WEIGHT = 0.1
UPDATE_STEPS = 32
SAVE_EPISODES = 100
Experience = tuple[Sight, Drawn, float]


def actor_critic_loss(policy: Policy, experiences: Sequence[Experience]) -> torch.Tensor:
    """Each experience has its discounted return. A head counts only where the action used it."""
    losses = []
    for group in by_screen([sight for sight, *_ in experiences]):
        sights, drawn, returns = zip(*(experiences[place] for place in group), strict=True)
        outputs = policy(sights)
        actions = [each[0] for each in drawn]
        uses = ([True] * len(group), [each in POINTING for each in actions], [each in KEYED for each in actions])
        advantage = outputs.value.new_tensor(returns) - outputs.value
        loss = advantage.square() / 2
        for head, taken, used in zip(outputs[:3], zip(*drawn, strict=True), uses, strict=True):
            gain = head[range(len(group)), list(taken)] * advantage.detach() - ENTROPY_WEIGHT * (head.exp() * head).sum(
                1
            )
            loss = loss - gain * head.new_tensor(used)
        losses.append(loss)
    return torch.cat(losses).mean()


def reinforce(
    bundle: Bundle, split: str | None, out: Path, *, start: Path | None, episodes: int, max_steps: int, jobs: int,
    seed: int, progress: Callable[[int, int], None],
) -> dict[str, Any]:  # fmt: skip
    """A little cloning goes into each update, where there are demonstrations, so that they are not forgotten."""
    torch.manual_seed(seed)
    training, lessons = Training(out, "rl", RATE, start=start), lessons_in(bundle, split)[0]
    done, began, policy = training.history.done("rl"), time.monotonic(), training.policy
    chance, picker = torch.Generator().manual_seed(seed + done), random.Random(seed + done)
    trails: list[list[tuple[Sight, Drawn]]] = [[] for _ in range(jobs)]
    pointers, ended, rewards = [(0.0, 0.0)] * jobs, [False] * jobs, list[float]()
    batch: list[Experience] = []
    with bundle.vector_env(jobs, split=split, max_steps=max_steps) as envs:
        seen = envs.reset(seed=picker.randrange(10**6, 10**9))[0]  # far from the seeds that evaluations use
        while done < episodes:
            parts = zip(seen["screenshot"], seen["dom"], seen["query"], seen["slots"], pointers, strict=True)
            sights = [see(*each) for each in parts]
            drawn = draw(policy, sights, chance)
            steps = [step_of(*each, sight) for each, sight in zip(drawn, sights, strict=True)]
            seen, reward, terminated, truncated, _ = envs.step(steps)
            for n in range(jobs):
                if ended[n]:  # this step only reset it
                    ended[n], pointers[n] = False, (0.0, 0.0)
                    continue
                trails[n].append((sights[n], drawn[n]))
                pointers[n], ended[n] = pointer_after(steps[n], None, pointers[n]), terminated[n] or truncated[n]
                if ended[n]:
                    batch += [(*each, float(reward[n]) * DISCOUNT**age) for age, each in enumerate(reversed(trails[n]))]
                    trails[n], done = [], done + 1
                    rewards.append(float(reward[n]))
            if len(batch) >= UPDATE_STEPS:
                cloning = cloning_loss(policy, picker.choices(lessons, k=8)) if lessons else 0
                training.learn(actor_critic_loss(policy, batch) + CLONING_WEIGHT * cloning)
                batch = []
            if len(rewards) >= SAVE_EPISODES or (rewards and done >= episodes):
                training.save(done, fmean(rewards), time.monotonic() - began)
                rewards, began = [], time.monotonic()
            progress(min(done, episodes), episodes)
    training.plot()
    return {"episodes": done, "mean_reward": training.history.curves["rl"][-1][1], "seconds": training.history.seconds}
