"""What a page decodes stays readable in an export, and what would log anybody in does not."""

import json
import re
from urllib.parse import quote, unquote

import pytest
from flask import request as live_request

from storage.records.http import Exchange, Response
from storage.records.recording import Conditions, Learned, Noise
from task_builder.privacy.credentials import opened
from task_builder.privacy.redaction import Published
from tests.support.origins import app_with
from tests.support.recordings import ORIGIN, START, request
from tests.support.tokens import SIGNATURE, claims_of, encoded, signed

TOKEN = signed(name="Zoë", exp=1800003600)
RENEWAL = "r3N9x0Qm7Lp2Vb8Zw5Ty"
SESSION = {"jeton": TOKEN, "suite": RENEWAL, "nom": "Zoë"}


@pytest.fixture
def publish(workspace):
    def run(sent="GET /", body="", headers=(), **stored):
        origins = ({"origin": ORIGIN, **stored},) if stored else ()
        visit = workspace.add_visit("site", "import", f"{ORIGIN}/", Conditions(START, origins=origins))
        response = Response(200, tuple(headers), workspace.blobs.put(body.encode()))
        sent = request(sent) if isinstance(sent, str) else sent
        workspace.add_exchanges(visit, [Exchange(sent, response, START, START)])
        workspace.finish_visit(visit)
        return Published(workspace, "site")

    return run


def assert_readable_and_useless(token):
    assert claims_of(token) == claims_of(TOKEN)
    assert len(token) == len(TOKEN)
    assert SIGNATURE not in token


def body_of(published):
    return published.blob(published.recording.exchanges[0].response.body).decode()


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("application/json", '{"access_token": "%s"}'),
        ("application/json", '{"jeton": "%s"}'),
        ("text/html", '<p id="%s">'),
    ],
)
def test_a_token_keeps_its_claims_and_loses_its_signature(publish, kind, text):
    published = publish(body=text % TOKEN, headers=[("Content-Type", kind)])
    assert_readable_and_useless(body_of(published).split('"')[-2])


def test_a_key_among_the_claims_is_replaced(publish):
    published = publish(body=signed(name="Zoë", refresh_token=RENEWAL), headers=[("Content-Type", "text/plain")])
    claims = claims_of(body_of(published))
    assert (claims["name"], claims["refresh_token"] != RENEWAL) == ("Zoë", True)


def test_keys_in_a_redirects_fragment_are_replaced(publish):
    published = publish(headers=[("Location", f"/#refresh_token={RENEWAL}&id_token={TOKEN}")])
    ((_, location),) = published.recording.exchanges[0].response.headers
    assert RENEWAL not in location
    assert_readable_and_useless(location.rpartition("=")[2])


@pytest.mark.parametrize("cookie", [quote(json.dumps(SESSION)), encoded(SESSION), f"base64-{encoded(SESSION)}"])
def test_a_cookie_that_holds_json_can_still_be_decoded(publish, cookie):
    ((_, header),) = publish(request("GET /", cookie=f"auth={cookie}")).recording.exchanges[0].request.headers
    session = opened(header.removeprefix("auth="))
    assert_readable_and_useless(session["jeton"])
    assert (session["nom"], session["suite"] != RENEWAL) == ("Zoë", True)


def test_a_cookie_whose_key_cannot_be_reached_is_replaced_whole(publish):
    cookie = "".join(f"%{byte:02X}" for byte in json.dumps({"k": RENEWAL}).encode())
    ((_, header),) = publish(request("GET /", cookie=f"x={cookie}")).recording.exchanges[0].request.headers
    assert RENEWAL not in unquote(header)


def test_a_cookie_of_plain_settings_is_kept(publish):
    sent = request("GET /", cookie="choices=" + quote(json.dumps({"ads": False, "at": "2027-01-15T08:00:00.000Z"})))
    assert publish(sent).recording.exchanges[0].request == sent


def database(record):
    return {"indexedDB": [{"name": "d", "version": 1, "stores": [{"name": "s", "records": [record]}]}]}


