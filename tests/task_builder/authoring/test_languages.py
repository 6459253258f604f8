"""Binding and expanding on sites that are not in English, or not in UTF-8."""

import subprocess
import sys
from urllib.parse import quote

import pytest
from flask import Flask, Response

from recorder.conditions import conditions_now
from replay_server.index.index import Index
from storage.records.demonstration import Element, Step
from task_builder.authoring.binding import bind
from task_builder.authoring.slots import Language, Slot
from task_builder.authoring.substitution import substitute
from task_builder.authoring.suggestion import suggest


def rewritten(step, slot, new):
    return substitute([step], [slot], bind([slot], [step]), {slot.name: new})[0]


@pytest.mark.parametrize(
    ("locale", "kind", "old", "typed", "new", "expected"),
    [
        ("de_DE", "date", "2031-04-04", "4. April 2031", "2031-03-09", "9. März 2031"),
        ("de_DE", "date", "2031-04-04", "04.04.2031", "2031-03-09", "09.03.2031"),
        ("de_DE", "number", "2", "2", "2.5", "2,5"),
        ("de_DE", "number", "1234.5", "1.234,50 €", "2000", "2.000,00 €"),
        ("ja_JP", "date", "2031-03-04", "2031年3月4日(火)", "2031-12-01", "2031年12月1日(月)"),
        ("ja_JP", "text", "東京", "東京駅のホテル", "京都", "京都駅のホテル"),
        ("th_TH", "date", "2031-03-04", "4 มีนาคม 2574", "2032-01-02", "2 มกราคม 2575"),
    ],
)
def test_a_new_value_is_typed_as_the_old_one_was(locale, kind, old, typed, new, expected):
    step = Step("text_input", element=Element("input"), value=typed)
    assert rewritten(step, Slot("v", old, kind, Language((locale,))), new).value == expected


@pytest.mark.parametrize("codec", ["utf-8", "cp932"])
def test_an_address_gets_the_new_value_in_its_pages_charset(codec):
    def address(city):
        return f"http://a.test/{quote(city)}?q={quote(f'JR {city}駅', encoding=codec)}"

    slot = Slot("v", "東京", "text", Language(("ja",), codec))
    assert rewritten(Step("load", value=address("東京")), slot, "大阪").value == address("大阪")


def site(body, language, charset):
    app = Flask(__name__)
    html = f'<!doctype html><html lang="{language}"><meta charset="{charset}"><link rel="icon" href="data:,">{body}'
    app.add_url_rule("/", "home", lambda: Response(html.encode(charset), content_type="text/html"))
    app.add_url_rule("/go", "go", lambda: "<link rel=icon href=data:,>ok", methods=["GET", "POST"])
    return app


def filling(**values):
    def journey(page, url):
        page.goto(url)
        for name, value in values.items():
            page.fill(f"[name={name}]", value)
        page.click("button")

    return journey


def test_a_shift_jis_form_binds_and_expands_in_a_browser(serve, capture, add, expand):
    app = site("<form action=/go method=post><input name=q><input name=d><button>検索</button></form>", "", "shift_jis")
    capture(serve(app).url, filling(q="東京駅", d="2031年3月4日"), conditions_now(locale="ja-JP"))
    task = add("{day}に{city}へ", {"city": "東京", "day": "2031年3月4日"})
    (made,), failures = expand(task, {"city": "大阪", "day": "2031-12-01"}, allow_writes=True)
    sent = {name: value[1:].encode("latin-1").decode("cp932") for name, value in made.check.targets[0].pairs.items()}
    assert (sent, failures) == ({"form.q": "大阪駅", "form.d": "2031年12月1日"}, [])


def test_the_pages_language_counts_in_a_browser_of_another(serve, capture, add, expand, workspace):
    form = "<form action=/go><input name=q><input name=d><input name=n><button>Hledat</button></form>"
    origin = serve(site(form, "cs", "windows-1250"))
    capture(origin.url, filling(q="Plzeň", d="4. března 2031", n="1,5"), conditions_now(locale="de-DE"))
    template, slots = suggest(Index(workspace.recording("site")), workspace.visits("site")[0].id)
    values = {slot.name: slot.value for slot in slots}
    assert values == {"q": "Plzeň", "d": "2031-03-04", "n": "1.5"}
    made, failures = expand(add(template, values), {"q": "Třebíč", "d": "2031-10-09", "n": "2.25"})
    assert (len(made), failures) == (1, [])
    assert "GET /go?q=T%F8eb%ED%E8&d=9.+%F8%EDjna+2031&n=2%2C25" in origin.requests


