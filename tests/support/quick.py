"""`pytest --quick`: only the tests that start no program and no server.

No test is marked for this. One that takes a fixture in `SLOW_FIXTURES` is left out at once. Any other is skipped at the
moment that it starts a program (Chromium, a command, a database) or opens a port, which Python's audit events reveal.
They do not reveal the Python workers that `multiprocessing` spawns, so a test of those still runs.
"""

import sys

import pytest

SLOW_FIXTURES = {"serve", "capture", "replay", "play", "cli", "demo", "postgres", "seaweed"}
SLOW_EVENTS = {"subprocess.Popen": "starts a program", "os.fork": "starts a process", "socket.bind": "opens a port"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Only the tests that start no program and no server.")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(QuickOnly())


class QuickOnly:
    def __init__(self):
        self._is_testing = False
        self._skip_reason = None
        sys.addaudithook(self._audit)

    def _audit(self, event, _arguments):
        if event in SLOW_EVENTS and self._is_testing and not _is_importing():
            self._skip_reason = f"not quick: it {SLOW_EVENTS[event]}"
            pytest.skip(self._skip_reason)

    def pytest_collection_modifyitems(self, config, items):
        config.hook.pytest_deselected(items=[item for item in items if _takes_a_slow_fixture(item)])
        items[:] = [item for item in items if not _takes_a_slow_fixture(item)]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self):
        self._is_testing = True
        self._skip_reason = None
        try:
            return (yield)
        finally:
            self._is_testing = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        """A skip that was raised in another thread can reach the test as some other failure."""
        report = yield
        if report.failed and self._skip_reason:
            report.outcome = "skipped"
            report.longrepr = (str(item.path), item.location[1], self._skip_reason)
        return report


def _takes_a_slow_fixture(item):
    return not SLOW_FIXTURES.isdisjoint(item.fixturenames)


def _is_importing():
    """Some libraries probe the machine as they are imported. urllib3 opens a port to see whether IPv6 works."""
    frame = sys._getframe()
    while frame:
        if frame.f_code.co_name == "_find_and_load":
            return True
        frame = frame.f_back
    return False
