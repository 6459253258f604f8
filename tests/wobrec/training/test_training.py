import pytest
import torch

import wobrec
from recorder.browser.observe import blank
from storage.errors import WobrecError
from tests.support import library
from wobrec.training.checkpoints import Training
from wobrec.training.features import see
from wobrec.training.network import Policy, Shape
from wobrec.training.playing import draw
from wobrec.training.reinforcing import actor_critic_loss


@pytest.mark.long
def test_cloning_solves_a_task_that_it_did_not_train_on_and_checkpoints_resume(
    serve, capture, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    capture(serve(library.library()).url, library.journey)
    task = cli("task", "add", "site", *library.FORM_TASK)["task"]
    (tmp_path / "books.csv").write_text("title,branch\nDracula,South\nIvanhoe,South\nUlysses,South\n")
    cli("task", "expand", task, "--values", "books.csv")
    cli("export", "a.wob", "--splits", "train=1,test=1")
    splits = {each.slots["title"]: each.split for each in wobrec.load(tmp_path / "a.wob").tasks}
    assert splits == {"Emma": "train", "Dracula": "train", "Ivanhoe": "train", "Ulysses": "test"}
    first, resumed = (cli("train", "bc", "a.wob", "--out", "cloned", "--epochs", epochs) for epochs in (1, 4))
    assert (first["examples"], resumed["epochs"], resumed["loss"] < first["loss"]) == (9, 4, True)
    assert "another variant" in cli("train", "bc", "a.wob", "--out", "cloned", "--variant", "global", status=1)["error"]
    limit = ("--max-steps", 8)
    tuned = cli("train", "rl", "a.wob", "--from", "cloned", "--out", "tuned", "--episodes", 12, "--jobs", 2, *limit)
    assert tuned["episodes"] >= 12
    held_out = cli("eval", "a.wob", "--agent", "tuned", "--split", "test", "--repeats", 5, *limit)
    assert held_out["episodes"] == 5
    assert held_out["success_rate"] >= 0.8
    assert sorted(path.name for path in (tmp_path / "tuned").iterdir()) == ["curve.png", "model.safetensors"]


def test_a_users_own_plot_is_not_replaced(tmp_path):
    (tmp_path / "curve.png").write_bytes(b"mine")
    with pytest.raises(WobrecError, match="another --out"):
        Training(tmp_path, "bc", 0.1)


def test_the_actor_critic_learns_from_reward_alone():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    policy, chance = Policy(Shape("global")), torch.Generator().manual_seed(0)
    optimiser, sights = torch.optim.Adam(policy.parameters(), 2e-3), [see(blank(10, 10), [], "Scroll", {}, (0, 0))] * 16
    rewards = []
    for _ in range(30):
        played = [(sights[0], drawn, float(drawn[0] == 5)) for drawn in draw(policy, sights, chance)]
        optimiser.zero_grad()
        actor_critic_loss(policy, played).backward()
        optimiser.step()
        rewards.append(sum(reward for *_, reward in played))
    assert rewards[0] < 8 < 14 < rewards[-1]
