"""Finding what looks personal and stays in an export, so that its author can decide."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote, unquote_to_bytes

from storage.records.demonstration import Step
from storage.records.http import media_type
from storage.records.recording import Recording, Visit

DOMAIN = re.compile(rb"@((?:[A-Za-z0-9-]{1,63}\.){1,6}[A-Za-z]{2,24})\b")
MAILBOX = re.compile(rb"[\w.+-]{1,64}$")
ESCAPED_BRACKET = re.compile(rb"\\u003[CcEe]")  # how a page's script writes the < before an address
PHONE = re.compile(rb"\+[1-9]\d{0,2}(?:[ .-]\(?\d{1,5}\)?){2,5}\b|\(\d{3}\) ?\d{3}-\d{4}\b|\b\d{3}-\d{3}-\d{4}\b")
FILE_ENDINGS = (b".png", b".jpg", b".svg", b".webp", b".gif", b".js", b".css")
READABLE = ("html", "json", "text/plain", "csv", "event-stream")
KEPT = 1000  # findings of each kind
SENT_LIMIT = 2**20  # bytes of a request's body that are searched


@dataclass
class Personal:
    """Each finding, with the first site that has it."""

    addresses: dict[str, str] = field(default_factory=dict)
    phones: dict[str, str] = field(default_factory=dict)

    def search(self, recording: Recording) -> None:
        """Searches a whole site: its readable responses, its requests and its visits."""
        responses = (each.response for each in recording.exchanges if each.response)
        readable = (each for each in responses if any(kind in media_type(each.headers) for kind in READABLE))
        for digest in dict.fromkeys(each.body for each in readable):
            self._search(recording.blob(digest), recording.name)
        requests = (each.request for each in recording.exchanges)
        sent = dict.fromkeys(each.url.encode() + b" " + each.body[:SENT_LIMIT] for each in requests)
        self._search(unquote_to_bytes(b"\n".join(sent)), recording.name)
        self.search_visits(recording, recording.visits)

    def search_visits(self, recording: Recording, visits: Iterable[Visit]) -> None:
        """What was typed and said in these visits, and what their pages showed."""
        pages: dict[str, None] = {}
        for visit in visits:
            steps = [*recording.steps.get(visit.id, ()), *filter(None, [visit.last])]
            self.search_texts([*_texts_of(steps), *(line.text for line in visit.utterances)], recording.name)
            pages |= dict.fromkeys(step.dom for step in steps if step.dom)
        for digest in pages:
            self.search_json(recording.blob(digest), recording.name)

    def search_json(self, data: str | bytes, site: str) -> None:
        """Its texts are searched one by one, so that an escape is not taken for a part of an address."""
        self.search_texts(dict.fromkeys(_texts_in(json.loads(data or "null"))), site)

    def search_texts(self, texts: Iterable[str], site: str) -> None:
        self._search("\n".join(texts).encode(errors="replace"), site)

    def _search(self, text: bytes, site: str) -> None:
        text = ESCAPED_BRACKET.sub(b" ", text)
        for domain in DOMAIN.finditer(text):
            mailbox = MAILBOX.search(text[max(0, domain.start() - 64) : domain.start()])
            if mailbox and not domain[1].endswith(FILE_ENDINGS) and len(self.addresses) < KEPT:
                self.addresses.setdefault((mailbox[0] + domain[0]).decode(), site)
        for phone in PHONE.findall(text):
            if 9 <= len(re.findall(rb"\d", phone)) <= 15 and len(self.phones) < KEPT:
                self.phones.setdefault(phone.decode(), site)


def _texts_of(steps: Iterable[Step]) -> Iterator[str]:
    for step in steps:
        yield from (step.value, unquote(step.url))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)