@pytest.mark.parametrize(
    "stored",
    [
        {"localStorage": [{"name": "s", "value": json.dumps(SESSION)}]},
        {"localStorage": [{"name": "a", "value": TOKEN}, {"name": "b", "value": RENEWAL}]},
        database({"key": 1, "value": SESSION}),
        database({"key": 1, "value": {"refreshToken": RENEWAL, "byToken": {RENEWAL: [TOKEN]}}}),
        database({"key": 1, "valueEncoded": ["o", "a", TOKEN, "b", RENEWAL, "c", {"d": "2027-01-15T08:00:00Z"}]}),
        database({"key": 1, "valueEncoded": {"o": [{"k": "a", "v": TOKEN}, {"k": "b", "v": RENEWAL}], "id": 1}}),
    ],
)
def test_stored_keys_are_replaced_though_no_request_has_them(publish, stored):
    text = json.dumps(publish(**stored).recording.visits[0].conditions.origins)
    assert RENEWAL not in text
    assert_readable_and_useless(re.search(r"eyJ[\w.-]+", text)[0])


@pytest.mark.parametrize("key", [TOKEN, RENEWAL])
def test_a_stored_text_that_is_sent_in_a_header_has_the_same_stand_in_there(publish, key):
    stored = database({"key": 1, "value": {"zugang": key}})
    recording = publish(request("GET /", x_zugang=key), **stored).recording
    ((_, sent),) = recording.exchanges[0].request.headers
    assert sent != key
    assert sent.split(".")[:-1] == key.split(".")[:-1]
    assert (
        recording.visits[0].conditions.origins[0]["indexedDB"]
        == database({"key": 1, "value": {"zugang": sent}})["indexedDB"]
    )


def test_stored_ids_that_are_no_keys_are_kept(publish):
    stored = database({"key": 1, "value": {"session": SESSION, "cart": [{"id": "9f8e7d6c5b4a39281706f5e4"}]}})
    assert body_of(publish(body="9f8e7d6c5b4a39281706f5e4", **stored)) == "9f8e7d6c5b4a39281706f5e4"


def test_a_signature_in_the_pattern_of_learned_noise_is_replaced(publish):
    published = publish(body=TOKEN, headers=[("Content-Type", "text/plain")])
    (noise,) = published.record(Learned((Noise("GET /", "header.x", "chance", re.escape(TOKEN), ""),))).noise
    assert re.fullmatch(noise.pattern, body_of(published))


def test_a_page_that_checks_its_nonce_and_sends_the_token_back_works_in_an_export(serve, capture, replay, cli):
    app = app_with("""<form id=f hidden><input name=q><button>Go</button></form><output id=out></output><script>
        const nonce = crypto.randomUUID();
        fetch(`/token?nonce=${nonce}`).then((reply) => reply.json()).then(({jeton}) => {
          const claims = JSON.parse(atob(jeton.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
          f.hidden = claims.nonce !== nonce;
          f.onsubmit = async (event) => {
            event.preventDefault();
            const headers = {Authorization: `Bearer ${jeton}`};
            out.textContent = await (await fetch(`/find?q=${f.q.value}`, {headers})).text();
          };
        })</script>""")
    app.add_url_rule("/token", "token", lambda: {"jeton": signed(nonce=live_request.args["nonce"])})
    app.add_url_rule("/find", "find", lambda: f"Three jars of {live_request.args['q']}")

    def journey(page, url):
        page.goto(url)
        page.fill("[name=q]", "honey")
        page.click("button")
        return page.locator("output:not(:empty)").inner_text()

    found = capture(serve(app).url, journey)
    assert replay(journey, seed=5).result == found
    cli("task", "add", "site", "--template", "Find {item}", "--slot", "item=honey")
    exported = cli("export", "out.wob")
    assert (exported["tasks"], exported["replaced"]) == (1, {"key": 1})


def test_a_cookie_that_names_the_page_to_return_to_is_no_secret(publish):
    cookie = ("Set-Cookie", "back=%2Fada%2Fgarden%2Fissues%2F1; HttpOnly")
    link = "/login?back=%2Fada%2Fgarden%2Fissues%2F1"
    assert body_of(publish("GET /ada/garden/issues/1", link, [cookie])) == link
