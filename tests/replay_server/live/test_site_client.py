"""Sending a live episode's requests: TLS, compression and slow bodies."""

import gzip
import ssl
import threading

import pytest
import trustme
from flask import Response

from recorder.loop import run
from recorder.trust import Trust
from replay_server.live.site_client import NotRelayed, SiteClient
from storage.records.http import Request, header
from tests.support.origins import app_with


def answer_to(url, trust=None, then=lambda: None):
    """The answer, and what follows its start once `then` has been called."""

    async def asking():
        client = SiteClient([url], trust or Trust())
        try:
            answer = await client.send(Request("GET", url))
            then()
            return answer, answer.rest and b"".join([piece async for piece in answer.rest])
        finally:
            await client.aclose()

    return run(asking())


def test_a_sites_certificate_must_be_trusted(serve, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    url = serve(app_with("Private"), context).url
    assert b"Private" in answer_to(url, Trust(ca_file=tmp_path / "ca.pem"))[0].body
    with pytest.raises(NotRelayed, match="not trusted"):
        answer_to(url)


def test_a_compressed_body_comes_decoded(serve):
    app = app_with("")
    app.add_url_rule("/packed", "packed", lambda: (gzip.compress(b"plain"), {"Content-Encoding": "gzip"}))
    answer, _ = answer_to(serve(app).url + "packed")
    assert (answer.body, header(answer.headers, "content-encoding")) == (b"plain", "")


def test_a_body_that_stalls_is_passed_on_as_it_comes(serve, monkeypatch):
    monkeypatch.setattr("replay_server.live.site_client.STREAM_SECONDS", 0.05)
    may_go_on = threading.Event()

    def lines():
        yield "one\n"
        may_go_on.wait(30)
        yield "two\n"
        yield "three\n"

    app = app_with("")
    app.add_url_rule("/lines", "lines", lambda: Response(lines(), mimetype="application/x-ndjson"))
    answer, rest = answer_to(serve(app).url + "lines", then=may_go_on.set)
    assert answer.body + rest == b"one\ntwo\nthree\n"
