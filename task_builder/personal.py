"""Finding what looks personal and stays in an export, so that its author can decide."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from storage.recording import Recording
from storage.traffic import media_type

DOMAIN = re.compile(rb"@((?:[A-Za-z0-9-]{1,63}\.){1,6}[A-Za-z]{2,24})\b")
MAILBOX = re.compile(rb"[\w.+-]{1,64}$")
PHONE = re.compile(rb"\+[1-9]\d{0,2}(?:[ .-]\(?\d{1,5}\)?){2,5}\b|\(\d{3}\) ?\d{3}-\d{4}\b|\b\d{3}-\d{3}-\d{4}\b")
FILE_ENDINGS = (b".png", b".jpg", b".svg", b".webp", b".gif", b".js", b".css")
READABLE = ("html", "json", "text/plain", "csv", "event-stream")
KEPT = 1000


@dataclass
class Personal:
    """Each finding, with the first site that has it."""

    addresses: dict[str, str] = field(default_factory=dict)
    phones: dict[str, str] = field(default_factory=dict)

    def search(self, recording: Recording) -> None:
        answers = (each.response for each in recording.exchanges if each.response)
        for digest in {each.body: 0 for each in answers if any(kind in media_type(each.headers) for kind in READABLE)}:
            self._search(recording.blob(digest), recording.name)
        sent = {each.request.url.encode() + b" " + each.request.body[: 2**20]: 0 for each in recording.exchanges}
        typed = (step.value.encode(errors="replace") for steps in recording.steps.values() for step in steps)
        self._search(b"\n".join([unquote_to_bytes(b"\n".join(sent)), *typed]), recording.name)

    def _search(self, text: bytes, site: str) -> None:
        for domain in DOMAIN.finditer(text):
            mailbox = MAILBOX.search(text[max(0, domain.start() - 64) : domain.start()])
            if mailbox and not domain[1].endswith(FILE_ENDINGS) and len(self.addresses) < KEPT:
                self.addresses.setdefault((mailbox[0] + domain[0]).decode(), site)
        for phone in PHONE.findall(text):
            if 9 <= len(re.findall(rb"\d", phone)) <= 15 and len(self.phones) < KEPT:
                self.phones.setdefault(phone.decode(), site)
