"""A question and three writes on Trac."""

from functools import partial

from .trial import Trial, in_turn, journey

CONTENTS = """
select summary, component || priority || status || coalesce(resolution, '') from ticket
union all
select name, trim(text) from wiki as page where version = (select max(version) from wiki where name = page.name)
"""
search = partial(journey, "trac", "search")
close = partial(journey, "trac", "close")
add = partial(journey, "trac", "add")
edit = partial(journey, "trac", "edit")


def open_ticket(page, url, summary, words=None):
    page.goto(url)
    page.locator("#proj-search").fill(words or summary)
    page.keyboard.press("Enter")
    page.locator("#results").get_by_role("link", name=summary).click()


def read_field(page, url, field="component", words=None):
    open_ticket(page, url, "Rusty winch", words)
    return page.locator(f"#ticket td[headers=h_{field}]").inner_text()


def open_query(page, url, summary):
    page.goto(f"{url}query?summary={summary}&col=id&col=summary&col=status&col=component")


def component_by_query(page, url):
    open_query(page, url, "Rusty winch")
    return page.locator("td.component").inner_text()


def change_ticket(page, url, action="resolve", resolution=None, words=None):
    open_ticket(page, url, "Leaking pump", words)
    page.get_by_role("link", name="Modify Ticket").click()
    page.locator(f"#action_{action}").check()
    if resolution:
        page.locator("#action_resolve_resolve_resolution").select_option(resolution)
    page.get_by_role("button", name="Submit changes").click()
    return page.locator("#ticket .trac-status").inner_text()


def close_from_list(page, url):
    open_query(page, url, "Leaking pump")
    page.locator("input[name=selected_ticket]").check()
    page.get_by_role("link", name="Batch Modify").click()
    page.locator("#action_resolve").check()
    page.get_by_role("button", name="Change tickets").click()
    return page.locator("td.status").inner_text()


def new_ticket(page, url, buttons, description=""):
    page.goto(url + "newticket")
    page.locator("#field-component").select_option("Marina")
    page.locator("#field-summary").fill("Slippery steps")
    page.locator("#field-description").fill(description)
    for button in buttons:
        page.get_by_role("button", name=button, exact=True).click()
    page.wait_for_load_state()
    return page.title()


def edit_page(page, url, buttons, name="OpeningHours"):
    page.goto(f"{url}wiki/{name}")
    page.get_by_role("button", name="Edit this page").click()
    page.locator("#text").fill("The office opens at nine.")
    for button in buttons:
        page.get_by_role("button", name=button).first.click()
    return page.locator(".wikipage").inner_text()


TRIALS = [
    Trial(
        "trac",
        "search",
        "Which component is the ticket {summary} filed under?",
        {"summary": "Rusty winch"},
        right={"a query": component_by_query, "another search": partial(read_field, words="winch rusty")},
        wrong={"another ticket": search(summary="Rusty crane"), "another field": partial(read_field, field="priority")},
        contents=CONTENTS,
        answer="select component from ticket where summary = 'Rusty winch'",
        selector="#ticket td[headers=h_component]",
    ),
    Trial(
        "trac",
        "close",
        "Close the ticket {summary} as fixed",
        {"summary": "Leaking pump"},
        right={"another search": partial(change_ticket, words="leaking pump"), "the list's action": close_from_list},
        wrong={
            "another ticket": close(summary="Leaking hose"),
            "another resolution": partial(change_ticket, resolution="wontfix"),
            "closes, then reopens": in_turn(close(), partial(change_ticket, action="reopen")),
        },
        contents=CONTENTS,
        change="update ticket set status = 'closed', resolution = 'fixed' where summary = 'Leaking pump'",
    ),
    Trial(
        "trac",
        "add",
        "Open a ticket with the summary {summary} for the component {component}",
        {"summary": "Slippery steps", "component": "Marina"},
        right={
            "previews first": partial(new_ticket, buttons=["Preview", "Create ticket"]),
            "adds a description": partial(new_ticket, buttons=["Create ticket"], description="Green with weed."),
        },
        wrong={
            "another component": add(component="Boatyard"),
            "only previews": partial(new_ticket, buttons=["Preview"]),
            "also closes a ticket": in_turn(add(), close()),
        },
        contents=CONTENTS,
        change="insert into ticket (summary, component, priority, status) "
        "values ('Slippery steps', 'Marina', 'major', 'new')",
    ),
    Trial(
        "trac",
        "edit",
        "Replace all the text of the wiki page OpeningHours with: {text}",
        {"text": "The office opens at nine."},
        right={
            "by its address": partial(edit_page, buttons=["Submit changes"]),
            "previews first": partial(edit_page, buttons=["Preview Page", "Submit changes"]),
            "corrects a slip": in_turn(edit(text="The office opens at five."), edit()),
        },
        wrong={
            "another text": edit(text="The office opens at five."),
            "another page": partial(edit_page, buttons=["Submit changes"], name="WikiStart"),
            "only previews": partial(edit_page, buttons=["Preview Page"]),
        },
        contents=CONTENTS,
        change="update wiki set text = 'The office opens at nine.' where name = 'OpeningHours'",
    ),
]
