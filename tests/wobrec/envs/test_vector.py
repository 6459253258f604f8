import gymnasium
import numpy as np
import pytest

from tests.support.bundles import HOME, bundle_of
from wobrec import WobrecError
from wobrec.vector import VectorEnvironment

PAGES = {"/": "Home", "/next": "Next"}


def test_make_vec_steps_at_once_and_takes_the_arguments_of_make(tmp_path):
    options = {"bundle": bundle_of(tmp_path, PAGES).path, "render_mode": "rgb_array", "max_episode_steps": 1}
    assert gymnasium.spec("wobrec/Bundle-v0").reward_threshold is None
    with gymnasium.make_vec("wobrec/Bundle-v0", 2, **options) as envs:
        assert isinstance(envs, VectorEnvironment)
        envs.reset(seed=0)
        assert [frame.shape for frame in envs.render()] == [(480, 640, 3)] * 2
        assert envs.step([[], []])[3].tolist() == [True, True]


def test_a_reset_mask_leaves_the_other_episodes_running(tmp_path):
    with bundle_of(tmp_path, PAGES).vector_env(2, observe=("dom",), max_steps=2) as envs:
        envs.reset(seed=0)
        envs.step(["load('/next')"] * 2)
        observations, info = envs.reset(seed=10, options={"reset_mask": np.array([False, True])})
        assert observations["url"] == (f"{HOME}/next", f"{HOME}/")
        assert (info["_seed"].tolist(), info["seed"][1]) == ([False, True], 11)
        assert envs.step([[], []])[3].tolist() == [True, False]


@pytest.mark.parametrize("mask", [[True], [0, 1], "ab", [True, False]])
def test_a_reset_mask_that_cannot_be_followed_is_refused(tmp_path, mask):
    with bundle_of(tmp_path, PAGES).vector_env(2) as envs, pytest.raises(WobrecError, match="reset_mask"):
        envs.reset(options={"reset_mask": mask})
