import pytest

from recorder.scripting import playwright_relay
from storage.errors import WobrecError
from tests.support.origins import app_with


def test_a_playwright_whose_actions_cannot_be_seen_is_refused(serve, capture, monkeypatch):
    origin = serve(app_with(""))
    monkeypatch.setattr(playwright_relay, "SCRIPTED", (*playwright_relay.SCRIPTED, "injected.renamedSince("))
    with pytest.raises(WobrecError, match=r"cannot record the actions of Playwright.*pip install"):
        capture(origin.url, lambda page, url: page.goto(url) and None)
    assert origin.connections == 0
