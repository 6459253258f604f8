import multiprocessing
import stat
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from storage import upkeep
from storage.errors import WobrecError
from storage.locations import locate
from storage.records.http import Exchange, Request, Response
from storage.records.recording import Conditions
from storage.workspace import Workspace
from tests.support.origins import eventually
from tests.support.servers import free_ports


def record(workspace, site, *bodies):
    visit = workspace.add_visit(site, "script", "http://a.test/", Conditions(0))
    for body in bodies:
        workspace.add_exchanges(
            visit, [Exchange(Request("GET", "http://a.test/\0"), Response(200, (), workspace.blobs.put(body)), 0, 0)]
        )


def bodies(workspace, site):
    recording = workspace.recording(site)
    return [recording.blob(each.response.body) for each in recording.exchanges]


def write_apart(location, number):
    with Workspace(location) as workspace:
        for visit in range(5):
            record(workspace, "site", *(f"{number} {visit} {each}".encode() for each in range(4)))


def test_a_body_is_stored_once_and_damage_is_noticed(workspace):
    digest, _ = workspace.blobs.put(b"tea"), workspace.blobs.put(b"tea")
    ((key, _),) = workspace.store.listing("blobs")
    assert workspace.blobs.get(digest) == b"tea"
    workspace.store.put(key, b"te")
    with pytest.raises(WobrecError, match="damaged"):
        workspace.blobs.get(digest)


def test_a_folder_is_for_its_owner_only(tmp_path):
    with Workspace(tmp_path / "own") as workspace:
        record(workspace, "site", b"tea")
        workspace.add_rule("site", "static GET /")
        assert {
            stat.S_IMODE(path.stat().st_mode) & 0o077
            for path in (workspace.folder, *workspace.folder.rglob("*"))
            if path.is_file() or path == workspace.folder
        } == {0}


@pytest.mark.parametrize("workspace", ["sqlite+files", "postgresql+s3"], indirect=True)
def test_eight_writers_lose_nothing_while_garbage_is_collected(workspace):
    with ProcessPoolExecutor(8, multiprocessing.get_context("spawn")) as processes:
        writers = [processes.submit(write_apart, workspace.location, number) for number in range(8)]
        while not all(each.done() for each in writers):
            upkeep.collect_garbage(workspace)
        assert [each.result() for each in writers] == [None] * 8
    upkeep.collect_garbage(workspace)
    assert len(set(bodies(workspace, "site"))) == 160
    assert not list(workspace.store.listing("trash"))


def test_garbage_waits_while_another_may_be_about_to_use_it(workspace):
    record(workspace, "gone", b"old", b"wanted again")
    record(workspace, "kept", b"kept")
    workspace.remove_site("gone")
    with Workspace(workspace.location) as other:
        digest = other.blobs.put(b"wanted again")
        assert upkeep.collect_garbage(workspace) == upkeep.Collected(deleted=0, waiting=2)
        other.add_exchanges(
            other.visits("kept")[0], [Exchange(Request("GET", "http://a.test/"), Response(200, (), digest), 1, 1)]
        )
        assert bodies(other, "kept") == [b"kept", b"wanted again"]
    assert eventually(lambda: upkeep.collect_garbage(workspace).deleted) == 1
    assert bodies(workspace, "kept") == [b"kept", b"wanted again"]


@pytest.mark.parametrize("workspace", ["postgresql+s3"], indirect=True)
def test_a_copy_there_and_back_exports_the_same_bytes(workspace, demo, cli, tmp_path):
    assert cli("workspace", "copy", workspace.location, "--workspace", demo["workspace"])["tasks"] == 4
    assert (
        "not empty" in cli("workspace", "copy", workspace.location, "--workspace", demo["workspace"], status=1)["error"]
    )
    cli("workspace", "copy", "back", "--workspace", workspace.location.partition("?")[0])
    cli("export", "there.wob"), cli("export", "back.wob", "--workspace", "back")
    assert (
        len({Path(tmp_path, each, "manifest.json").read_bytes() for each in ("there.wob", "back.wob", demo["bundle"])})
        == 1
    )
    record(workspace, "flights", b"numbering goes on")


@pytest.mark.parametrize("workspace", ["postgresql+s3"], indirect=True)
@pytest.mark.parametrize("name", ["postgres", "seaweed"])
def test_a_server_that_goes_away_is_named_and_used_again_when_it_is_back(workspace, name, request, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    server = request.getfixturevalue(name)
    with Workspace(workspace.location) as hasty:
        record(hasty, "site", b"before")
        server.stop()
        try:
            with pytest.raises(WobrecError, match=r"Cannot use (postgresql|s3)://"):
                record(hasty, "other", b"during")
        finally:
            server.start()
        record(hasty, "site", b"after")
        assert bodies(hasty, "site") == [b"before", b"after"]


def test_the_option_outranks_the_environment_and_that_the_settings_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = [locate()]
    (tmp_path / "wobrec.toml").write_text('workspace = "filed"')
    found.append(locate())
    monkeypatch.setenv("WOBREC_WORKSPACE", "set")
    assert [*found, locate(), locate("given")] == ["wobrec-data", "filed", "set", "given"]


@pytest.mark.parametrize(
    "location", ["mysql://db/x", "s3://bucket/x", "postgresql://me:hunter2@127.0.0.1:{port}/x?files=f"]
)
def test_a_bad_location_is_explained_without_its_password(cli, location):
    error = cli("site", "list", "--workspace", location.format(port=free_ports(1)[0]), status=1)["error"]
    assert "postgresql://" in error
    assert "hunter2" not in error
