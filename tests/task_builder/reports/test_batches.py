from storage.records.recording import Conditions
from storage.records.reports import Annotation, Report, Span
from task_builder.models.client import Model
from task_builder.reports.batches import write_reports
from tests.support.models import Endpoint


def test_writing_again_leaves_a_marked_text_as_it_is(workspace, serve, monkeypatch, tmp_path_factory):
    replies = iter(["Emma is from 1816.", "Emma is short.", "Emma is short.", "Emma is from 1816."])
    monkeypatch.setenv("WOBREC_MODEL_URL", f"{serve(Endpoint(lambda _: next(replies)).app).url}v1")
    workspace.add_visit("site", "script", "http://site.test/", Conditions(0))
    subject = Report("", "site", "Tell me about Emma.", '{"year": 1815}', "", "")

    def write():
        monkeypatch.setenv("WOBREC_CACHE", str(tmp_path_factory.mktemp("cache")))  # so that the model is asked again
        ignored = {"on_report": lambda _: None, "progress": lambda *_: None}
        return write_reports(workspace, Model(None), [subject], prompt="{data}", prefix="", **ignored).reports[0]

    first = write()
    workspace.reports.annotate(Annotation(first.id, "worker:w1", (Span(13, "1816", 0),)))
    second, third, fourth = write(), write(), write()
    assert (third, fourth) == (second, first)
    assert {each.id: each.text for each in workspace.reports.all()} == {
        first.id: "Emma is from 1816.",
        second.id: "Emma is short.",
    }
