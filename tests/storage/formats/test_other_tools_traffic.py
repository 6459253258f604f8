"""Playwright's HARs, mitmproxy's addresses, and the index that archive players read."""

import json
import zipfile

import pytest
from flask import Response
from mitmproxy import http
from mitmproxy.test import tflow
from playwright.sync_api import sync_playwright

from recorder.browser.chromium import find_chromium
from storage.errors import WobrecError
from storage.formats.archiving import write_wacz
from storage.formats.mitmproxy_dumps import request_of
from storage.formats.reading import import_file
from storage.workspace import Workspace
from tests.support.origins import app_with
from tests.support.readers import needs_readers, read_with
from tests.support.recordings import got, recording, request

EVERY_BYTE = bytes(range(256))


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "wobrec-data") as opened:
        yield opened


def bodies(workspace):
    recorded = workspace.recording("site")
    return {each.request.url: recorded.blob(each.response.body) for each in recorded.exchanges if not each.fault}


def har_of(*contents, url="http://site.test/"):
    entries = [
        {"request": {"method": "GET", "url": f"{url}{place}"}, "response": {"status": 200, "content": content}}
        for place, content in enumerate(contents)
    ]
    return json.dumps({"log": {"entries": entries}}, ensure_ascii=False)


@pytest.mark.parametrize("name", ["a.har", "a.zip"])
def test_playwrights_attached_bodies_are_imported(workspace, serve, tmp_path, name):
    app = app_with("<p>Home")
    app.add_url_rule("/bytes", "bytes", lambda: Response(EVERY_BYTE, mimetype="image/png"), methods=["POST"])
    app.add_url_rule("/old", "old", lambda: Response(b"caf\xe9", content_type="text/html; charset=iso-8859-1"))
    url = serve(app).url
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        context = browser.new_context(record_har_path=tmp_path / name, record_har_content="attach")
        page = context.new_page()
        page.goto(url + "old").body()
        with page.expect_request_finished(lambda sent: sent.method == "POST"):
            page.evaluate("fetch('/bytes', {method: 'POST', body: 'tea'}).then((answer) => answer.arrayBuffer())")
        context.close()
    import_file(workspace, tmp_path / name, "site")
    assert (bodies(workspace)[url + "bytes"], bodies(workspace)[url + "old"]) == (EVERY_BYTE, b"caf\xe9")
    assert [each.request.body for each in workspace.recording("site").exchanges if each.request.body] == [b"tea"]


def test_a_har_reads_only_plain_files_of_its_own_folder(workspace, tmp_path):
    (folder := tmp_path / "har").mkdir()
    for file in (tmp_path / "private", folder / ".env", folder / "body.txt"):
        file.write_text(file.name)
    (folder / "link").symlink_to(tmp_path / "private")
    names = ["body.txt", "../private", str(tmp_path / "private"), "link", ".env", "gone"]
    (folder / "a.har").write_text(har_of(*({"_file": name} for name in names)))
    imported = import_file(workspace, folder / "a.har", "site")
    assert bodies(workspace) == {"http://site.test/0": b"body.txt"}
    assert imported.faults == {"no body": 5}
    assert "5 of them cannot be read" in imported.warnings[0]


def test_a_websockets_attached_messages_are_imported(workspace, tmp_path):
    har = json.loads(har_of({"_file": "m.jsonl"}))
    har["log"]["entries"][0]["response"]["status"] = 101
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("har.har", json.dumps(har))
        archive.writestr("m.jsonl", '{"type": "receive", "time": 1800000000500, "opcode": 1, "data": "hi"}\n')
    import_file(workspace, tmp_path / "a.zip", "site")
    (exchange,) = workspace.recording("site").exchanges
    assert (workspace.blobs.get(exchange.response.body), exchange.messages[0].at) == (b"hi", 1800000000.5)


def test_a_har_that_is_not_utf8_says_how_it_was_read(workspace, tmp_path):
    text = "Łódź, Kraków i Gdańsk są duże"
    (tmp_path / "a.har").write_bytes(har_of({"text": text}).encode("cp1250"))
    with pytest.raises(WobrecError, match="not utf-8"):
        import_file(workspace, tmp_path / "a.har", "site", "utf-8")
    assert "cp1250" in import_file(workspace, tmp_path / "a.har", "site").warnings[0]
    assert list(bodies(workspace).values()) == [text.encode()]


