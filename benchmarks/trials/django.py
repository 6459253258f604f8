"""A question and three writes on Django's admin."""

from functools import partial

from .trial import Trial, in_turn, journey

BOOKS = "select title, shelf_id, year, pages, copies, lendable from library_book"
sort = partial(journey, "django", "sort")
edit = partial(journey, "django", "edit")
delete = partial(journey, "django", "delete")
add = partial(journey, "django", "add")


def open_books(page, url):
    page.goto(url)
    page.get_by_role("link", name="Books", exact=True).click()


def search(page, url, words):
    open_books(page, url)
    page.locator("#searchbar").fill(words)
    page.keyboard.press("Enter")


def save(page, button="Save"):
    page.get_by_role("button", name=button, exact=True).click()
    return page.locator(".messagelist").inner_text()


def first_title_after(page, url, links):
    open_books(page, url)
    for link in links:
        page.locator("#content-main").get_by_role("link", name=link, exact=True).click()
    return page.locator("th.field-title").first.inner_text()


def edit_form(page, url, words="The Glass Tower", button="Save", year=None):
    search(page, url, words)
    page.locator("#result_list").get_by_role("link", name="The Glass Tower").click()
    page.get_by_label("Copies").fill("14")
    if year:
        page.get_by_label("Year").fill(year)
    return save(page, button)


def delete_from_list(page, url, words="The Empty Canal"):
    search(page, url, words)
    page.wait_for_url("**/?q=*")
    page.locator("#action-toggle").check()
    page.locator("select[name=action]").select_option("delete_selected")
    page.get_by_role("button", name="Go", exact=True).click()
    page.get_by_role("button", name="Yes").click()
    return page.locator(".messagelist").inner_text()


def stop_at_confirmation(page, url):
    search(page, url, "The Empty Canal")
    page.locator("#result_list").get_by_role("link", name="The Empty Canal").click()
    page.get_by_role("link", name="Delete", exact=True).click()
    return page.locator("#content h1").inner_text()


def add_from_index(page, url, button="Save", year="2011"):
    page.goto(url)
    page.locator(".model-book .addlink").click()
    page.get_by_label("Pages").fill("240")
    page.get_by_label("Year").fill(year)
    page.locator("#id_shelf").select_option(label="Nature")
    page.get_by_label("Title").fill("A Year of Tides")
    return save(page, button)


def add_and_correct(page, url):
    add_from_index(page, url, "Save and continue editing", year="2001")
    page.get_by_label("Year").fill("2011")
    return save(page)


TRIALS = [
    Trial(
        "django",
        "sort",
        "Which book on the {shelf} shelf has the fewest pages?",
        {"shelf": "Poetry"},
        right={
            "sorts, then filters": partial(first_title_after, links=["Pages", "Poetry"]),
            "tries another shelf first": partial(first_title_after, links=["Travel", "Poetry", "Pages"]),
        },
        wrong={
            "another shelf": sort(shelf="Travel"),
            "does not sort": partial(first_title_after, links=["Poetry"]),
            "right, after deleting a book": in_turn(delete(), sort()),
        },
        contents=BOOKS,
        answer="select title from library_book where shelf_id = 6 order by pages",
        selector="#result_list tbody tr:first-child th.field-title",
    ),
    Trial(
        "django",
        "edit",
        "Set the number of copies of {title} to {copies}",
        {"title": "The Glass Tower", "copies": "14"},
        right={
            "another search": partial(edit_form, words="tower"),
            "another button": partial(edit_form, button="Save and continue editing"),
            "corrects a slip": in_turn(edit(copies="41"), edit()),
        },
        wrong={
            "another book": edit(title="The Iron Tower"),
            "also changes the year": partial(edit_form, year="1899"),
            "right, then overwritten": in_turn(edit(), edit(copies="41")),
        },
        contents=BOOKS,
        change="update library_book set copies = 14 where title = 'The Glass Tower'",
    ),
    Trial(
        "django",
        "delete",
        "Delete the book {title}",
        {"title": "The Empty Canal"},
        right={"the list's action": delete_from_list, "hesitates first": in_turn(stop_at_confirmation, delete())},
        wrong={
            "another book": delete(title="The Empty Garden"),
            "does not confirm": stop_at_confirmation,
            "every match of a wider search": partial(delete_from_list, words="Canal"),
        },
        contents=BOOKS,
        change="delete from library_book where title = 'The Empty Canal'",
    ),
    Trial(
        "django",
        "add",
        "Add the book {title} to the {shelf} shelf. It is from {year} and has {pages} pages.",
        {"title": "A Year of Tides", "shelf": "Nature", "year": "2011", "pages": "240"},
        right={
            "from the first page": add_from_index,
            "another button": partial(add_from_index, button="Save and add another"),
            "corrects a slip": add_and_correct,
        },
        wrong={
            "another shelf": add(shelf="Science"),
            "adds it twice": in_turn(add(), add()),
            "also deletes a book": in_turn(add(), delete()),
        },
        contents=BOOKS,
        change="insert into library_book (title, shelf_id, year, pages, copies, lendable, notes) "
        "values ('A Year of Tides', 5, 2011, 240, 1, 1, '')",
    ),
]
