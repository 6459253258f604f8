"""What actor-critic learns from, with episodes whose lengths and endings are scripted."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch

import wobrec
from recorder.browser.observe import blank
from wobrec.training import reinforcing

BUNDLE = Path(__file__).parents[2] / "storage/format-1/bundle.zip"


class ScriptedEnvs:
    """A vector environment of one. Each episode is a number of steps, a reward, and what its last info adds."""

    def __init__(self, episodes):
        self._steps = []
        for length, reward, info in episodes:
            self._steps += [(0, False, {})] * (length - 1) + [(reward, True, info), (0, False, {})]

    def reset(self, seed):
        return {"screenshot": [blank(10, 10)], "dom": [[]], "query": ["Do it"], "slots": [{}]}, {}

    def step(self, actions):
        reward, has_ended, info = self._steps.pop(0)
        infos = {"undecided": [False]}
        for name, value in info.items():
            infos |= {name: [value], f"_{name}": [True]}
        return self.reset(0)[0], np.array([reward]), [has_ended], [False], infos


@pytest.fixture
def returns_learned(tmp_path, monkeypatch):
    """Trains on the episodes, and gives the return of each step that went into an update, last step first."""

    def train(*episodes):
        learned = []
        real_loss = reinforcing.actor_critic_loss

        def loss(policy, batch):
            learned.extend(discounted for _, _, discounted in batch)
            return real_loss(policy, batch)

        torch.set_num_threads(1)
        monkeypatch.setattr(reinforcing, "actor_critic_loss", loss)
        bundle = wobrec.load(BUNDLE)
        monkeypatch.setattr(bundle, "vector_env", lambda *_, **__: nullcontext(ScriptedEnvs(episodes)))
        options = {"start": None, "max_steps": 40, "jobs": 1, "seed": 0, "progress": lambda *_: None}
        reinforcing.reinforce(bundle, None, tmp_path / "out", episodes=len(episodes), **options)
        return learned

    return train


def test_a_right_episode_outranks_a_quicker_one_that_is_partly_right(returns_learned):
    returns = returns_learned((9, 1.0, {}), (4, 2 / 3, {}), (19, 0.0, {}))
    first_step_of_right, first_step_of_partly_right = returns[8], returns[12]
    assert first_step_of_right > first_step_of_partly_right


def test_undecided_and_crashed_episodes_are_not_learned_as_failures(returns_learned):
    returns = returns_learned((1, 0.0, {"undecided": True}), (1, 0.0, {"lost": "It crashed."}), (32, 1.0, {}))
    assert (len(returns), min(returns) > 0) == (32, True)


def test_the_last_episodes_of_a_training_are_learned_from(returns_learned):
    assert returns_learned((1, 1.0, {}), (1, 0.0, {})) == [1, 0]
