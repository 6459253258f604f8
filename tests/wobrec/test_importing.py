import zipfile

import pytest

from wobrec.importing import SourceKind, kind_of


@pytest.mark.parametrize(
    ("file", "kind"),
    [
        ("source/tasks.jsonl", SourceKind.BUNDLE),
        ("source/run.json", SourceKind.RUN),
        ("source/talk/replay.json", SourceKind.DIALOGUES),
        ("source/click.html", SourceKind.PAGES),
        ("source", SourceKind.TRAFFIC),
    ],
)
def test_a_source_is_told_by_what_it_holds(tmp_path, file, kind):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("{}")
    assert kind_of(str(tmp_path / "source")) is kind


@pytest.mark.parametrize(("member", "kind"), [("tasks.jsonl", SourceKind.BUNDLE), ("a.warc", SourceKind.TRAFFIC)])
def test_a_zip_is_a_bundle_only_if_it_has_tasks(tmp_path, member, kind):
    with zipfile.ZipFile(tmp_path / "source.zip", "w") as archive:
        archive.writestr(member, "")
    assert kind_of(str(tmp_path / "source.zip")) is kind


def test_a_users_own_folder_comes_before_the_miniwob_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert kind_of("miniwob") is SourceKind.MINIWOB
    (tmp_path / "miniwob").mkdir()
    assert kind_of("miniwob") is SourceKind.PAGES
