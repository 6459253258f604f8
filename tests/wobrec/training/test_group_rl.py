"""The example of group-based reinforcement learning."""

import subprocess
import sys
from pathlib import Path

import torch

from examples import group_rl
from examples.group_rl import Episode, advantages_in, learn_from, log_chances
from recorder.browser.observe import blank
from wobrec.training.checkpoints import Training
from wobrec.training.features import see
from wobrec.training.playing import Drawn

BUNDLE = Path(__file__).parents[2] / "storage/format-1/bundle.zip"
SIGHT = see(blank(10, 10), [], "Click it", {}, (0, 0))


def clicking(cell, reward):
    return Episode([SIGHT], [Drawn(0, cell, 0)], reward)


def new_training(folder):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    return Training(folder, "rl", group_rl.RATE)


def test_an_update_moves_the_policy_toward_the_better_episodes_of_a_group(tmp_path):
    training = new_training(tmp_path)
    group = better, worse = clicking(11, 1.0), clicking(88, 0.6)
    before = [log_chances(training.policy, each).item() for each in group]
    assert learn_from(training, group)
    assert log_chances(training.policy, better).item() > before[0]
    assert log_chances(training.policy, worse).item() < before[1]


def test_undecided_episodes_are_left_out_of_a_group(tmp_path):
    decided = [clicking(11, 1.0), clicking(88, 0.0)]
    assert [advantage for _, advantage in advantages_in([*decided, clicking(50, None)])] == [1, -1]
    assert not learn_from(new_training(tmp_path), [clicking(11, 1.0), clicking(12, 1.0), clicking(50, None)])


def test_the_example_runs_and_leaves_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    words = [BUNDLE, "--out", tmp_path / "tuned", "--episodes", 6, "--group", 2, "--max-steps", 3]
    done = subprocess.run([sys.executable, group_rl.__file__, *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert Training(tmp_path / "tuned", "rl", group_rl.RATE).history.done("rl") == 6
