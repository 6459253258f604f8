"""A shop whose basket is a list of plain blocks, which an order empties, and whose forms are tidied when saved."""

import pytest
from flask import redirect, request
from markupsafe import escape

from tests.support.origins import app_with, page

PRICES = {"Trowel": 7, "Notebook": 3, "Toaster": 25}
INDENT = " " * 700  # as a template leaves it
REVIEW = """<form method=post action=/reviews><input name=first><input name=last>
<select name=stars><option><option>4<option>5</select><button>Review</button></form>"""


class Shop:
    def __init__(self):
        self.reset()
        links = "".join(f"<a href=/goods/{name}>{name}</a> " for name in PRICES)
        self.app = app = app_with(f"{links}<a href=/basket>Basket</a> <a href=/reviews>Reviews</a>")
        for view in (self.basket, self.confirm, self.receipt, self.reviews):
            app.add_url_rule(f"/{view.__name__}", view_func=view, methods=["GET", "POST"])
        app.add_url_rule("/goods/<name>", view_func=self.goods, methods=["GET", "POST"])

    def reset(self):
        self.lines, self.ordered, self.signed = ["Trowel", "Notebook"], [], []

    def goods(self, name):
        if request.method == "POST":
            self.lines.append(name)
            return redirect(request.path)
        total = sum(PRICES[each] for each in self.lines)
        return page(f"<p><b>£{total}</b></p><h1>{name}</h1><form method=post><button>Add</button></form>")

    def basket(self):
        if request.method == "POST":
            self.lines.pop(int(request.form["line"]))
            return redirect("/basket")
        blocks = (
            f"<div class=line>{INDENT}<div><a href=/goods/{name}>{name}</a></div><div><form method=post>"
            f"<input type=hidden name=line value={n}><a href=# onclick='parentNode.submit()'>Remove</a>"
            f"<button hidden>Drop {name}</button></form></div></div>"
            for n, name in enumerate(self.lines)
        )
        return page(f"<h1>Basket</h1><div>{''.join(blocks)}</div><a href=/confirm>Checkout</a>")

    def confirm(self):
        if request.method == "POST":
            self.ordered, self.lines = self.lines, []
            return redirect("/receipt")
        return page(f"{summary_of(self.lines)}<form method=post><button>Order</button></form>")

    def receipt(self):
        return page(f"<h1>Thank you</h1>{summary_of(self.ordered)}")

    def reviews(self):
        if request.method == "POST":
            self.signed.append(f"{request.form['first']} {request.form['last']}".title())
            return redirect("/reviews")
        return page("".join(f"<li>By {escape(each)}</li>" for each in self.signed) + REVIEW)


def summary_of(lines):
    return "".join(f"<p>{name}</p>" for name in lines) + f"<p>£{sum(PRICES[each] for each in lines)}</p>"


@pytest.fixture
def site():
    return Shop()


def with_toaster(visitor):
    return visitor.follow("Toaster").press("Add").home()


def test_an_order_must_hold_what_the_demonstrations_did(demonstrate, add, misjudged):
    def order(visitor):
        visitor.follow("Checkout").press("Order")

    demonstrate("Basket", "Checkout", "Order")
    assert not misjudged(
        add("Order what is in my basket", {}),
        right_undone=lambda visitor: order(with_toaster(visitor).follow("Basket").press("Drop Toaster")),
        wrong_one_more=lambda visitor: order(with_toaster(visitor).follow("Basket")),
        wrong_one_less=lambda visitor: order(visitor.follow("Basket").press("Drop Trowel")),
    )


def test_a_block_names_its_link_and_a_mistake_first_seen_later_may_be_undone(demonstrate, add, misjudged):
    def remove(page):
        with page.expect_navigation():
            page.get_by_text("Remove").last.click()

    demonstrate("Basket", remove)
    assert not misjudged(
        add("Remove the {item} from the basket", {"item": "Notebook"}),
        right_undone=lambda visitor: (
            with_toaster(visitor).follow("Basket").press("Drop Toaster").press("Drop Notebook")
        ),
        wrong_both=lambda visitor: visitor.follow("Basket").press("Drop Notebook").press("Drop Trowel"),
    )


def test_a_site_may_tidy_a_text_but_not_a_choice_or_a_swap(demonstrate, add, misjudged):
    def signing(first, last, stars):
        return lambda visitor: visitor.follow("Reviews").press("Review", first=first, last=last, stars=stars)

    demonstrate("Reviews", {"first": "Bob", "last": "Stone"}, lambda page: page.select_option("select", "4"), "Review")
    assert not misjudged(
        add("Give 4 stars, signed {first} {last}", {"first": "Bob", "last": "Stone"}),
        right_in_lower_case=signing("bob", "stone", "4"),
        wrong_stars=signing("Bob", "Stone", "5"),
        wrong_swapped=signing("Stone", "Bob", "4"),
    )
