"""Recordings written out in code, for testing decisions without a browser."""

import json
from dataclasses import replace

from replay_server.episodes.episode import Episode
from replay_server.http.replies import recorded_reply
from replay_server.learning.learning import with_evidence
from storage.files.blobs import digest_of
from storage.records.http import Exchange, Request, Response
from storage.records.recording import Conditions, Learned, Recording, Visit

ORIGIN = "http://site.test"
START = 1_800_000_000.0


def request(line, body=b"", **headers):
    """`line` is "METHOD /path". A dict is sent as JSON, and a string as a form."""
    method, path = line.split(" ", 1)
    if isinstance(body, bytes):
        data, named = body, {}
    elif isinstance(body, str):
        data, named = body.encode(), {"content-type": "application/x-www-form-urlencoded"}
    else:
        data, named = json.dumps(body).encode(), {"content-type": "application/json"}
    named |= {name.replace("_", "-"): value for name, value in headers.items()}
    return Request(method, path if "://" in path else ORIGIN + path, tuple(named.items()), data)


def got(sent, body="", status=200, headers=(), fault=None, step=None):
    """One exchange of a visit: a request, or its line, and the response that it got."""
    sent = request(sent) if isinstance(sent, str) else sent
    return sent, body.encode() if isinstance(body, str) else body, status, tuple(headers), fault, step


def recording(*visits, rules="", noise=(), steps=(), conditions=None):
    """Each visit is a list of `got`. `steps` is the demonstration of every visit."""
    blobs, exchanges, records = {}, [], []
    for number, visit in enumerate(visits):
        clock = START + 10_000 * number
        records.append(
            Visit(f"v{number}", "script", f"{ORIGIN}/", Conditions(clock, **(conditions or {}).get(number, {})))
        )
        for place, (sent, body, status, headers, fault, step) in enumerate(visit):
            blobs[digest_of(body)] = body
            at = clock + place / 10
            response = Response(status, headers, digest_of(body))
            exchanges.append(Exchange(sent, response, at, at + 0.01, fault=fault, step=step, visit=f"v{number}"))
    demonstrations = {visit.id: tuple(replace(step, at=visit.conditions.clock) for step in steps) for visit in records}
    return Recording(
        "site", f"{ORIGIN}/", records, exchanges, blobs.__getitem__, demonstrations, Learned(tuple(noise)), rules
    )


class Client:
    """One episode. Calling it gives the body as text, or the miss."""

    def __init__(self, index, home=None):
        self.episode = Episode(index, home)

    def reply(self, sent):
        asked = self.episode.ask(sent)
        if not (answer := self.episode.answer(asked)):
            return self.episode.missed(asked)
        hit, echoes = answer
        entry = hit.entry
        body = self.episode.index.body(entry.exchange) if hit.body is None else hit.body
        return recorded_reply(sent, entry, entry.exchange.response, body, echoes)

    def __call__(self, sent, body=b"", **headers):
        reply = self.reply(request(sent, body, **headers) if isinstance(sent, str) else sent)
        return reply.body.decode() if hasattr(reply, "status") else reply


def client(*visits, home=None, **options):
    return Client(with_evidence(recording(*visits, **options)), home)
