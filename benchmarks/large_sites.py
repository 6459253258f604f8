"""Generated shops of any size, with writes, noise, tokens and effects, in the shapes that large recordings have."""

import json
from dataclasses import replace
from functools import cache
from hashlib import sha256

from storage.files.blobs import digest_of
from storage.records.demonstration import Element, Step
from storage.records.http import Exchange, Request, Response
from storage.records.recording import Conditions, Effect, Learned, Noise, Recording, Token, Visit, Witnessing
from storage.records.tasks import Target, Task
from task_builder.checks.form import FormCheck

ORIGIN = "http://shop.test"
CLOCK = 1_700_000_000.0
BROWSER = (("User-Agent", "Mozilla/5.0 (X11; Linux x86_64)"), ("Accept-Language", "en-US"), ("Cookie", "session=1"))
PAGE = (("Accept", "text/html,application/xhtml+xml"), *BROWSER)
DATA = (("Accept", "*/*"), *BROWSER)
ROW_SIZE = 10  # exchanges
FRONT = "<link rel=stylesheet href=/shop.css><script>fetch('/menu?_=' + Date.now())</script><h1>Shop</h1>"


def page(path):
    return Request("GET", ORIGIN + path, PAGE)


def data(path):
    return Request("GET", ORIGIN + path, DATA)


def post(path, **fields):
    return Request("POST", ORIGIN + path, (*DATA, ("Content-Type", "application/json")), json.dumps(fields).encode())


def token_of(row):
    return sha256(b"%d" % row).hexdigest()[:24]


def row_requests(row):
    """One visit's requests with their answers: it finds a product of its own, and reviews it."""
    now = int(CLOCK + 10 * row) * 1000
    return [
        (page("/"), FRONT),
        (data("/shop.css"), "h1 { color: navy }"),
        (data(f"/menu?_={now}"), '["Books", "Tools"]'),
        (page(f"/find?q=product{row}"), f"<a href=/products/{row}>product{row}</a>"),
        (page(f"/products/{row}"), f"<h1>product{row}</h1><input type=hidden value={token_of(row)}>"),
        (data(f"/products/{row}/stock/north?nonce=n{row}x"), '{"left": 3}'),
        (post(f"/products/{row}/ask", about="delivery"), '{"days": [2, 3], "price": 4.5}'),
        (post("/seen", product=row), "{}"),
        (post(f"/products/{row}/review", text=f"Review number {row}", csrf=token_of(row)), "{}"),
        (page("/reviews"), f"<p>Review number {row}</p>"),
    ]


def _learned(rows):
    """Each row has endpoints of its own, so what is learned grows with the rows."""
    noise = [Noise(f"GET {ORIGIN}/menu", "query._", "clock", r"(\d+)", "it follows the clock")]
    effects = [Effect(f"POST {ORIGIN}/seen", "inert", "no witness changed with it")]
    for row in range(rows):
        product = f"{ORIGIN}/products/{row}"
        noise.append(Noise(f"GET {product}/stock/*", "query.nonce", "chance", r"(\w+)", "it varies"))
        path = (("path.1", "products"), ("path.2", str(row)), ("path.3", "ask"))
        effects.append(Effect(f"POST {product}/ask", "read", "no witness changed with it", path, ("json.about",)))
        effects.append(Effect(f"POST {product}/review", "write", "the site only acknowledged it"))
    tokens = (Token("the product's page", ("json.csrf",), tuple(map(token_of, range(rows)))),)
    return Learned(tuple(noise), tokens, effects=tuple(effects))


class _Shop:
    def __init__(self):
        self.blobs, self.visits, self.exchanges, self.steps, self.tasks = {}, [], [], {}, []
        self._response = cache(self._stored)

    def add_row(self, row, kind):
        clock = CLOCK + 10 * row
        visit = Visit(f"v{row}", kind, f"{ORIGIN}/", Conditions(clock), finished=True, witnessing=Witnessing())
        field, button = Element("input", attributes={"name": "q"}), Element("button", "button")
        self.visits.append(visit)
        self.steps[visit.id] = (
            Step("load", value=visit.url, at=clock),
            Step("text_input", element=field, value=f"product{row}", at=clock + 1),
            Step("submit", element=field, at=clock + 1.5),
            Step("click", element=Element("a", "link"), at=clock + 2),
            Step("text_input", element=Element("textarea"), value=f"Review number {row}", at=clock + 3),
            Step("click", element=button, at=clock + 4),
        )
        for (request, body), step in zip(row_requests(row), (0, 0, 0, 2, 3, 3, 3, 3, 5, 5), strict=True):
            at = self.steps[visit.id][step].at + len(self.exchanges) % ROW_SIZE / 100
            self.exchanges.append(self._exchange(request, body, at, visit, step=step))
        check = FormCheck((Target(f"POST {ORIGIN}/products/{row}/review", {"json.text": f"Review number {row}"}),))
        slots = {"product": f"product{row}"}
        self.tasks.append(Task(f"t{row}", "shop", visit.id, f"Review product{row}", "Review {product}", slots, check))

    def explore(self, visit, count):
        """Pages and searches, added to a visit's last state as an exploration adds them."""
        for number in range(count):
            path = f"/find?q=word{number}" if number % 2 else f"/catalogue/{number}"
            at = visit.conditions.clock + 5 + number / 10
            self.exchanges.append(self._exchange(page(path), f"<h1>{path}</h1>", at, visit, witness=True))

    def recording(self):
        learned = _learned(len(self.visits))
        return Recording("shop", f"{ORIGIN}/", self.visits, self.exchanges, self.blobs.__getitem__, self.steps, learned)

    def _exchange(self, request, body, at, visit, **more):
        kind = "text/css" if ".css" in request.url else "application/json" if body[0] in "[{" else "text/html"
        return replace(Exchange(request, self._response(kind, body), at, at + 0.005, visit=visit.id), **more)

    def _stored(self, kind, body):
        self.blobs[digest_of(body.encode())] = body.encode()
        return Response(200, (("Content-Type", kind), ("Server", "shop")), digest_of(body.encode()))


def expanded(exchanges):
    """A recording and its tasks: a demonstration and its expansion rows."""
    shop = _Shop()
    for row in range(exchanges // ROW_SIZE):
        shop.add_row(row, "expansion" if row else "script")
    return shop.recording(), shop.tasks


def explored(exchanges):
    """A recording and its one task, whose own visit has all the explored pages."""
    shop = _Shop()
    shop.add_row(0, "script")
    shop.explore(shop.visits[0], exchanges - ROW_SIZE)
    return shop.recording(), shop.tasks


def one_long_visit(exchanges):
    """The same rows, made one after another in a single session, and the task of the first."""
    recording, tasks = expanded(exchanges)
    first, row_steps = recording.visits[0], len(recording.steps["v0"])
    joined = [
        replace(each, visit=first.id, step=each.step + number // ROW_SIZE * row_steps)
        for number, each in enumerate(recording.exchanges)
    ]
    steps = {first.id: tuple(step for steps in recording.steps.values() for step in steps)}
    return replace(recording, visits=[first], exchanges=joined, steps=steps), tasks[:1]
