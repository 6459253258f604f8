"""Traffic with no steps: only the recorded pages say which field is the password."""

import json
from urllib.parse import quote_plus

import pytest

from storage.records.http import Exchange, Response
from storage.records.recording import Conditions
from task_builder.privacy.redaction import Published
from tests.support.recordings import ORIGIN, START, request

SECRET = "Zx9 & tr0ub4dor"
HTML, SCRIPT = (("Content-Type", "text/html"),), (("Content-Type", "text/javascript"),)
SESSION = (*HTML, ("Set-Cookie", "sid=4f9a8c7b6d5e4f3a"))


@pytest.fixture
def publish(workspace):
    """Imports pages and the requests that follow them, and returns those requests as an export has them."""

    def run(pages, *sent, answer=HTML):
        visit = workspace.add_visit("site", "import", f"{ORIGIN}/", Conditions(START))
        exchanges = []
        for path, text in (pages if isinstance(pages, dict) else {"/": pages}).items():
            body = workspace.blobs.put(text if isinstance(text, bytes) else text.encode())
            response = Response(200, SCRIPT if path.endswith(".js") else HTML, body)
            exchanges.append(Exchange(request(f"GET {path}"), response, START, START))
        welcome = Response(200, answer, workspace.blobs.put(b"Welcome, ada"))
        workspace.add_exchanges(visit, exchanges + [Exchange(each, welcome, START + 1, START + 1) for each in sent])
        workspace.finish_visit(visit)
        return [each.request for each in Published(workspace, "site").recording.exchanges[len(exchanges) :]]

    return run


@pytest.mark.parametrize("password", [SECRET, "k7&q", "=k7q", "{k7q"])
@pytest.mark.parametrize(
    ("control", "name"),
    [
        ("<input type=password name=passwort>", "passwort"),
        ("<INPUT NAME='mot_de_passe' data-x='a>b' TYPE='PASSWORD'>", "mot_de_passe"),
        ('<input type="password" name="user[kennwort]">', "user[kennwort]"),
        ('<input type="password" name="пароль">', "пароль"),
        ('<input name="clave" autocomplete="section-a current-password">', "clave"),
        ("", "user[password]"),
    ],
)
def test_a_forms_password_is_replaced_whatever_its_name(publish, control, name, password):
    start = f"user=ada&{quote_plus(name)}="
    page = f"<form method=post action=/in><input name=user>{control}</form>"
    (sent,) = publish(page, request("POST /in", start + quote_plus(password)))
    assert sent.body.decode().startswith(start)
    assert sent.body.decode().removeprefix(start).isalpha()


@pytest.mark.parametrize("password", [SECRET, "k7&q"])
@pytest.mark.parametrize(
    ("pages", "name"),
    [
        ("<input type=password name=mot_de_passe>", "motDePasse"),
        ("<input type=password id=geheim>", "geheim"),
        ("<input type=password id=login-kennwort>", "kennwort"),
        ("<input type=password id=p><script>send({hasło: p.value})</script>", "hasło"),
        ({"/": "<input type=password id=p>", "/a.js": 'send({k:document.querySelector("#p").value})'}, "k"),
        ({"/a.js": 'h("input",{name:"senha",type:shown?"text":"password"})'}, "senha"),
        ({"/a.js": r'render("<input type=\"password\" name=\"senha\">")'}, "senha"),
    ],
)
def test_a_password_that_a_script_sends_as_json_is_replaced(publish, pages, name, password):
    body = json.dumps({"login": {"user": "ada", name: password}}, ensure_ascii=False).encode()
    (sent,) = publish(pages, request("POST /api", body))
    login = json.loads(sent.body)["login"]
    assert (login["user"], login[name].isalpha(), len(login[name])) == ("ada", True, len(password))


def test_a_login_whose_names_cannot_be_traced_loses_what_the_site_never_shows(publish):
    login, later = request("POST /api", {"a": "ada", "b": SECRET}), request("POST /api", {"c": "A private note"})
    sent, kept = publish("<input type=password>", login, later, answer=SESSION)
    assert (json.loads(sent.body)["a"], json.loads(sent.body)["b"].isalpha(), kept) == ("ada", True, later)


@pytest.mark.parametrize("pin", [4711, 47110815])
def test_a_pin_that_is_sent_as_a_number_stays_a_number(publish, pin):
    (sent,) = publish("<input type=password name=pin>", request("POST /api", {"pin": pin, "remember_password": 1}))
    replaced = json.loads(sent.body)["pin"]
    assert json.loads(sent.body)["remember_password"] == 1
    assert (replaced != pin, len(str(replaced))) == (True, len(str(pin)))


def test_a_password_in_a_multipart_form_or_an_address_is_replaced(publish):
    body = b'--x\r\nContent-Disposition: form-data; name="clave"\r\n\r\nk7q\r\n--x--\r\n'
    multipart = request("POST /in", body, content_type="multipart/form-data; boundary=x")
    posted, got = publish("<form><input type=password name=clave></form>", multipart, request("GET /?clave=j8r"))
    assert (b"k7q" in posted.body, "j8r" in got.url) == (False, False)


def test_a_password_from_a_page_that_is_not_in_utf_8_is_replaced(publish):
    page = '<form method=post><input type=password name="contraseña"></form>'.encode("latin-1")
    (sent,) = publish(page, request("POST /", "contrase%F1a=ma%F1ana1234"))
    assert sent.body.removeprefix(b"contrase%F1a=").isalpha()


def test_a_field_that_only_shares_a_passwords_name_is_kept(publish):
    pages = {
        "/": "<form method=post action=/in><input type=password name=code></form><a href=/list?code=shoes>Shoes</a>",
        "/cart": "<form method=post action=/coupon><input name=code></form>",
    }
    others = [request("POST /coupon", "code=SAVE-TEN&boarding_pass=LH1234"), request("GET /list?code=shoes")]
    login, *kept = publish(pages, request("POST /in", "code=tr0ub4dor"), *others)
    assert (b"tr0ub4dor" in login.body, kept) == (False, others)
