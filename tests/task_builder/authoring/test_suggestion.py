"""What `task suggest` proposes for demonstrations on a small tracker."""

import shlex

import pytest
from flask import redirect, request

from replay_server.index.index import Index
from storage.records.demonstration import Step
from task_builder.authoring.suggested_names import member_of
from task_builder.authoring.suggestion import loads_its_target, suggest
from tests.support.origins import app_with, page
from tests.support.recordings import ORIGIN, got, recording

ISSUES = {41: "Leaking tap", 42: "Broken {gate}", 43: "Loose tile"}
GUESTS = {7: "Kim Aro", 8: "Noor Bell"}
BOARD = {"Today": ["Sweep", "Dust"], "Soon": ["Weed"], "Past": ["Rake"]}
PICKER = (
    """<div><span class=opener onclick="this.nextElementSibling.hidden = false">%s</span><div hidden>%s</div></div>"""
)
ENTRY = """<div class=entry data-id=%d
    onclick="fetch(location.pathname + '/%s', {method: 'POST', body: new URLSearchParams({id: this.dataset.id})})">%s</div>"""


def picker(title, entries):
    return PICKER % (title, "".join(ENTRY % (code, title.lower(), name) for code, name in entries.items()))


def guest_pages():
    rows = "".join(f"<tr><td><a href=/people/{number}>{name}</a>" for number, name in GUESTS.items())
    form = "<form method=post><label>Phone <input name=phone></label><button>Save</button></form>"
    pages = {
        "/people": f"""<h1>Guests</h1><form><input type=search name=q><button>Go</button></form>
            <a href=/people/new>New guest</a><table>{rows}</table><a href=/people?page=2>Next</a>""",
        "/people/new": f"<h1>New guest</h1>{form}",
    }
    for number, name in GUESTS.items():
        tabs = f"<a href=/people/{number}/stays>Stays</a> <a href=/people/{number}/edit>Edit</a>"
        pages[f"/people/{number}"] = f"<h1>{name}</h1>{tabs}"
        pages[f"/people/{number}/stays"] = f"<h1>Stays of {name}</h1>"
        pages[f"/people/{number}/edit"] = f"<h1>Edit guest</h1>{form}"
    return pages


def board():
    def row(title, own):
        send = f"fetch('/board', {{method: 'POST', body: new URLSearchParams({{job: '{title}', to: this.value}})}})"
        options = "".join(f"<option {'selected' * (name == own)}>{name}</option>" for name in BOARD)
        return f"""<li><input type=checkbox aria-label=Done {"checked" * (own == "Past")} onchange="{send}">
            <span>{title}</span> <select aria-label=Move onchange="{send}">{options}</select></li>"""

    return "".join(
        f"<section><h2>{name}</h2><ul>{''.join(row(title, name) for title in titles)}</ul></section>"
        for name, titles in BOARD.items()
    )


def tracker():
    app = app_with(
        "<nav><a href=/issues>Issues</a> <a href=/keys>Keys</a> <a href=/extras>Extras</a> <a href=/login>Sign in</a></nav>"
        "<nav><a href=/people>Guests</a> <a href=/board>Board</a></nav>"
    )
    cards = "".join(
        f"<div class=card><div><a href=/issues/{number}>{title}</a></div><a href=/people/7>Kim</a></div>"
        for number, title in ISSUES.items()
    )
    keys = "".join(
        f"<tr><td>{number}<td>{name}<td>{place}"
        f"<td><form method=post action=/keys/{number}/delete><button name=key value={name}>Delete</button></form>"
        for number, name, place in ((1, "laptop", "Oslo"), (2, "kiosk", "Lima"), (3, "phone", "Oslo"))
    )
    pages = {
        "/login": "<form method=post><input name=user><input name=secret type=password><button>Enter</button></form>",
        "/extras": """<form method=post><button name=extra value=Bag>Add Bag</button>
            <button name=extra value=Meal>Add Meal</button></form>""",
        "/issues": f"<a href=/new>New Issue</a><div>{cards}</div>",
        "/new": """<form method=post><label>Title <input name=title></label><label>Due <input name=due></label>
            <label>Note to self <input id=unsent></label><button>Save</button></form>""",
        "/keys": f"""<form><input type=search name=place><button>Go</button></form>
            <table><tr><th>No.<th>Name<th>Place<th>{keys}</table>""",
    }
    pages |= guest_pages() | {"/board": board()}
    for number, title in ISSUES.items():
        pages[f"/issues/{number}"] = (
            f"<h1>{title}</h1><form method=post><button name=state value=closed>Close Issue</button></form>"
            + picker("Labels", {501: "urgent", 502: "cosmetic"})
            + picker("Assignees", {601: "Kim", 602: "Noor"})
        )

    @app.route("/<path:path>", methods=["GET", "POST"])
    def any_page(path):
        return redirect("/", 303) if request.method == "POST" else page(pages.get(request.path, ""))

    return app


