"""Free fields and equivalent spellings, on recordings written out in code."""

import html
import json
from urllib.parse import quote_plus, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_server.learning.learning import with_evidence
from replay_server.live.explaining import explain_request
from replay_server.matching.probes import MARKS, SHORT_PROBE, probe_texts, with_text_for_probes
from replay_server.requests.fields import parse
from replay_server.requests.rewriting import with_field
from storage.records.http import Miss
from tests.support.recordings import client, got, recording, request

HTML = [("Content-Type", "text/html")]
ESCAPES = [html.escape, json.dumps, quote_plus, str]


def visit_writing(text):
    return [
        got(request("POST /notes/add", urlencode({"ticket": 1, "text": text})), status=303),
        got("GET /notes", f"<p>{html.escape(text)}</p>", headers=HTML),
        got("GET /count", "<p>1 note</p>", headers=HTML),
        got("GET /size", f"<p>{len(text)} letters</p>", headers=HTML),
        got("GET /feed", f"<p>{html.escape(text[:20])}</p>", headers=HTML),
    ]


def test_another_text_is_served_only_where_the_probes_showed_its_fate():
    site = client(*map(visit_writing, probe_texts(100)))
    assert site("POST /notes/add", urlencode({"ticket": 1, "text": "Tom & Ann's"})) == ""
    assert [site("GET /notes"), site("GET /count")] == ["<p>Tom &amp; Ann&#x27;s</p>", "<p>1 note</p>"]
    assert isinstance(site("GET /size"), Miss)
    assert isinstance(site("GET /feed"), Miss)


@pytest.mark.parametrize(
    "fields", [{"ticket": 2}, {"text": ""}, {"text": "*bold*"}, {"text": "see http://a.test"}, {"text": "long " * 30}]
)
def test_a_write_that_no_probe_stands_for_misses(fields):
    site = client(*map(visit_writing, probe_texts(100)))
    assert isinstance(site("POST /notes/add", urlencode({"ticket": 1, "text": "Fine"} | fields)), Miss)


@pytest.mark.parametrize(
    ("text", "said", "is_served"),
    [
        ("Fine", "up to 100 characters", True),
        ("long " * 30 + "text", "longer than the 100", False),
        ("*", "not probed", False),
    ],
)
def test_a_free_field_is_explained(text, said, is_served):
    index = with_evidence(recording(*map(visit_writing, probe_texts(100))))
    told = explain_request(request("POST /notes/add", urlencode({"ticket": 1, "text": text})), index, None)
    assert said in told.may_vary["form.text"]
    assert (bool(told.matches), told.miss is None) == (is_served, is_served)
    assert all("probe in form.text" in match.difference for match in told.matches)


def test_another_spelling_is_explained_as_a_match():
    found = [got(f"GET /find?q={text}", '["Oslo"]') for text in ("Os", "os", "Osl", "osl", "Oslo")]
    told = explain_request(request("GET /find?q=OSLO"), with_evidence(recording(found)), None)
    assert (told.may_vary, told.miss) == ({"query.q": "the site was seen to ignore case"}, None)
    assert [match.difference for match in told.matches] == ['which has "Oslo" in query.q']


def visit_naming(name):
    names = ["Docs", "Roof"]

    def listed(texts):
        return "".join(f"<li>{html.escape(each)}</li>" for each in texts)

    return [
        got(request("POST /labels", urlencode({"name": name})), status=303),
        got("GET /newest", listed([name, *names]), headers=HTML),
        got("GET /sorted", listed(sorted([name, *names])), headers=HTML),
        got("GET /first", listed(sorted([name, *names])[:1]), headers=HTML),
    ]


def test_a_list_that_is_sorted_by_the_free_field_misses():
    site = client(*map(visit_naming, probe_texts(100)))
    assert site("POST /labels", "name=Alarm") == ""
    assert site("GET /newest") == "<li>Alarm</li><li>Docs</li><li>Roof</li>"
    assert isinstance(site("GET /sorted"), Miss)
    assert isinstance(site("GET /first"), Miss)


def test_a_text_that_another_record_has_misses():
    assert isinstance(client(*map(visit_naming, probe_texts(100)))("POST /labels", "name=docs"), Miss)


def test_one_probe_frees_nothing():
    assert isinstance(client(visit_writing(SHORT_PROBE))("POST /notes/add", "ticket=1&text=Fine"), Miss)


@given(st.text(MARKS + "abzZ09", max_size=30))
def test_a_text_is_escaped_as_each_probe_was(text):
    def everywhere(value):
        return "\n".join(escape(value) for escape in ESCAPES).encode()

    for probe in probe_texts(100):
        assert with_text_for_probes(everywhere(probe), text) == everywhere(text)


def test_spellings_that_both_find_nothing_do_not_make_case_irrelevant():
    nothing = [got(f"GET /find?q={text}", "[]") for text in ("Xy", "xy", "Xyz", "xyz")]
    assert isinstance(client([*nothing, got("GET /find?q=Oslo", '["Oslo"]')])("GET /find?q=oslo"), Miss)


@given(st.text('ab é&="/+', min_size=1, max_size=8))
def test_a_rewritten_request_differs_in_one_field(text):
    sent = {"query.q": request("GET /q?q=q&r=q"), "form.q": request("POST /", "r=q&q=q")}
    for name, original in sent.items():
        assert parse(with_field(original, name, text)).fields == parse(original).fields | {name: text}
