"""Damaged blobs heal, writers of one site take turns, and sites' names are portable."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import pytest

from replay_server.learning import learning
from storage import upkeep
from storage.bundle.handling import import_bundle
from storage.bundle.reading import BundleFiles
from storage.errors import WobrecError
from storage.files.blobs import TRASH, key_of
from storage.records.recording import Noise
from storage.workspace import Workspace
from tests.storage.bundle.test_bundles import FORMAT_1
from tests.storage.test_workspace import bodies, record

pytestmark = pytest.mark.parametrize("workspace", ["sqlite+files", "postgresql+s3"], indirect=True)


def test_a_damaged_blob_heals_when_its_content_is_recorded_again(workspace):
    record(workspace, "site", b"tea")
    digest = workspace.blobs.put(b"tea")
    for key in (key_of(digest), key_of(digest, TRASH)):
        workspace.store.put(key, b"tee")
    record(workspace, "site", b"tea")
    upkeep.collect_garbage(workspace)
    assert bodies(workspace, "site") == [b"tea", b"tea"]


def test_importing_a_bundle_again_mends_its_site(workspace):
    files = BundleFiles(FORMAT_1 / "bundle.zip")
    tasks, before = import_bundle(workspace, files), bodies(workspace, "library")
    for key, _ in list(workspace.store.listing("blobs")):
        workspace.store.put(key, b"damaged")
    assert import_bundle(workspace, files) == tasks
    assert bodies(workspace, "library") == before


def test_calibrations_that_overlap_are_all_kept(workspace, monkeypatch):
    record(workspace, "site", b"tea")
    record(workspace, "site", b"coffee")
    first, second = (visit.id for visit in workspace.visits("site"))

    async def overlapping():
        everyone = asyncio.Barrier(2)

        async def calibrate(browser, index, visit):
            await everyone.wait()
            return [Noise("GET a.test/", f"query.{visit}", "clock", "(.*)", "")]

        monkeypatch.setattr(learning, "calibrate", calibrate)
        with Workspace(workspace.location) as other:
            await asyncio.gather(learning.learn(workspace, "site", [first]), learning.learn(other, "site", [second]))

    monkeypatch.setattr(learning, "offline_browser", nullcontext)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, overlapping()).result()
    assert {each.field for each in workspace.learned("site").noise} == {f"query.{first}", f"query.{second}"}


def test_rules_added_at_once_are_all_kept(workspace):
    record(workspace, "site", b"tea")
    rules = [f"static GET /{number}" for number in range(40)]
    with Workspace(workspace.location) as other, ThreadPoolExecutor(20) as threads:
        list(threads.map(lambda each, rule: each.add_rule("site", rule), [workspace, other] * 20, rules))
    assert sorted(workspace.rules("site").splitlines()) == sorted(rules)


def test_a_site_that_loses_the_race_for_a_name_leaves_the_winners_rules(workspace):
    record(workspace, "library", b"tea")
    workspace.add_rule("library", "static GET /mine")
    with pytest.raises(WobrecError):
        workspace.add_site(BundleFiles(FORMAT_1 / "bundle.zip").site("library").recording, lambda _: (), ())
    assert workspace.rules("library") == "static GET /mine\n"


def test_no_new_site_is_named_after_a_windows_device_but_an_old_one_works(workspace):
    files = BundleFiles(FORMAT_1 / "bundle.zip")
    for name in ("con", "AUX", "nul.example.com", "com1", "lpt²"):
        with pytest.raises(WobrecError, match="Windows"):
            record(workspace, name, b"tea")
        with pytest.raises(WobrecError, match="Windows"):
            import_bundle(workspace, files, name)
    record(workspace, "console", b"tea")
    workspace.add_site(replace(files.site("library").recording, name="con"), lambda _: (), ())
    record(workspace, "con", b"tea")
    workspace.add_rule("con", "static GET /")
    assert (list(workspace.sites()), bodies(workspace, "con")[-1]) == (["con", "console"], b"tea")
