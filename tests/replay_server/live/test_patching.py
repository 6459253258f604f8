"""Misses, patching and crawling."""

from flask import redirect, request, session

from tests.support.origins import app_with, page


def shop(shared=None):
    """With `shared`, the cart is everybody's; otherwise it is in the session."""
    app = app_with("""<a href=/cart>Cart</a> <a href=/about>About</a> <a href=/private>Private</a> <a href=/logout>Bye</a>
        <a href="/item?do=remove">x</a> <a href="http://localhost:1/">Away</a>
        <button aria-haspopup=true onclick="this.after(Object.assign(document.createElement('a'), {href: '/hidden'}))">More</button>
        <form method=post action=/add><input name=item oninput="fetch('/suggest?q=' + this.value)"><button>Add</button></form>""")

    def cart():
        return shared if shared is not None else session.setdefault("cart", [])

    def add():
        cart().append(request.form["item"])
        session.modified = True
        return redirect("/cart", 303)

    app.add_url_rule("/add", "add", add, methods=["POST"])
    app.add_url_rule("/robots.txt", "robots", lambda: "User-agent: *\nDisallow: /private")
    app.add_url_rule(
        "/<name>", "any", lambda name: page(f"<h1>{name}: {len(cart())}</h1><a href=/deep-{name}>More</a>")
    )
    return app


def buy(item, *then):
    def journey(page, url):
        page.goto(url + "cart")
        page.goto(url)
        page.fill("input", item)
        page.get_by_role("button", name="Add").click()
        return [page.locator("h1").inner_text(), *(visit(name)(page, url) for name in then)]

    return journey


def visit(name):
    def journey(page, url):
        page.goto(url + name)
        return page.locator("h1").inner_text()

    return journey


def test_a_patch_is_served_only_in_the_state_it_was_fetched_in(serve, capture, replay, cli):
    origin = serve(shop())
    capture(origin.url, buy("tea"))
    for journey in (visit("about"), visit("about"), buy("tea", "help")):
        replay(journey)
    misses = cli("site", "misses", "site")["misses"]
    assert [(miss["count"], miss["url"]) for miss in misses] == [(2, origin.url + "about"), (1, origin.url + "help")]
    origin.requests.clear()
    patched = cli("patch", "site")
    assert patched["patched"] == 1
    assert "--allow-writes" in patched["skipped"][0]["reason"]
    assert not [line for line in origin.requests if line.startswith("POST")]
    assert cli("patch", "site", "--allow-writes") == {"patched": 1, "skipped": []}
    assert replay(visit("about")).result == "about: 0"
    assert replay(buy("tea", "help", "about")).result == ["cart: 1", "help: 1", "This page was not recorded"]


def test_an_unrecorded_write_is_sent_only_with_consent(serve, capture, replay, cli):
    origin = serve(shop())
    capture(origin.url, buy("tea"))
    replay(buy("jam"))
    cli("patch", "site")
    assert origin.requests.count("POST /add") == 1
    cli("patch", "site", "--allow-writes")
    assert replay(buy("jam")).result == ["cart: 1"]


def test_a_site_that_shows_a_later_write_does_not_patch_an_earlier_state(serve, capture, replay, cli):
    capture(serve(shop(shared=[])).url, buy("tea"))
    replay(visit("about"))
    assert "already shows a later write" in cli("patch", "site")["skipped"][0]["reason"]
    assert replay(visit("about")).result == "This page was not recorded"


def test_a_crawl_is_wide_but_harmless(serve, capture, replay):
    origin = serve(shop())

    def type_only(page, url):
        page.goto(url)
        page.fill("input", "tea")

    capture(origin.url, type_only, crawl=2)
    asked = set(origin.requests)
    assert {"GET /about", "GET /deep-about", "GET /hidden", "GET /suggest?q=t", "GET /suggest?q=te"} <= asked
    assert not asked & {"GET /private", "GET /logout", "GET /item?do=remove", "GET /deep-deep-about", "POST /add"}
    assert replay(visit("deep-about")).result == "deep-about: 0"


def test_a_crawl_covers_the_states_before_and_after_the_writes(serve, capture, replay):
    capture(serve(shop()).url, buy("tea"), crawl=1)
    assert replay(visit("about")).result == "about: 0"
    assert replay(buy("tea", "about")).result == ["cart: 1", "about: 1"]
