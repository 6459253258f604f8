import base64
import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mitmproxy import http
from mitmproxy import io as flow_io
from mitmproxy.test import tflow

from replay_server.index.index import Index
from storage.bundle.exchanges import write_traffic
from storage.errors import WobrecError
from storage.formats.reading import import_file
from tests.support.recordings import ORIGIN, Client, got, recording, request

EVERY_BYTE = bytes(range(256))


def entry(path, text=None, status=200, **content):
    headers = [{"name": "Set-Cookie", "value": "a=1\nb=2"}, {"name": "Content-Encoding", "value": "gzip"}]
    content |= {} if text is None else {"text": text}
    return {
        "request": {"method": "GET", "url": ORIGIN + path},
        "response": {"status": status, "headers": headers, "content": content},
    }


def har(*entries):
    return json.dumps({"log": {"entries": entries}}, ensure_ascii=False)


def warc():
    file = io.BytesIO()
    same = [got(f"GET /{name}", EVERY_BYTE) for name in "ab"]
    write_traffic(recording([*same, got(request("POST /search", {"q": "tea"}), "found")]), file)
    return file.getvalue()


@pytest.fixture
def imported(workspace, tmp_path):
    def run(data):
        (tmp_path / "file").write_bytes(data)
        report = import_file(workspace, tmp_path / "file", "site")
        return report, Client(Index(workspace.recording("site")), report.visit.id)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_har_is_read_in_any_usual_encoding(imported, encoding):
    _, ask = imported(
        har(entry("/a", "café"), entry("/b", base64.b64encode(EVERY_BYTE).decode(), encoding="base64")).encode(encoding)
    )
    assert ask("GET /a") == "café"
    reply = ask.reply(request("GET /b"))
    assert (reply.body, reply.headers) == (EVERY_BYTE, (("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")))


def test_a_plain_client_gets_an_imported_request_without_its_scripts_headers(imported):
    entries = [entry("/a", "a"), entry("/b", "b")]
    for each, name in zip(entries, ("X-Requested-With", "Authorization"), strict=True):
        each["request"]["headers"] = [{"name": name, "value": "x"}]
    _, ask = imported(har(*entries).encode())
    assert ask("GET /a") == "a"
    assert ask("GET /a", user_agent="Mozilla/5.0").differing[0].field == "header.x-requested-with"
    assert ask("GET /b").differing[0].field == "header.authorization"


def test_entries_without_a_body_or_a_response_are_counted_and_never_served(imported):
    report, ask = imported(
        har(entry("/a", size=9), entry("/b", status=0), entry("/c", status=204), {"request": 1}).encode()
    )
    assert (report.exchanges, report.faults, len(report.warnings)) == (2, {"no body": 1, "no response": 1}, 1)
    assert [ask("GET /a").reason, ask("GET /b").reason, ask("GET /c")] == ["not saved", "not saved", ""]


@pytest.mark.parametrize("form", ["warc.gz", "warc", "wacz"])
def test_exported_traffic_imports_whole(imported, form):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("archive/data.warc.gz", warc())
    report, ask = imported({"warc.gz": warc(), "warc": gzip.decompress(warc()), "wacz": packed.getvalue()}[form])
    assert report.exchanges == 3
    assert [ask.reply(request(f"GET /{name}")).body for name in "ab"] == [EVERY_BYTE] * 2
    assert ask("POST /search", {"q": "tea"}) == "found"


def flows():
    file = io.BytesIO()
    for name in "ab":
        response = http.Response.make(200, name.encode(), {"Content-Encoding": "gzip"})
        flow_io.FlowWriter(file).add(tflow.tflow(req=http.Request.make("GET", f"{ORIGIN}/{name}"), resp=response))
    return file.getvalue()


FILES = {
    "har": har(entry("/a", "a"), entry("/b", "b" * 200)).encode(),
    "warc": gzip.decompress(warc()),
    "warc.gz": warc(),
    "flows": flows(),
}


@pytest.mark.parametrize("name", FILES)
def test_a_cut_off_file_gives_up_what_is_whole(imported, name):
    report, ask = imported(FILES[name][:-60])
    assert "cut off" in report.warnings[0]
    assert ask.reply(request("GET /a")).status == 200


@settings(max_examples=150)
@given(st.sampled_from(sorted(FILES)), st.floats(0, 1), st.binary(max_size=4), st.booleans())
def test_a_damaged_file_is_imported_or_refused_plainly(workspace, tmp_path, name, where, junk, cut):
    data = FILES[name]
    place = int(where * len(data))
    (tmp_path / "file").write_bytes(data[:place] + junk + (b"" if cut else data[place + len(junk) :]))
    try:
        assert import_file(workspace, tmp_path / "file", "site").exchanges <= 3
    except WobrecError as error:
        assert "file" in str(error)
