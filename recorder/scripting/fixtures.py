"""Running a pytest file, with the fixtures that such files expect from the pytest-playwright plugin."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import sync_playwright

from recorder.scripting.guard import environment
from recorder.scripting.options import Options

# Other plugins and a project's own options could run tests twice, or in processes where nothing guards Playwright.
ARGUMENTS = (
    "--override-ini=addopts=", "--override-ini=required_plugins=", "--import-mode=importlib", "--capture=no",
    "--exitfirst", "-qq", "--tb=no", "--no-summary", "-p", "no:cacheprovider", "-p", "no:faulthandler",
)  # fmt: skip


def run_tests(path: Path) -> None:
    """Raises what the first test that fails raised."""
    plugin = _Plugin()
    with environment("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1"), environment("PYTEST_ADDOPTS", ""):
        status = pytest.main([*ARGUMENTS, str(path.resolve())], plugins=[plugin])
    if isinstance(plugin.failure, pytest.fail.Exception):  # it is no Exception
        raise AssertionError(plugin.failure.msg).with_traceback(plugin.failure.__traceback__)
    if plugin.failure:
        raise plugin.failure
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        raise RuntimeError(f"pytest could not run it, and ended with status {int(status)}.")


class _Plugin:
    """Provides the fixtures, and keeps the first failure."""

    def __init__(self) -> None:
        self.failure: BaseException | None = None

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if self.failure or not call.excinfo:
            return
        error = call.excinfo.value
        if isinstance(error, pytest.FixtureLookupError):
            error = LookupError(f'There is no fixture "{error.argname}". Define it in the file or in conftest.py.')
        elif isinstance(error, pytest.Collector.CollectError):
            error = error.__cause__ or error
        self.failure = error

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.failure = self.failure or excinfo.value

    @pytest.fixture(scope="session")
    def playwright(self) -> Iterator[Any]:
        with sync_playwright() as playwright:
            yield playwright

    @pytest.fixture(scope="session")
    def browser_name(self) -> str:
        return "chromium"

    @pytest.fixture(scope="session")
    def base_url(self) -> str | None:
        return None

    @pytest.fixture(scope="session")
    def browser_type(self, playwright: Any, browser_name: str) -> Any:
        return getattr(playwright, browser_name)

    @pytest.fixture(scope="session")
    def browser_type_launch_args(self) -> Options:
        return {}

    @pytest.fixture(scope="session")
    def browser_context_args(self, base_url: str | None) -> Options:
        return {"base_url": base_url} if base_url else {}

    @pytest.fixture(scope="session")
    def browser(self, browser_type: Any, browser_type_launch_args: Options) -> Any:
        return browser_type.launch(**browser_type_launch_args)

    @pytest.fixture
    def new_context(self, browser: Any, browser_context_args: Options, request: pytest.FixtureRequest) -> Iterator[Any]:
        marker = request.node.get_closest_marker("browser_context_args")
        options = browser_context_args | (dict(marker.kwargs) if marker else {})
        yield lambda **given: browser.new_context(**options | given)
        browser.close()

    @pytest.fixture
    def context(self, new_context: Any) -> Any:
        return new_context()

    @pytest.fixture
    def page(self, context: Any) -> Any:
        return context.new_page()
