"""Recordings drawn from a seed that use every part of an index, and random episodes on them."""

import json
import random
from dataclasses import replace
from urllib.parse import urlencode

from replay_server.episodes.episode import Episode
from replay_server.matching.probes import probe_texts
from storage.files.blobs import digest_of
from storage.records.demonstration import Element, Step
from storage.records.http import Exchange, Message, Response
from storage.records.recording import (
    Comparison,
    Conditions,
    Effect,
    Learned,
    Noise,
    Recording,
    Token,
    Visit,
    Witnessing,
)
from tests.support.recordings import ORIGIN, START, request

PAGE = {"sec_fetch_mode": "navigate", "sec_fetch_dest": "document"}
WORDS = ("Oslo", "oslo", " oslo", "Bergen", "bergen", "Tromsø")
NOTES = ("first note", "second note", *probe_texts(100))
QUERIES = [{"query": f"query {name} {{ {name} }}"} for name in ("one", "two", "three")]
RULES = ("static GET /about", "unordered POST /cart/add", "ignore GET /find query.from", "word logout tschüss")
LEARNED = Learned(
    noise=(
        Noise(f"GET {ORIGIN}/items/*", "query.r", "chance", r"(\w+)", "it varied"),
        Noise(f"GET {ORIGIN}/poll", "query.t", "clock", r"(\d+)", "it varied"),
        Noise(f"GET {ORIGIN}/find", "query.q", "chance", r"(\w+)", "it is also typed"),
    ),
    tokens=(Token("the form", ("form.csrf",), ("token-a", "token-b")),),
    writes=(f"GET {ORIGIN}/vote",),
    cookies=("currency",),
    effects=(
        Effect(f"POST {ORIGIN}/ask", "read", "nothing changed", (("path.1", "ask"),), ("form.q",)),
        Effect(f"POST {ORIGIN}/beat", "inert", "it is a tracker's"),
        Effect(f"PUT {ORIGIN}/layout", "background", "it is saved", affects=(f"GET {ORIGIN}/layout",)),
        Effect(f"PUT {ORIGIN}/drafts/*", "autosave", "it follows typing", free=("form.text",)),
        Effect(f"POST {ORIGIN}/files/*/star", "write", "it is a star"),
    ),
)


def random_request(draw):
    word, token = draw.choice(WORDS), draw.choice(["token-a", "token-b"])
    currency = {"cookie": f"currency={draw.choice(['nok', 'nok', 'nok', 'eur'])}"}
    return draw.choice(
        [
            request("GET /", **PAGE),
            request("GET /about", **PAGE),
            request("GET /cart", **PAGE, **currency),
            request("GET /notes", **PAGE),
            request("GET /notes"),
            request("GET /app.css"),
            request("GET /layout"),
            request("GET /vote", **PAGE),
            request("GET /ende", **PAGE),
            request(f"GET /files/{draw.choice('ab')}"),
            request(f"GET /items/{draw.randrange(3)}?r={draw.randrange(10**9)}"),
            request(f"GET /poll?t={int(START)}"),
            request(f"GET /find?{urlencode({'q': word})}"),
            request("GET /data", x_requested_with="fetch"),
            request("GET /data"),
            request("POST /ask", urlencode({"q": word})),
            request("POST /beat", "e=1"),
            request("POST http://elsewhere.test/e", "e=1"),
            request("POST /graphql", draw.sample(QUERIES, draw.randint(1, 2))),
            request("POST /cart/add", f"item={draw.randrange(2)}&csrf={token}"),
            request("POST /notes/add", urlencode({"text": draw.choice(NOTES)})),
            request("POST /login", "geheim=secret"),
            request(f"POST /files/{draw.choice('ab')}/star"),
            request("PUT /layout", f"wide={draw.randrange(2)}"),
            request("PUT /drafts/1", f"text={draw.choice('xy')}"),
        ]
    )


def _answer(sent, written):
    """The type and the body, for a site to which these requests' bodies were written."""
    path = sent.url.removeprefix(ORIGIN)
    if path == "/graphql":
        return "application/json", json.dumps([{"data": each["query"]} for each in json.loads(sent.body)])
    if path == "/app.css":
        return "text/css", "p {}"
    if path == "/vote" or sent.method != "GET":
        return "application/json", "{}"
    if path.startswith("/find"):
        return "text/html", f"<p>{path.lower().removeprefix('/find?q=').strip('+')}</p>"
    shown = written if path in ("/cart", "/notes") else ()
    menu = "<a href=/ende>Abmelden</a><form action=/login><input type=password name=geheim></form>"
    return "text/html", f"{menu}<h1>{path.partition('?')[0]}</h1>{''.join(f'<p>{each}</p>' for each in shown)}"