def test_a_hars_international_name_is_stored_as_browsers_send_it(workspace, tmp_path):
    (tmp_path / "a.har").write_text(har_of({"text": "a"}, url="http://bücher.test/"), "utf-8")
    import_file(workspace, tmp_path / "a.har", "site")
    assert list(bodies(workspace)) == ["http://xn--bcher-kva.test/0"]


@pytest.mark.parametrize("version", [b"HTTP/1.0", b"HTTP/1.1", b"HTTP/2.0"])
@pytest.mark.parametrize(
    ("host", "port", "authority"),
    [("bücher.test", 443, "xn--bcher-kva.test"), ("::1", 8443, "[::1]:8443"), ("::1", 443, "[::1]")],
)
def test_a_flow_keeps_the_address_that_was_sent(version, host, port, authority):
    headers = http.Headers(host=authority) if version == b"HTTP/1.1" else http.Headers()
    pseudo = authority.encode() if version == b"HTTP/2.0" else b""
    sent = http.Request(host, port, b"GET", b"https", pseudo, b"/a?b", version, headers, b"", None, 0, 0)
    assert request_of(tflow.tflow(req=sent)).url == f"https://{authority}/a?b"


def index_keys(tmp_path, *requests):
    write_wacz([recording([got(sent, str(place)) for place, sent in enumerate(requests)])], tmp_path / "a.wacz")
    with zipfile.ZipFile(tmp_path / "a.wacz") as archive:
        lines = archive.read("indexes/index.cdx").decode().splitlines()
    lines.sort(key=lambda line: int(json.loads(line.split(" ", 2)[2])["offset"]))
    return [line.split(" ")[0] for line in lines]


def test_wacz_gives_each_method_and_body_a_key_of_its_own(tmp_path):
    assert index_keys(
        tmp_path,
        request("GET /s"),
        request("POST /s", "q=green+tea"),
        request("POST /s?page=1", {"q": "jam", "ids": [1, 2]}),
        request("PUT /s", b"hello"),
        request("DELETE /s"),
        request("GET http://[::1]:8000/"),
        request("GET http://::1:8000/old"),
    ) == [
        "test,site)/s",
        "test,site)/s?__wb_method=post&q=green%20tea",
        "test,site)/s?__wb_method=post&ids=1&ids.2_=2&page=1&q=jam",
        "test,site)/s?__wb_method=put&__wb_post_data=agvsbg8=",
        "test,site)/s?__wb_method=delete",
        "::1:8000)/",
        "::1:8000)/old",
    ]


@needs_readers
def test_wacz_keys_are_those_that_pywb_looks_up(tmp_path):
    form = b'--x\r\nContent-Disposition: form-data; name="q"\r\n\r\ncaf\xc3\xa9 au lait\r\n--x--\r\n'
    requests = [
        request("GET /A%2Fb/?z=%C3%A9%2c&a-b=1&a=2"),
        request("GET http://[::1]:8000/a"),
        request("GET /a/../b//c"),
        request("GET /s?jsessionid=0123456789abcdef0123456789abcdef&x=1"),
        request("POST /s", "q=caf%C3%A9+%26+tea&n=100%25"),
        request("POST /s", "q=" + "long" * 2000),
        request("POST /s?a=1", {"q": "a+b&c= d", "on": True, "in": {"q": [1.5]}}),
        request("POST /s", form, content_type="multipart/form-data; boundary=x"),
        request("POST /s", EVERY_BYTE),
        request("POST /s"),
    ]
    code = """
import io
from pywb.utils.canonicalize import canonicalize
from pywb.warcserver.inputrequest import MethodQueryCanonicalizer as Query
def key(method, url, kind, body):
    return canonicalize(Query(method, kind, len(body) // 2, io.BytesIO(bytes.fromhex(body))).append_query(url))
print(json.dumps([key(*each) for each in json.loads(sys.argv[1])]))
"""
    asked = [[each.method, each.url, dict(each.headers).get("content-type"), each.body.hex()] for each in requests]
    assert index_keys(tmp_path, *requests) == read_with(code, json.dumps(asked), cwd=tmp_path)


@pytest.mark.parametrize("kind", ["multipart/form-data", "multipart/form-data; boundary=x"])
@pytest.mark.parametrize("body", [b"no parts", b'--x\r\nContent-Disposition: form-data; name="q"\r\n\r\ncut'])
def test_a_broken_multipart_body_is_indexed_as_binary(tmp_path, kind, body):
    (key,) = index_keys(tmp_path, request("POST /s", body, content_type=kind))
    assert "__wb_post_data=" in key
