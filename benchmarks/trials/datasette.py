"""A question and a write on Datasette."""

from functools import partial

from .trial import Trial, in_turn, journey

ORDERS = "select plant, quantity from orders"
search = partial(journey, "datasette", "search")
order = partial(journey, "datasette", "add")


def open_plants(page, url):
    page.goto(url)
    page.get_by_role("link", name="plants", exact=True).click()


def price_by_filter(page, url):
    open_plants(page, url)
    page.locator("select[name=_filter_column]").select_option("name")
    page.locator("input[name=_filter_value]").fill("Silver Fern")
    page.get_by_role("button", name="Apply").click()
    return page.locator("td.col-price").inner_text()


def search_by_enter(page, url, column="price"):
    page.goto(url)
    page.get_by_role("link", name="site", exact=True).click()
    page.get_by_role("link", name="plants", exact=True).click()
    page.get_by_label("Search:").fill("Silver Fern")
    page.keyboard.press("Enter")
    return page.locator(f"td.col-{column}").inner_text()


def first_price(page, url):
    open_plants(page, url)
    return page.locator("td.col-price").first.inner_text()


def order_by_address(page, url):
    page.goto(url + "site/order")
    page.get_by_label("quantity").fill("12")
    page.get_by_label("plant").fill("Marsh Iris")
    page.get_by_role("button", name="Run SQL").click()
    return page.locator("tbody tr").last.inner_text()


TRIALS = [
    Trial(
        "datasette",
        "search",
        "What is the price of the {plant}?",
        {"plant": "Silver Fern"},
        right={"by way of the database's page": search_by_enter, "a column filter": price_by_filter},
        wrong={
            "another plant": search(plant="Silver Sedge"),
            "another column": partial(search_by_enter, column="stock"),
            "the first row, without searching": first_price,
        },
        contents=ORDERS,
        answer="select price from plants where name = 'Silver Fern'",
        selector="td.col-price",
    ),
    Trial(
        "datasette",
        "add",
        "Order {quantity} of the {plant}",
        {"plant": "Marsh Iris", "quantity": "12"},
        right={
            "straight to the form": order_by_address,
            "looks the plant up first": in_turn(search(plant="Marsh Iris"), order()),
        },
        wrong={
            "another quantity": order(quantity="21"),
            "orders twice": in_turn(order(), order()),
            "also orders another plant": in_turn(order(), order(plant="Pale Aster")),
        },
        contents=ORDERS,
        change="insert into orders values (null, 'Marsh Iris', 12)",
    ),
]
