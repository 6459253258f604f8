"""`--overwrite` replaces our own exports, and nothing else."""

import io
import json
import os
import shutil
import zipfile
from pathlib import Path

import pyarrow
import pytest
from pyarrow import parquet

from storage.bundle.reading import BundleFiles
from storage.errors import WobrecError
from storage.files import local
from storage.files.atomic_export import delivered
from storage.files.s3 import S3Store
from storage.files.stores import store_at
from storage.records.reports import Report
from task_builder.export.export import CONVERSIONS
from task_builder.reports.factgenie import write_factgenie

BUNDLE = Path(__file__).parents[1] / "format-1" / "bundle.zip"
OLD_WEBLINX = {
    "export.json": b'{"format": "weblinx", "dialogues": 1}',
    "splits.json": b'{"train": ["v1"]}',
    "demonstrations/v1/replay.json": b"{}",
    "demonstrations/v1/pages/page-3-0.html": b"<p>",
}


def bundle_files():
    with zipfile.ZipFile(BUNDLE) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def table():
    parquet.write_table(pyarrow.table({"task": ["mine"]}), data := io.BytesIO())
    return data.getvalue()


@pytest.fixture(params=["disk", "s3"])
def place(request, tmp_path):
    return request.getfixturevalue("s3") if request.param == "s3" else str(tmp_path / "place")


def fill(place, content):
    for name, data in content.items() if isinstance(content, dict) else [("", content)]:
        store_at(place).put(f"out/{name}".rstrip("/"), data)


def contents(place):
    store = store_at(place)
    return {key: store.get(key) for key, _ in store.listing("")}


def export(place, overwrite=True):
    with delivered(f"{place}/out", overwrite) as made:
        shutil.unpack_archive(BUNDLE, made)


USERS_OWN = {
    "a web app": lambda: {"manifest.json": b'{"name": "app"}', "index.html": b"mine"},
    "a lone manifest": lambda: {"manifest.json": b"[]"},
    "another tool's export": lambda: {"export.json": b'{"format": "csv"}'},
    "a file named unfinished": lambda: {"unfinished": b"", "thesis.tex": b"mine"},
    "a bundle with notes": lambda: bundle_files() | {"sites/library/notes.txt": b"mine"},
    "a bundle with an edited card": lambda: bundle_files() | {"README.md": b"mine"},
    "dialogues with notes": lambda: OLD_WEBLINX | {"demonstrations/v1/notes.txt": b"mine"},
    "a document": lambda: zipped({"word/document.xml": "mine"}),
    "a zipped bundle with notes": lambda: zipped(bundle_files() | {"notes.txt": "mine"}),
    "a crawler's WACZ": lambda: zipped({"datapackage.json": '{"software": "other", "resources": []}'}),
    "a browser's HAR": lambda: b'{"log": {"version": "1.2", "creator": {"name": "Firefox"}, "entries": []}}',
    "chats": lambda: b'{"messages": [{"role": "user", "content": "mine"}]}\n',
    "a table": table,
    "text that starts like a zip": lambda: b"PK is a key",
}


@pytest.mark.parametrize("kind", USERS_OWN)
def test_what_is_not_wholly_our_export_is_left_as_it_is(place, kind):
    fill(place, USERS_OWN[kind]())
    before = contents(place)
    with pytest.raises(WobrecError, match="will not be overwritten"):
        export(place)
    assert contents(place) == before


@pytest.mark.parametrize("form", [*CONVERSIONS, "folder", "damaged folder", "weblinx"])
def test_each_format_is_replaced_with_nothing_left_over(place, form, tmp_path):
    if form in CONVERSIONS:
        shutil.unpack_archive(BUNDLE, tmp_path / "source")
        with delivered(f"{place}/out") as made:
            CONVERSIONS[form](BundleFiles(tmp_path / "source"), made)
    else:
        damage = {"tasks.jsonl": b"", ".DS_Store": b"."} if form == "damaged folder" else {}
        fill(place, OLD_WEBLINX if form == "weblinx" else bundle_files() | damage)
    with pytest.raises(WobrecError, match="--overwrite"):
        export(place, overwrite=False)
    export(place)
    assert contents(place) == {f"out/{name}": data for name, data in bundle_files().items()}


def test_a_collection_is_replaced_until_one_of_its_files_is_edited(place):
    def export_reports():
        with delivered(f"{place}/out", True) as made:
            write_factgenie([Report(id="r", site="site", query="", data="{}", text="Tea.", by="model:a")], [], made)

    export_reports()
    export_reports()
    fill(place, {"data/datasets.yml": json.dumps({"mine": {}}).encode()})
    with pytest.raises(WobrecError, match=r"datasets\.yml, which was changed"):
        export_reports()


def test_files_that_arrive_during_the_export_are_kept(place):
    with pytest.raises(WobrecError, match="will not be overwritten"), delivered(f"{place}/out", True) as made:
        shutil.unpack_archive(BUNDLE, made)
        fill(place, {"notes.txt": b"mine"})
    assert contents(place) == {"out/notes.txt": b"mine"}


def test_a_folder_marker_is_neither_an_export_nor_in_the_way(s3):
    with S3Store(s3)._asking("out") as (client, name):
        client.put_object(Bucket="wobrec", Key=f"{name}/", Body=b"")
    fill(s3, {"photo.jpg": b"mine"})
    with pytest.raises(WobrecError, match="not a bundle"):
        export(s3)
    assert contents(s3) == {"out/photo.jpg": b"mine"}
    S3Store(s3).delete("out/photo.jpg")
    export(s3, overwrite=False)
    assert BundleFiles(f"{s3}/out").tasks()


@pytest.fixture
def refuse_renames(monkeypatch):
    """As Windows does while a file is open elsewhere."""

    def start(refused):
        def guarded(real):
            def rename(source, target):
                if refused(Path(source)):
                    raise PermissionError(13, "Access is denied")
                real(source, target)

            return rename

        for name in ("replace", "rename"):
            monkeypatch.setattr(os, name, guarded(getattr(os, name)))
        monkeypatch.setattr(local, "IN_USE_PAUSES", (0, 0, 0), raising=False)

    return start


def test_a_file_that_is_open_for_a_moment_is_replaced(tmp_path, refuse_renames):
    refusals = [False, True, True]
    refuse_renames(lambda _: refusals.pop())
    local.write_whole(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"


def test_the_old_export_comes_back_if_the_new_one_cannot_be_moved_in(tmp_path, refuse_renames):
    fill(tmp_path, OLD_WEBLINX)
    before = contents(tmp_path)
    refuse_renames(lambda source: source.name == "new")
    with pytest.raises(WobrecError, match="Close any program"):
        export(tmp_path)
    assert contents(tmp_path) == before