# Its arrows have no words, those that move a year are outermost, and a `way` of -1 swaps their sides.
CALENDAR = """<form action=/go><input name=d type=hidden><div id=picker style="width:280px"></div>
<button>OK</button></form>
<script>
let month = 2;
const arrow = (by) => `<button type=button style="width:30px" onclick="month+=${by};draw()">·</button>`;
function draw() {
  const first = new Date(2031, month, 1), way = %d;
  const title = first.toLocaleDateString("%s", {year: "numeric", month: "long"});
  const days = Array.from({length: 28}, (_, n) => `<a style="width:40px" onclick="pick(${n + 1})">${n + 1}</a>`);
  picker.innerHTML = `<div style="display:flex">${arrow(-12 * way)}${arrow(-way)}<b style="flex:1">${title}</b>
    ${arrow(way)}${arrow(12 * way)}</div><div style="display:flex;flex-wrap:wrap">${days.join("")}</div>`;
}
const pick = (day) => document.forms[0].d.value = new Date(Date.UTC(2031, month, day)).toISOString().slice(0, 10);
draw();
</script>"""


def pick_the_14th(page, url):
    page.goto(url)
    page.get_by_text("14", exact=True).click()
    page.get_by_text("OK").click()


@pytest.mark.parametrize(("locale", "way"), [("ja-JP", 1), ("ru-RU", -1), ("th-TH", 1)])
def test_a_calendar_in_a_browser_is_paged_by_what_its_controls_do(serve, capture, add, expand, locale, way):
    capture(serve(site(CALENDAR % (way, locale), "", "utf-8")).url, pick_the_14th, conditions_now(locale="de-DE"))
    made, failures = expand(add("Am {day}", {"day": "2031-03-14"}), {"day": "2032-01-09"})
    assert ([task.check.targets[0].pairs for task in made], failures) == ([{"query.d": "2032-01-09"}], [])


# The usual shape: named arrows around icons, a heading in two parts, and a table. A link above it is no arrow.
NAMED_CALENDAR = """<a href=/go?away>Start</a><form action=/go><input name=d type=hidden><div id=picker></div>
<button>OK</button></form><script>
let month = 2;
const arrow = (name, by) => `<a class="picker-${name}" onclick="month+=${by};draw()"><span>o</span></a>`;
function draw() {
  const first = new Date(2031, month, 1), name = first.toLocaleDateString("es", {month: "long"});
  const days = Array.from({length: 28}, (_, n) => `${n % 7 ? "" : "<tr>"}<td><a onclick="pick(${n + 1})">${n + 1}</a>`);
  picker.innerHTML = `<div>${arrow("prev", -1)}${arrow("next", 1)}<span>${name}</span>
    <span>${first.getFullYear()}</span></div><table><tr><th>lun<th>mar<th>mié${days.join("")}</table>`;
}
const pick = (day) => document.forms[0].d.value = new Date(Date.UTC(2031, month, day)).toISOString().slice(0, 10);
draw();
</script>"""


def test_a_calendar_in_a_browser_is_paged_by_its_named_arrows(serve, capture, add, expand):
    origin = serve(site(NAMED_CALENDAR, "es", "utf-8"))
    capture(origin.url, pick_the_14th, conditions_now(locale="es-ES"))
    made, failures = expand(add("El {day}", {"day": "2031-03-14"}), {"day": "2031-05-02"}, {"day": "2031-02-20"})
    assert ([task.check.targets[0].pairs["query.d"] for task in made], failures) == (["2031-05-02", "2031-02-20"], [])
    assert "GET /go?away" not in origin.requests


def test_the_commands_know_the_sites_language_in_a_browser(serve, capture, add, cli, tmp_path):
    links = "<p><label><input type=radio name=q value=1>東京駅</label><label><input type=radio name=q value=2>大阪駅</label>"
    app = site(f"<form action=/go>{links}<input name=d><button>検索</button></form>", "ja", "shift_jis")

    def journey(page, url):
        page.goto(url)
        page.get_by_text("東京駅").click()
        page.fill("[name=d]", "2031年3月4日")
        page.click("button")

    capture(serve(app).url, journey, conditions_now(locale="ja-JP"))
    task = add("{day}に{city}へ", {"city": "東京", "day": "2031-03-04"})
    (tmp_path / "rows.csv").write_text("city,day\n大阪,2031年12月1日\n", "utf-8")
    (made,) = cli("task", "expand", task.id, "--values", "rows.csv", "--encoding", "utf-8")["tasks"]
    command = [sys.executable, "-m", "wobrec", "task", "show", made]
    assert 'query.d="2031年12月1日"' in subprocess.check_output(command, cwd=tmp_path, text=True)