def random_site(seed, visits=None):
    """Up to four visits of any kind, unless their number is given. Adding visits leaves the earlier ones as they are."""
    draw = random.Random(seed)
    rules = "\n".join(draw.sample(RULES, draw.randrange(3)))
    learned = LEARNED if draw.random() < 0.8 else Learned()
    count, is_put_back = draw.randint(1, 4), draw.random() < 0.5
    blobs, all_visits, exchanges, all_steps, written = {}, [], [], {}, []

    def stored(text):
        blobs[digest_of(text.encode())] = text.encode()
        return digest_of(text.encode())

    for number in range(visits or count):
        now = START + 100 * number
        kind = draw.choice(["script", "script", "expansion", "crawl", "import"])
        visit = Visit(f"v{number}", kind, f"{ORIGIN}/", Conditions(now, mobile=draw.random() < 0.1), finished=True)
        steps = [Step("load", value=visit.url, at=now)]
        written = [] if is_put_back else written
        own = []
        for place in range(draw.randint(1, 25)):
            sent, now = random_request(draw), now + 0.3
            text = next((each for each in NOTES if urlencode({"text": each}).encode() == sent.body), None)
            if text or "q=" in sent.url:
                steps.append(Step("text_input", element=Element("input"), value=text or "Oslo", at=now))
            if draw.random() < 0.7:
                steps.append(Step("click", element=Element("button", "button"), at=now))
            if "/add" in sent.url:
                written = [*written, text or sent.body.decode()[:6]]
            media, body = _answer(sent, written)
            headers = [("Content-Type", media), *draw.choice([(), (), [("Vary", "Cookie")], [("Set-Cookie", "s=1")]])]
            response = Response(200, tuple(headers), stored(body))
            exchange = Exchange(sent, response, now, now + draw.choice([0.01, 0.01, 0.5]), step=len(steps) - 1)
            if draw.random() < 0.05:
                exchange = replace(exchange, response=None, fault="no response")
            if place > 15 and sent.method == "GET":
                exchange = replace(exchange, step=None, witness=True)
            own.append(exchange)
        if draw.random() < 0.3:
            talk = tuple(Message(now + place, 7, from_client=place % 2 == 0) for place in range(3))
            response = Response(101, (), stored('{"a":1}{"b":2}{"c":3}'))
            own.append(Exchange(request("GET /socket", upgrade="websocket"), response, now, now, talk))
        if kind != "import" and draw.random() < 0.6:
            compared = Comparison(own[0].request.url, own[0].started, own[-1].started, draw.random() < 0.5)
            visit = replace(visit, witnessing=Witnessing((compared,)))
        all_visits.append(visit)
        all_steps[visit.id] = () if kind == "import" else tuple(steps)
        exchanges += [replace(each, visit=visit.id) for each in own]
    return Recording("site", f"{ORIGIN}/", all_visits, exchanges, blobs.__getitem__, all_steps, learned, rules)


def random_requests(recording, draw, count):
    """Mostly the requests of one visit in their order, with some left out and others put in."""
    visit = draw.choice(recording.visits).id
    recorded = [each.request for each in recording.exchanges if each.visit == visit and not each.messages]
    requests = [each for each in recorded if draw.random() < 0.85]
    while len(requests) < count:
        extra = random_request(draw)
        if extra.method == "GET" or draw.random() < 0.2:
            requests.insert(draw.randint(0, len(requests)), extra)
    return requests


def played(index, home, requests):
    """All that an episode decides about each request."""
    episode, outcomes = Episode(index, home), []
    for sent in requests:
        asked = episode.ask(sent)
        if answer := episode.answer(asked):
            hit, echoes = answer
            exchange = hit.entry.exchange
            outcome = (exchange, hit.write, hit.body or index.body(exchange), hit.exhausted, echoes)
        else:
            outcome = episode.missed(asked)
        decision = index.decide(asked.call, sent), index.may_act(asked.call, sent)
        outcomes.append((outcome, decision, episode.progress.left, episode.progress.history.state))
    return outcomes
