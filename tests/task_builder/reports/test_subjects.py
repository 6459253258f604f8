"""Reading the data that reports describe."""

from recorder.loop import run
from task_builder.reports import data
from tests.support.origins import app_with


def test_a_site_is_read_once_however_many_of_its_tasks_are_named(serve, capture, add, workspace, monkeypatch):
    capture(serve(app_with("<p id=tea>Green</p><p id=jam>Plum</p>")).url, lambda page, url: page.goto(url).ok)
    ids = [add(f"Which {item}?", {}, answer=f"#{item}").id for item in ("tea", "jam")]
    sites_read = []
    read = workspace.recording

    def counted(site):
        sites_read.append(site)
        return read(site)

    monkeypatch.setattr(workspace, "recording", counted)
    found = run(data.subjects(workspace, ids, None))
    assert [(each.task, each.data) for each in found] == [(ids[0], '"Green"'), (ids[1], '"Plum"')]
    assert sites_read == ["site"]
