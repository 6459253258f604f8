"""A site as it leaves the workspace: its secrets replaced by stand-ins everywhere, so that a login still replays."""

import base64
import io
import json
import logging
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import unquote_to_bytes

from PIL import Image, ImageDraw

from replay_server.requests.fields import leaf, text_of
from replay_server.requests.password_fields import PasswordFields
from storage.files.blobs import digest_of
from storage.records import codec
from storage.records.compression import decompress
from storage.records.demonstration import TYPING_STEPS, KeyEvent, Step, TimedEvent
from storage.records.http import Exchange, Headers, header
from storage.records.passwords import words_of
from storage.records.recording import Recording, Visit
from storage.records.tasks import Task
from storage.workspace import Workspace
from task_builder.checks.base import check_of
from task_builder.privacy.secrets import Secret, find_secrets, is_password_step, typed_secrets
from task_builder.privacy.spellings import encodings, spellings
from task_builder.privacy.stand_ins import StandIns
from task_builder.text.templates import Template

log = logging.getLogger(__name__)

Record = TypeVar("Record")

DISTINCT_LENGTH = 6  # a shorter password may occur in a page by chance
# In seconds: a step's first key may come a little before the step, and its last is released after the next begins.
KEY_LEAD = 0.05
RELEASE_LAG = 1
# A name and what parts it from its value, in a form, in JSON or in a multipart body.
BEFORE_VALUE = rb"""(?<![^\s"&?])(?P<name>[^\s"&?=\\]{1,200}+)(?P<between>=|\\?"\s*:\s*(?:\\?")?|"\r\n\r\n)"""
AFTER_VALUE = rb"""(?=[&"\\\r]|$)|(?<=\d)(?=\s*[,}])"""