@pytest.fixture
def suggested(serve, capture, cli):
    """Gives the template and each slot's value and values, once `task add` has accepted the printed command."""

    def after(*steps):
        def journey(tab, url):
            tab.goto(url)
            for step in steps:
                if isinstance(step, tuple):
                    tab.fill(*step)
                elif callable(step):
                    step(tab)
                else:
                    tab.click(step)
                tab.wait_for_load_state()

        capture(serve(tracker()).url, journey)
        result = cli("task", "suggest", "site")
        assert cli(*shlex.split(result["command"])[1:])["task"]
        return result["template"], {slot["name"]: (slot["value"], slot["values"]) for slot in result["slots"]}

    return after


def test_the_record_that_was_opened_is_a_slot_and_the_login_is_not(suggested):
    login = ("text=Sign in", ("[name=user]", "kim"), ("[name=secret]", "open-sesame"), "button")
    template, slots = suggested(*login, "text=Issues", "text=Broken {gate}", "button")
    assert template == 'Log in, and close the issue "{issue}".'
    assert slots == {"issue": ("Broken {gate}", list(ISSUES.values()))}


def test_choices_in_menus_are_slots_named_after_their_menus(suggested):
    template, slots = suggested(
        "text=Issues", "text=Loose tile", "text=Labels", "text=urgent", "text=Assignees", "text=Noor"
    )
    assert template == 'Set the label of the issue "{issue}" to "{label}" and its assignee to "{assignee}".'
    assert (slots["label"], slots["assignee"]) == (("urgent", ["urgent", "cosmetic"]), ("Noor", ["Kim", "Noor"]))


def test_a_table_gives_values_for_typed_text_and_for_the_row_of_a_button(suggested):
    template, slots = suggested("text=Keys", ("[name=place]", "Lima"), "text=Go", "[value=kiosk]")
    assert template == 'Search for "{place}", and delete the key "{key}".'
    assert slots == {"place": ("Lima", ["Oslo", "Lima"]), "key": ("kiosk", ["laptop", "kiosk", "phone"])}


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (("text=New guest", ("[name=phone]", "555-0142"), "button"), 'Create a guest with the phone "{phone}".'),
        (
            ("text=Noor Bell", "text=Edit", ("[name=phone]", "555-0142"), "button"),
            'Set the phone of the guest "{guest}" to "{phone}".',
        ),
        ((("[name=q]", "Noor"), "button", "text=Noor Bell", "text=Stays"), 'Open "Stays" for the guest "{guest}".'),
    ],
)
def test_the_way_to_a_form_or_a_tab_gives_no_slot_but_the_record(suggested, steps, expected):
    assert suggested("text=Guests", *steps)[0] == expected


def test_controls_in_a_boards_rows_are_worded_and_offer_the_rows_of_every_list(suggested):
    def untick_and_move(tab):
        with tab.expect_response("**/"):
            tab.click("li:has-text('Rake') input")
        with tab.expect_response("**/"):
            tab.select_option("li:has-text('Dust') select", "Soon")

    template, slots = suggested("text=Board", untick_and_move)
    assert template == 'Untick "Done" for the item "{item}", and move the item "{item_2}" to "{list}".'
    assert slots["item"] == ("Rake", ["Sweep", "Dust", "Weed", "Rake"])


def test_buttons_that_share_a_verb_name_records(suggested):
    assert suggested("text=Extras", "text=Add Meal") == (
        'Add the extra "{extra}".',
        {"extra": ("Meal", ["Bag", "Meal"])},
    )


def test_values_that_task_add_would_refuse_are_worded_so_that_it_accepts_them(suggested):
    fields = (
        ("[name=title]", "Draft"),
        ("[name=due]", "03/04/2031"),
        ("#unsent", "a {note}"),
        ("[name=title]", "Roof"),
    )
    template, slots = suggested("text=Issues", "text=New Issue", *fields, "button")
    assert (
        template == 'Create an issue with the due "{due:text}", the note to self "a {{note}}" and the title "{title}".'
    )
    assert slots == {"due": ("03/04/2031", []), "title": ("Roof", [])}


def test_a_demonstration_that_types_its_address_needs_that_allowed():
    html = [("content-type", "text/html")]
    visit = [got("GET /", "Home", headers=html, step=0), got("GET /keys", "Keys", headers=html, step=1)]
    index = Index(recording(visit, steps=[Step("load", value=f"{ORIGIN}/"), Step("load", value=f"{ORIGIN}/keys")]))
    assert loads_its_target(index, "v0", *suggest(index, "v0"))


@pytest.mark.parametrize(
    ("heading", "member"),
    [("Issues 3", "issue"), ("Repositories", "repository"), ("API Keys", "api key"), ("Branches", "branch"),
     ("Status", ""), ("Address", ""), ("Select one of the books", ""), ("Рубрики", ""), ("", "")],
)  # fmt: skip
def test_only_a_short_plural_names_the_entries_of_its_list(heading, member):
    assert member_of(heading) == member
