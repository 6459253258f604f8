import subprocess
import sys

import gymnasium

import wobrec
from tests.support.bundles import bundle_of
from wobrec.environment import Environment


def test_an_environment_made_from_a_path_has_a_full_bundle(tmp_path):
    path = bundle_of(tmp_path, {"/": "Hello"}).path
    made = gymnasium.make("wobrec/Bundle-v0", bundle=path).unwrapped
    for env in (Environment(path), made, gymnasium.make_vec("wobrec/Bundle-v0", 2, bundle=path)):
        assert type(env.bundle) is wobrec.Bundle
        assert isinstance(env.bundle.env(), Environment)


def test_loading_a_bundle_imports_no_environment(tmp_path):
    program = "import sys, wobrec; wobrec.load(sys.argv[1]); print(*sys.modules)"
    path = bundle_of(tmp_path, {"/": "Hello"}).path
    modules = subprocess.check_output([sys.executable, "-c", program, path], text=True).split()
    assert not {"gymnasium", "wobrec.envs", "playwright", "mitmproxy"} & set(modules)