class Published:
    """A site without its secrets. Its `recording` and `tasks` are what verification runs on and an export writes.

    A password that is short, or an ordinary word of the site such as "admin", is replaced only where it was entered
    and sent as one: replacing it everywhere would break the pages, and show what it was.

    Stand-ins come from the order in which secrets are found. To get those of an earlier export, give the ids of its
    `visits`, which leaves the others out. To add the others, give that result as `earlier`.
    """

    def __init__(
        self,
        workspace: Workspace,
        site: str,
        named: Sequence[str] = (),
        visits: Container[str] | None = None,
        earlier: "Published | None" = None,
    ) -> None:
        self.replaced: Counter[str] = Counter()
        self._workspace = workspace
        original = workspace.recording(site)
        self._original = original = original if visits is None else _with_only(visits, original)
        self.stand_ins = StandIns()
        self.ordinary: dict[str, str] = {}  # the stand-ins of passwords that are replaced only where sent
        self._as_sent: set[str] = set()  # the known secrets, as a request's field has them in any charset
        self._blobs: dict[str, bytes] = {}
        self._bodies: dict[str, str] = {}
        self._passwords = PasswordFields(original)
        self._carriers: set[tuple[str, ...]] = set()  # the names, as words, of fields that carried a password
        self._noted: list[Secret] = []
        for secret in earlier._noted if earlier else ():
            self._note(secret)
        for value in named:
            self._note(Secret(value, "named text"))
        for secret in find_secrets(original, self._passwords):
            self._note(secret)
        # Attempts were made on the published site, so what they typed is a stand-in already, or a worker's own secret.
        for secret in typed_secrets(original, attempts=True):
            if secret.value not in self.stand_ins.of.values():
                self._note(secret)
        self.recording = original
        log.debug("Site %s: secrets that get stand-ins, by kind: %s", site, dict(self.replaced))
        if self.replaced:
            self.recording = Recording(
                name=original.name,
                url=self.stand_ins.replace_text(original.url),
                visits=[self._visit(visit) for visit in original.visits],
                exchanges=[self._exchange(exchange) for exchange in original.exchanges],
                blob=self.blob,
                steps={visit: tuple(map(self._step, steps)) for visit, steps in original.steps.items()},
                learned=self.record(original.learned),
                rules=self.stand_ins.replace_text(original.rules),
            )

    def blob(self, digest: str) -> bytes:
        return self._blobs[digest] if digest in self._blobs else self._original.blob(digest)

    @cached_property
    def tasks(self) -> list[Task]:
        """Each is followed by its expansions, by id, so that the order in which rows finished leaves no trace."""
        tasks = self._workspace.tasks.all(self._original.name)
        added = {task.id: place for place, task in enumerate(tasks) if not task.parent}
        tasks.sort(key=lambda task: (added.get(task.parent or task.id, len(added)), bool(task.parent), task.id))
        return list(map(self._task, tasks))

    def _visit(self, visit: Visit) -> Visit:
        published = self.record(visit)
        origins = tuple(self._plain(origin, names_too=True) for origin in visit.conditions.origins)
        conditions = replace(published.conditions, origins=origins)
        return replace(published, conditions=conditions, last=self._step(visit.last) if visit.last else None)

    def _task(self, task: Task) -> Task:
        task = self.record(task)
        if not self.ordinary:
            return task
        # A slot's name is its author's choice, so its value counts too, unless that was also typed in the open.
        steps = self._original.steps.get(task.visit, ())
        hidden = {step.value for step in steps if is_password_step(step)}
        hidden -= {step.value for step in steps if not is_password_step(step)}
        slots = self._passwords_in(task.slots)
        slots |= {name: self.ordinary.get(value, value) for name, value in slots.items() if value in hidden}
        query = task.query if slots == task.slots else Template.parse(task.template).fill(slots)
        check = check_of(task)
        targets = tuple(replace(each, pairs=self._passwords_in(each.pairs)) for each in check.wanted_requests)
        return replace(task, slots=slots, query=query, check=check.with_wanted_requests(targets))

    def events(self, visit: str) -> list[TimedEvent]:
        """The keys of a step that held a secret give way to those of its stand-in."""
        events = list(self._workspace.events(visit))
        steps = self._original.steps[visit]
        for place, (step, published) in enumerate(zip(steps, self.recording.steps[visit], strict=True)):
            if published.value != step.value and step.kind in TYPING_STEPS:
                end = steps[place + 1].at if place + 1 < len(steps) else float("inf")
                kept = [each for each in events if not _spells(each, step.at - KEY_LEAD, end)]
                keys = (TimedEvent(step.at, KeyEvent(key, down)) for key in published.value for down in (True, False))
                events = sorted([*kept, *(() if step.pasted else keys)], key=lambda each: each.at)
        return events

    def _note(self, secret: Secret) -> None:
        """Gives a secret its stand-in, unless it has one."""
        value, kind = secret.value, secret.kind
        if words_of(leaf(secret.field)):
            self._carriers.add(tuple(words_of(leaf(secret.field))))
        if value and value not in self.stand_ins.of and value not in self._as_sent:
            ordinary = kind == "password" and (len(value) < DISTINCT_LENGTH or self._is_word_of_site(value))
            typed = kind in ("password", "card number")
            stand_in = self.stand_ins.add(value, typed, everywhere=not ordinary, is_number=secret.is_number)
            as_sent = [text_of(data) for data in encodings(value)]
            self._as_sent.update(each.removeprefix("\ufffd") for each in as_sent)
            if ordinary:
                self.ordinary |= dict.fromkeys(as_sent, stand_in)
            self.replaced[kind] += 1
            self._noted.append(secret)

    def _is_word_of_site(self, value: str) -> bool:
        """Whether the site showed it before anybody had sent it."""
        if not value.isalpha():
            return False
        sent, shown = spellings(value, value), encodings(value)
        for exchange in self._original.exchanges:
            if any(spelling in exchange.request.body for spelling in sent):
                break
            body = self._original.blob(exchange.response.body) if exchange.response else b""
            if any(data in body for data in shown):
                return True
        return False

    def carries_password(self, name: str) -> bool:
        return self._passwords.is_named(name) or tuple(words_of(leaf(name))) in self._carriers

    def _passwords_in(self, pairs: dict[str, str]) -> dict[str, str]:
        return {
            name: self.ordinary.get(value, value) if self.carries_password(name) else value
            for name, value in pairs.items()
        }

    def _plain(self, value: Any, names_too: bool = False) -> Any:
        """JSON with its secrets replaced. A record's names are our own, but a page may file a value under a key."""
        if isinstance(value, dict):
            return {
                self._plain(name) if names_too else name: self._plain(each, names_too) for name, each in value.items()
            }
        if isinstance(value, list):
            return [self._plain(each, names_too) for each in value]
        return self.stand_ins.replace_text(value) if isinstance(value, str) else value

    def record(self, record: Record) -> Record:
        """Any stored record, with the secrets in its texts replaced."""
        plain = codec.plain(record)
        changed = self._plain(plain)
        return record if changed == plain else codec.parse(type(record), json.dumps(changed))

    def _holds_secret(self, data: bytes) -> bool:
        return self.stand_ins.replace(data) != data

    def _headers(self, headers: Headers) -> Headers:
        if not self._holds_secret("\n".join(value for _, value in headers).encode("latin-1", "replace")):
            return headers
        return tuple((name, self.stand_ins.replace_text(value, "latin-1")) for name, value in headers)

    def _sent(self, data: bytes) -> bytes:
        """What a page sent, with its secrets replaced, and its ordinary passwords in the fields for those."""
        if self.ordinary:
            data = self._ordinary_in_field.sub(self._with_stand_in, data)
        return self.stand_ins.replace(data)

    @cached_property
    def _ordinary_spellings(self) -> dict[bytes, bytes]:
        pairs = ((value, stand_in) for value, stand_in in self.stand_ins.of.items() if value in self.ordinary)
        return {old: new for value, stand_in in pairs for old, new in spellings(value, stand_in).items()}

    @cached_property
    def _ordinary_in_field(self) -> re.Pattern[bytes]:
        values = b"|".join(map(re.escape, self._ordinary_spellings))
        return re.compile(b"%s(?P<value>%s)(?:%s)" % (BEFORE_VALUE, values, AFTER_VALUE))

    def _with_stand_in(self, field: re.Match[bytes]) -> bytes:
        name = text_of(unquote_to_bytes(field["name"].replace(b"+", b" ")))
        if not self.carries_password(name):
            return field[0]
        return field["name"] + field["between"] + self._ordinary_spellings[field["value"]]

    def _exchange(self, exchange: Exchange) -> Exchange:
        request, response, messages = exchange.request, exchange.response, exchange.messages
        headers, body = decompress(request.headers, request.body)
        headers = self._headers(self._basic(headers))
        url = self._sent(request.url.encode("latin-1", "replace")).decode("latin-1")
        request = replace(request, url=url, headers=headers, body=self._sent(body))
        if response and messages:
            pieces = [
                (message, self._sent(data)) for message, data in exchange.pieces(self._original.blob(response.body))
            ]
            messages = tuple(replace(message, size=len(data)) for message, data in pieces)
            whole = self.stand_ins.replace(b"".join(data for _, data in pieces))  # one may straddle two pieces
            response = replace(response, headers=self._headers(response.headers), body=self._put(whole))
        elif response:
            response = replace(response, headers=self._headers(response.headers), body=self._body(response.body))
        return replace(exchange, request=request, response=response, messages=messages)

    def _basic(self, headers: Headers) -> Headers:
        """The headers, with an ordinary password replaced in Basic authorization."""
        scheme, _, credentials = header(headers, "authorization").partition(" ")
        if scheme.lower() != "basic" or not self.ordinary:
            return headers
        user, _, password = base64.b64decode(credentials + "==").partition(b":")
        encoded = base64.b64encode(user + b":" + self._ordinary_spellings.get(password, password)).decode()
        return tuple(
            (name, f"{scheme} {encoded}" if name.lower() == "authorization" else value) for name, value in headers
        )

    def _body(self, digest: str) -> str:
        """The digest of this body once its secrets are replaced."""
        if digest not in self._bodies:
            data = self._original.blob(digest)
            changed = self.stand_ins.replace(data)
            self._bodies[digest] = digest if changed == data else self._put(changed)
        return self._bodies[digest]

    def _put(self, data: bytes) -> str:
        digest = digest_of(data)
        self._blobs[digest] = data
        return digest

    def _step(self, step: Step) -> Step:
        published = self.record(step)
        if self.ordinary:
            # A "show password" button makes the input a plain one, under the same name.
            attributes = step.element.attributes if step.element else {}
            names = (attributes.get("name", ""), attributes.get("id", ""))
            is_password = is_password_step(step) or any(map(self.carries_password, names))
            value = self.ordinary.get(step.value, published.value) if is_password else published.value
            published = replace(
                published, value=value, edited=tuple(self._passwords_in(dict(published.edited)).items())
            )
        if step.dom and step.screenshot and (dom := self._body(step.dom)) != step.dom:
            published = replace(published, dom=dom, screenshot=self._blacked_out(step.screenshot, step.dom))
        return published

    def _blacked_out(self, screenshot: str, dom: str) -> str:
        """The digest of the screenshot with a black box over each element that shows a secret."""
        nodes = json.loads(self._original.blob(dom))
        boxes = [node["box"] for node in nodes if self._holds_secret(f"{node['text']} {node['value']}".encode())]
        if not boxes or not (picture := self._original.blob(screenshot)):
            return screenshot
        image = Image.open(io.BytesIO(picture))
        saved = io.BytesIO()
        for x, y, width, height in boxes:
            ImageDraw.Draw(image).rectangle((x - 2, y - 2, x + width + 2, y + height + 2), fill="black")
        image.save(saved, "JPEG", quality=90)
        return self._put(saved.getvalue())


def _with_only(visits: Container[str], recording: Recording) -> Recording:
    return replace(
        recording,
        visits=[visit for visit in recording.visits if visit.id in visits],
        exchanges=[exchange for exchange in recording.exchanges if exchange.visit in visits],
        steps={visit: steps for visit, steps in recording.steps.items() if visit in visits},
    )


def _spells(timed: TimedEvent, start: float, end: float) -> bool:
    """Whether it is the press or release of a character that was typed between these times."""
    event = timed.event
    if not isinstance(event, KeyEvent) or len(event.key) != 1:
        return False
    return start <= timed.at < (end if event.down else end + RELEASE_LAG)
