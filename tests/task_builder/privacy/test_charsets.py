"""Secrets on pages that are not in UTF-8."""

import base64
from urllib.parse import quote_plus

import pytest
from flask import Response as FlaskResponse
from flask import redirect

import wobrec
from storage.records.http import Exchange, Response
from storage.records.recording import Conditions
from task_builder.privacy.redaction import Published
from task_builder.privacy.stand_ins import StandIns
from tests.support.origins import app_with, page
from tests.support.recordings import ORIGIN, START, request


@pytest.mark.parametrize("password", ["Zażółć gęślą+7&ß", "żó7я"])
def test_a_login_on_a_windows_1250_page_exports_without_its_password(serve, capture, cli, tmp_path, password):
    form = "<form method=post action=/in><input type=password name=hasło><button>Wejdź</button></form>"
    app = app_with("")
    app.view_functions["home"] = lambda: FlaskResponse(
        form.encode("cp1250"), content_type="text/html; charset=windows-1250"
    )
    app.add_url_rule("/in", "in", lambda: redirect("/shop", 303), methods=["POST"])
    app.add_url_rule("/shop", "shop", lambda: page("<form><input name=q><button>Go</button></form>"))

    def journey(page, url):
        page.goto(url)
        page.fill("[type=password]", password)
        page.click("button")
        page.fill("[name=q]", "honey")
        page.click("button")

    capture(serve(app).url, journey)
    cli("task", "add", "site", "--template", "Find {item}", "--slot", "item=honey")
    exported = cli("export", "out.wob")
    assert (exported["tasks"], exported["replaced"]) == (1, {"password": 1})
    bundle = wobrec.load(tmp_path / "out.wob")
    stand_in = bundle.demonstration(bundle.tasks[0].id).steps[1].value
    bodies = {each.request.body for each in bundle.index("site").recording.exchanges if each.request.body}
    assert (bodies, stand_in.isascii()) == ({f"has%B3o={stand_in}".encode()}, True)


@pytest.mark.parametrize(
    ("charset", "secret"),
    [
        ("cp1250", "gęślą jaźń"),
        ("cp1251", "секрет №7"),
        ("shift_jis", "ひみつの表7"),
        ("euc_kr", "비밀 번호7"),
        ("cp1252", "żółć €7"),
    ],
)
def test_a_typed_secret_has_one_stand_in_in_every_charset(charset, secret):
    stand_ins = StandIns()
    stand_in = stand_ins.add(secret, typed=True).encode()
    data = secret.encode(charset, "xmlcharrefreplace")
    assert stand_ins.replace(data) == stand_ins.replace(quote_plus(data).encode()) == stand_in
    assert base64.b64decode(stand_ins.replace(base64.b64encode(b"ola:" + data)) + b"==") == b"ola:" + stand_in


@pytest.mark.parametrize("password", ["секретное слово", "да7"])
def test_an_imported_password_is_found_by_a_name_in_the_pages_charset(workspace, password):
    form = workspace.blobs.put("<form method=post><input type=password name=пароль></form>".encode("cp1251"))
    name, value = (quote_plus(each, encoding="cp1251") for each in ("пароль", password))
    response = Response(200, (("Content-Type", "text/html"),), form)
    visit = workspace.add_visit("site", "import", f"{ORIGIN}/", Conditions(START))
    sent = [request("GET /"), request("POST /", f"{name}={value}")]
    workspace.add_exchanges(visit, [Exchange(each, response, START, START) for each in sent])
    workspace.finish_visit(visit)
    body = Published(workspace, "site").recording.exchanges[1].request.body
    assert body.removeprefix(f"{name}=".encode()).isalpha()
