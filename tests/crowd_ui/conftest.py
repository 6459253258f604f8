import pytest

from crowd_ui.assignments import Board
from crowd_ui.campaigns import Campaign, put_campaign
from crowd_ui.qualification import quiz_for
from crowd_ui.web.app import create_app
from crowd_ui.web.security import requester_token
from tests.support.bench import Bench


class Visitor:
    """Uses the pages without a browser."""

    def __init__(self, app):
        self.client = app.test_client()

    def get(self, path):
        return self.client.get(path, follow_redirects=True)

    def post(self, path, **form):
        with self.client.session_transaction() as session:
            csrf = session.setdefault("csrf", "token")
        return self.client.post(path, data={"csrf": csrf, **form}, follow_redirects=True)

    @property
    def id(self):
        with self.client.session_transaction() as session:
            return session["worker"]

    def join(self, path):
        self.post(path)
        self.post("/tutorial", **{each.name: each.right for each in quiz_for(self.id).questions})
        return self

    def propose(self, words):
        path = self.post("/work", stage="propose").request.path
        return self.post(path, url="example.test", template=f"{words} {{x}}", rows='[{"x": "a"}, {"x": "b"}]')


@pytest.fixture
def board(workspace):
    return Board(workspace)


@pytest.fixture
def campaign(board):
    def make(offers=(), **terms):
        put_campaign(
            board.workspace,
            made := Campaign("pilot", **{"kinds": ("propose", "demonstrate", "check"), "invite": "key"} | terms),
        )
        board.offer("pilot", offers or [("propose", f"p{number}", {}) for number in range(9)])
        return made

    return make


@pytest.fixture
def visitor(board):
    app = create_app(board, "http://localhost")
    return lambda: Visitor(app)


@pytest.fixture
def bench(workspace, monkeypatch, tmp_path):
    return Bench(workspace, monkeypatch, tmp_path)


@pytest.fixture
def requester(visitor, workspace):
    (person := visitor()).get(f"/requester/enter?token={requester_token(workspace)}")
    return person
