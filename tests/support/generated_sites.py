"""Shops whose every path and field is a nonsense word, recorded and witnessed without a browser."""

import json
import random
from collections import defaultdict
from dataclasses import replace
from urllib.parse import parse_qsl, urlencode, urlsplit

from recorder.loop import run
from recorder.proxy.flow_recorder import Tap
from replay_server.learning.learning import with_evidence
from replay_server.learning.reports import reports_in
from replay_server.live import witnessing
from replay_server.requests.cookies import cookies_of
from storage.files.blobs import digest_of
from storage.records.demonstration import Element, Step
from storage.records.http import Exchange, Request, Response
from storage.records.recording import Conditions, Recording, Visit

HOME = "http://shop.test"
ITEMS = ("quince", "medlar", "damson")
PAGE = (("sec-fetch-mode", "navigate"), ("sec-fetch-dest", "document"))
FORM = (("content-type", "application/x-www-form-urlencoded"),)


class Shop:
    """The seed decides its words, its hosts, whether its cart is shared, and where the cart shows."""

    def __init__(self, seed):
        draw = random.Random(seed)
        names = ["home", "about", "cart", "add", "clear", "search", "track", "item", "term"]
        self.words = {
            name: "".join(draw.choices("bdfgklmnprstvz", k=3)) + "o" + str(place) for place, name in enumerate(names)
        }
        self.api = draw.choice([HOME, "http://api.shop.test", "http://analytics.shop.test", "http://elsewhere.test"])
        self.tracker = draw.choice([HOME, "http://counter.test"])
        self.is_shared, self.has_badge, self.lists_names, self.adds_by_form = (draw.random() < 0.5 for _ in range(4))
        self.carts = defaultdict(list)

    def request(self, move, value=""):
        words = self.words
        if move in ("home", "about", "cart"):
            return Request("GET", f"{HOME}/{words[move]}", PAGE)
        if move == "track":
            return Request("POST", f"{self.tracker}/{words[move]}", FORM, f"e={value}".encode())
        if move == "search":
            return Request("POST", f"{HOME}/{words[move]}", PAGE + FORM, urlencode({words["term"]: value}).encode())
        body = urlencode({words["item"]: value}).encode()
        if self.adds_by_form:
            return Request("POST", f"{HOME}/{words[move]}", PAGE + FORM, body)
        return Request("POST", f"{self.api}/{words[move]}", FORM, body)

    def answer(self, request):
        """The status, the type and the body."""
        move = next(name for name, word in self.words.items() if urlsplit(request.url).path == f"/{word}")
        cart = self.carts["" if self.is_shared else cookies_of(request).get("s", "stranger")]
        value = next(iter(dict(parse_qsl(request.body.decode())).values()), "")
        if move == "track":
            return 200, "application/json", "{}"
        if move in ("add", "clear"):
            cart[:] = [*cart, value] if move == "add" else []
            return (
                (303, "text/html", "") if self.adds_by_form else (200, "application/json", json.dumps({"n": len(cart)}))
            )
        content = {
            "home": "<p>Willkommen</p>",
            "about": "<p>Seit 1887</p>",
            "cart": "".join(f"<li>{each}</li>" for each in cart) if self.lists_names else f"<p>{len(cart)}.299 €</p>",
            "search": f"<h1>{value}</h1><p>{len(value)} Treffer</p>",
        }[move]
        menu = "".join(f'<a href="/{self.words[name]}">{self.words[name]}</a>' for name in ("home", "about", "cart"))
        badge = f"<b>{len(cart)}</b>" if self.has_badge else ""
        return 200, "text/html", f"<html><body><nav>{menu}{badge}</nav>{content}</body></html>"

    def requests_for(self, move, value):
        """What a browser sends for one move. Every click, and every page that loads, is reported to the tracker."""
        sent = [self.request("track", f"tap-{move}"), self.request(move, value)]
        if move in ("add", "clear") and self.adds_by_form:
            sent.append(self.request("cart"))
        if sent[-1].headers[0] == PAGE[0]:
            sent.append(self.request("track", "view"))
        return sent


class Recorder:
    """Records visits to one shop, each in a session of its own."""

    def __init__(self, shop):
        self.shop, self.now = shop, 1_800_000_000.0
        self.blobs, self.exchanges, self.visits, self.steps, self.unneeded = {}, [], [], {}, set()

    def visit(self, moves):
        if not self.shop.has_badge:  # nothing would show that an earlier visit has filled a shared cart
            self.shop.carts.clear()
        visit = Visit(f"v{len(self.visits)}", "script", self.shop.request("home").url, Conditions(self.now))
        steps = self.steps[visit.id] = []
        for place, (move, value) in enumerate([("home", ""), *moves]):
            if move == "search":
                steps.append(Step("text_input", element=Element("input"), value=value, at=self._later()))
            role = "link" if move in ("home", "about", "cart") else "button"
            steps.append(
                Step("click", element=Element("a", role), at=self._later()) if place else Step("load", at=self._later())
            )
            for request in self.shop.requests_for(move, value)[0 if place else 1 :]:
                request = replace(request, headers=(*request.headers, ("cookie", f"s={visit.id}")))
                self.exchanges.append(replace(self._send(request), step=len(steps) - 1, visit=visit.id))
        self._witness(visit)

    def index(self, without=()):
        visits = [each for each in self.visits if each.id not in without]
        return with_evidence(self._recording(visits), unneeded=self.unneeded)

    def _witness(self, visit):
        index = with_evidence(self._recording([visit]))
        timeline, recorder = index.timelines[visit.id], self

        class Reader(witnessing._Reader):
            async def _send(self, request):
                return recorder._send(request)

        reader = Reader(index, timeline, None, self, Tap(self, print))
        found = run(reader.examine([each for each in timeline.entries if witnessing._may_have_acted(each)]))
        self.exchanges += [replace(each, visit=visit.id) for each in reader.last_state]
        self.visits.append(replace(visit, witnessing=found))
        # In place of calibration: the page shows the cart's answers, and not the tracker's.
        self.unneeded |= {action for action in reports_in(index, timeline) if action.endswith(self.shop.words["track"])}

    def get(self, digest):
        return self.blobs[digest]

    def _recording(self, visits):
        ids = {visit.id for visit in visits}
        exchanges = [each for each in self.exchanges if each.visit in ids]
        return Recording("site", visits[0].url, visits, exchanges, self.get, {each: self.steps[each] for each in ids})

    def _send(self, request):
        status, kind, text = self.shop.answer(request)
        self.blobs[digest_of(text.encode())] = text.encode()
        headers = (
            ("Content-Type", f"{kind}; charset=utf-8"),
            ("Set-Cookie", f"s={cookies_of(request).get('s', 'stranger')}"),
        )
        at = self._later()
        return Exchange(request, Response(status, headers, digest_of(text.encode())), at, at + 0.01)

    def _later(self):
        self.now += 0.1
        return self.now
