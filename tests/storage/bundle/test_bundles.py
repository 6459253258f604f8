import gzip
import json
import shutil
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wobrec
from storage.bundle.handling import faults_of
from storage.bundle.layout import schemas
from storage.bundle.reading import BundleFiles
from tests.support.bundles import rewrite

FORMAT_1 = Path(__file__).parents[1] / "format-1"
SCHEMAS = Path(__file__).parents[3] / "docs/bundle.schema.json"


@pytest.fixture
def copy(tmp_path):
    shutil.unpack_archive(FORMAT_1 / "bundle.zip", tmp_path / "copy")
    return tmp_path / "copy"


def test_the_bundle_and_the_workspace_of_format_1_open_whole(cli, tmp_path):
    assert cli("bundle", "check", FORMAT_1 / "bundle.zip")["ok"]
    assert cli("eval", FORMAT_1 / "bundle.zip", "--agent", "oracle")["success_rate"] == 1
    shutil.unpack_archive(FORMAT_1 / "workspace.zip", tmp_path / "wobrec-data")
    assert cli("task", "verify", "--afresh")["verified"] == cli("export", "again.wob")["tasks"] == 2
    assert wobrec.load(tmp_path / "again.wob").tasks == wobrec.load(FORMAT_1 / "bundle.zip").tasks
    assert cli("crowd", "status")["campaigns"]["pilot"]["fill"] == {"open": 1}


def test_the_published_schemas_are_current_and_describe_every_file(demo):
    published, checked = json.loads(SCHEMAS.read_text()), set()
    assert published["properties"] == schemas()["properties"]
    for name, record in schemas()["$defs"].items():
        assert published["$defs"][name]["properties"].keys() == record["properties"].keys(), "see CONTRIBUTING.md"
    validator = jsonschema.Draft202012Validator(published)
    for path in (each for each in Path(demo["bundle"]).rglob("*") if each.name in published["properties"]):
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for line in text.splitlines() if ".jsonl" in path.suffixes else [text]:
            record = json.loads(line)
            validator.validate(
                {path.name: record} | ({"check": json.loads(record["check"])} if "check" in record else {})
            )
        checked.add(path.name)
    assert checked == published["properties"].keys() - {"check"}
    assert not validator.is_valid({"tasks.jsonl": {"id": 1}})


def test_a_bundle_comes_back_with_nothing_lost(workspace, demo, cli, tmp_path):
    assert len(cli("import", demo["bundle"])["tasks"]) == 4
    assert "exists" in cli("import", demo["bundle"], status=1)["error"]
    theirs, ours = BundleFiles(demo["bundle"]).site("flights"), workspace.recording("flights")
    assert ours == replace(theirs.recording, blob=ours.blob)
    assert all(ours.blob(digest) == theirs.recording.blob(digest) for digest in ours.digests())
    assert [workspace.events(visit.id) for visit in ours.visits] == [theirs.events(visit.id) for visit in ours.visits]
    assert workspace.tasks.all() == wobrec.load(demo["bundle"]).tasks


def test_selections_merge_back_and_other_recordings_are_kept_apart(demo, cli, copy, tmp_path):
    tasks, source = wobrec.load(demo["bundle"]).tasks, ("--workspace", demo["workspace"])
    templates = sorted({task.template for task in tasks})
    assert [
        cli("export", f"{place}.wob", "--template", each, *source)["tasks"] for place, each in enumerate(templates)
    ] == [3, 1]
    assert cli("export", "b.wob", "--split", "b", "--splits", "a=1,b=0", *source, status=1)["error"].startswith(
        "No task fits"
    )
    rewrite(other := shutil.copytree(copy, tmp_path / "other"), "sites/library/rules.txt", b"static GET /x\n")
    merged = cli("bundle", "merge", "0.wob", "1.wob", "0.wob", copy, other, "--out", "all.zip")
    assert (merged["tasks"], list(merged["renamed"])) == (8, ["library-2"])
    assert cli("bundle", "info", "all.zip")["sites"] == 3
    assert cli("eval", "all.zip", "--agent", "oracle")["success_rate"] == 1


def test_every_damaged_file_is_named(copy, cli):
    for name in ("sites/library/traffic.warc.gz", "README.md"):
        (copy / name).write_bytes((copy / name).read_bytes()[:-1])
    faults = cli("bundle", "check", copy, status=1)["faults"]
    assert ["README.md is damaged" in faults[0], "traffic.warc.gz is damaged" in faults[1], len(faults)] == [
        True,
        True,
        2,
    ]


def test_no_path_leaves_the_folder(copy, tmp_path):
    (copy / "tasks.jsonl").rename(tmp_path / "outside")
    (copy / "tasks.jsonl").symlink_to(tmp_path / "outside")
    with pytest.raises(wobrec.WobrecError, match="leads out"):
        wobrec.load(copy)
    rewrite(copy, "../outside", b"")
    with pytest.raises(wobrec.WobrecError, match=r"manifest\.json is damaged"):
        wobrec.load(copy)


def test_a_bomb_deep_nesting_and_a_vast_screen_are_refused(copy, tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", b" " * 2**25)
    with pytest.raises(wobrec.WobrecError, match="times its size"):
        wobrec.load(tmp_path / "bomb.zip")
    name = "sites/library/visits.jsonl"
    rewrite(copy, name, (copy / name).read_bytes().replace(b'"width":1280', b'"width":999999'))
    with pytest.raises(wobrec.WobrecError, match="width"):
        wobrec.load(copy).env()
    rewrite(copy, "tasks.jsonl", b"[" * 100_000)
    with pytest.raises(wobrec.WobrecError, match="damaged"):
        wobrec.load(copy)


@settings(max_examples=150)
@given(st.data())
def test_any_change_to_any_file_is_refused_clearly_or_harmless(copy, data):
    name = data.draw(st.sampled_from(sorted(BundleFiles(copy).manifest.files)))
    whole = (copy / name).read_bytes()
    place, noise = (
        data.draw(st.integers(0, len(whole))),
        data.draw(st.sampled_from([b"", b"-", b"9" * 30, b"\xff", b'"', b"null", b"[", b"\n"])),
    )
    rewrite(copy, name, whole[:place] + noise + whole[place + data.draw(st.integers(0, 20)) :])
    with suppress(wobrec.WobrecError):
        if not faults_of(BundleFiles(copy)):
            assert wobrec.load(copy).index("library").timelines
    rewrite(copy, name, whole)


def test_a_page_that_expansions_load_again_is_stored_as_a_difference(demo):
    files = BundleFiles(demo["bundle"])
    offsets = json.loads(files.read("sites/flights/offsets.json"))
    assert len(offsets["variants"]) == 2, "the home page, with the token of each expansion"
    for digest, variant in offsets["variants"].items():
        assert len(files.site("flights").recording.blob(digest)) > 10 * variant["size"]
