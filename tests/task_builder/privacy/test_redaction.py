import base64
import gzip
import io
import json
from urllib.parse import quote_plus

import pytest
from flask import Response, request
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import wobrec
from task_builder.privacy.stand_ins import StandIns
from tests.support.origins import app_with, page

COOKIE, KEY, NAME = "c00kie5ecretMarker", "k3y5ecretMarker99", "Ada Marker"


def bank(password):
    app = app_with("""<form id=f><input name=user><input type=password name=password><button>In</button></form><script>
        f.onsubmit = async (event) => {
          event.preventDefault();
          const reply = await fetch("/login", {method: "POST", body: new URLSearchParams(new FormData(f))});
          const headers = {Authorization: `Bearer ${(await reply.json()).access_token}`};
          document.body.innerHTML = await (await fetch("/account", {headers})).text();
        }</script>""")

    def login():
        assert request.form["password"] == password
        body = gzip.compress(json.dumps({"access_token": KEY}).encode())
        return Response(
            body, mimetype="application/json", headers={"Content-Encoding": "gzip", "Set-Cookie": f"sid={COOKIE}"}
        )

    app.add_url_rule("/login", "login", login, methods=["POST"])
    encoded = base64.b64encode(f"x{COOKIE}".encode()).decode()
    app.add_url_rule(
        "/account",
        "account",
        lambda: page(f"<h1 title={encoded}>{NAME}</h1><form action=/pay><input name=sum><button>Pay</button></form>"),
    )
    app.add_url_rule("/pay", "pay", lambda: page("Paid"))
    return app


@pytest.mark.parametrize("password", ["hunter2 & M@rker", "password"])
def test_no_part_of_a_bundle_holds_a_secret_and_the_login_still_replays(serve, capture, cli, tmp_path, password):
    def journey(page, url):
        page.goto(url)
        page.fill("[name=user]", "ada")
        page.type("[name=password]", password)
        page.click("button")
        page.fill("[name=sum]", "12")
        page.get_by_text("Pay").click()

    capture(serve(bank(password)).url, journey)
    cli("task", "add", "site", "--template", "Pay {sum}", "--slot", "sum=12")
    assert cli("export", "out.wob", "--secret", NAME)["replaced"] == {
        "named text": 1,
        "password": 1,
        "key": 1,
        "cookie": 1,
    }
    assert cli("eval", "out.wob", "--agent", "oracle")["success_rate"] == 1
    bundle = wobrec.load(tmp_path / "out.wob")
    files = [path.read_bytes() for path in bundle.path.rglob("*") if path.is_file()]
    everything = b"".join(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data for data in files)
    everything += b"".join(map((recording := bundle.index("site").recording).blob, recording.digests()))
    everything += b"".join(each.request.body for each in recording.exchanges)
    for secret in (
        COOKIE,
        KEY,
        NAME,
        f"password={quote_plus(password)}",
        "hunter2",
        base64.b64encode(f"x{COOKIE}".encode()).decode(),
    ):
        assert secret.encode() not in everything
    demonstration = bundle.demonstration(bundle.tasks[0].id)
    typed = "".join(each.event.key for each in demonstration.events if getattr(each.event, "down", False))
    assert typed == demonstration.steps[2].value != password
    assert password not in dict(demonstration.steps[3].edited).values()
    picture = Image.open(io.BytesIO(bundle.observation_file(bundle.tasks[0].id, demonstration.steps[-1].screenshot)))
    assert max(picture.getpixel((600, 40))) < 30


@given(
    st.text(min_size=8, max_size=20, alphabet=st.characters(codec="utf-8", min_codepoint=33)),
    st.binary(max_size=5),
    st.binary(max_size=5),
)
def test_a_secret_is_replaced_inside_base64_wherever_it_starts(secret, before, after):
    stand_ins = StandIns()
    stand_in = stand_ins.add(secret, typed=True)
    replaced = stand_ins.replace(b'"' + base64.b64encode(before + secret.encode() + after) + b'"')
    assert stand_in.encode() in base64.b64decode(replaced)
