import pytest

from storage.workspace import Workspace


@pytest.fixture(params=["sqlite+files", "postgresql+files", "sqlite+s3", "postgresql+s3"])
def workspace(request, tmp_path, monkeypatch):
    """The whole storage suite runs on each back end, the command line included."""
    database, files = request.param.split("+")
    database = (
        request.getfixturevalue("postgres").new_database()
        if database == "postgresql"
        else f"sqlite:///{tmp_path}/db.sqlite"
    )
    location = f"{database}?files={request.getfixturevalue('s3') if files == 's3' else tmp_path / 'files'}"
    monkeypatch.setenv("WOBREC_WORKSPACE", location)
    with Workspace(location) as opened:
        yield opened
