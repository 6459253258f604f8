"""Recording a field's suggestions for more than the demonstration happened to type.

The demonstrator types "Bos" and picks "Boston (BOS)". An agent may type "B", "Boston" or "boston". So the request that
the typing caused is sent again with each prefix of the whole text, and in other case and with spaces around it. If
those make no difference, `matching/equivalents.py` serves any such spelling.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from recorder.capture import CaptureSession, LiveVisit
from recorder.proxy.politeness import Politeness
from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index, gist
from replay_server.learning.learning import with_evidence
from replay_server.live import write_guards
from replay_server.live.consent import Consent
from replay_server.live.exploring.reader import Reader
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_of
from replay_server.requests.fields import parse
from replay_server.requests.rewriting import with_field
from replay_server.requests.vocabulary import WRITING
from storage.records.demonstration import TYPING_STEPS, Step
from storage.records.http import Exchange, Request
from storage.records.passwords import is_password_input

log = logging.getLogger(__name__)

PREFIX_LIMIT = 40  # characters
PICK_REACH = 3  # steps from typing to the click on a suggestion


@dataclass(frozen=True)
class _Question:
    """A request that typing caused. Its `field` holds what was typed, and `texts` are what that was the start of."""

    entry: Entry
    field: str
    texts: tuple[str, ...]

    @property
    def typed(self) -> str:
        return self.entry.call.fields[self.field]


async def record_suggestions(
    session: CaptureSession, site: str, live: LiveVisit, politeness: Politeness, values: Iterable[str] = ()
) -> None:
    """Call this when the visit's steps and its witnessing are over. `values` are its task's, if it has one."""
    await live.watcher.close()
    steps = live.watcher.reader.steps
    if not any(step.kind in TYPING_STEPS for step in steps):
        return
    recording = session.workspace.recording(site, only=live.visit)
    # A visit with no witnesses of its own relies on what the site's other visits have shown.
    index = Index(recording) if recording.visits[0].witnessing is None else with_evidence(recording)
    timeline = index.timelines[live.visit.id]
    if questions := list(_questions(index, timeline, steps, list(values))):
        reader = Reader(session.workspace.blobs, politeness, live.patience.limit)
        reader.tap.address_filter = live.tap.address_filter
        async with session.proxy.tapped(reader.tap):
            asker = _Asker(index, timeline, reader)
            for question in questions:
                session.workspace.add_exchanges(live.visit, await asker.answers_to(question))
        log.debug("Sent %d requests for the suggestions of %d fields", reader.tap.count, len(questions))


def _questions(index: Index, timeline: Timeline, steps: Sequence[Step], values: Sequence[str]) -> Iterator[_Question]:
    for place, step in enumerate(steps):
        if step.kind not in TYPING_STEPS or not step.element or is_password_input(step.element.attributes):
            continue
        caused = [each for each in timeline.entries if each.step == place and _only_asks(each, index)]
        carrying = [(entry, name) for entry in caused for name in _fields_with_start_of(step.value, entry)]
        if carrying:
            entry, name = max(carrying, key=lambda pair: len(pair[0].call.fields[pair[1]]))
            picked = (each.element.text or each.element.name for each in _clicks_after(place, steps) if each.element)
            wholes = (_from_word(step.value, text) for text in (*values, *picked))
            yield _Question(entry, name, tuple(dict.fromkeys([step.value, *filter(None, wholes)])))


def _only_asks(entry: Entry, index: Index) -> bool:
    """A field may also save or report what is typed. Such a request is never repeated."""
    exchange = entry.exchange
    if entry.role != "read" or entry.message is not None or roles.is_navigation(exchange.request):
        return False
    if not exchange.response or exchange.response.status != 200 or exchange.fault or exchange.messages:
        return False
    body = index.body(exchange)
    is_acknowledged = roles.only_acknowledges(exchange, body) and b"[" not in body
    if is_acknowledged or roles.words(entry.call) & WRITING:
        return False
    return not Consent(index).is_needed_for(entry.call, exchange.request)


def _fields_with_start_of(typed: str, entry: Entry) -> list[str]:
    """One letter may be any field's value by chance, unless it is all that was typed."""
    fields = ((name, value) for name, value in entry.call.fields.items() if not name.startswith("header."))
    return [name for name, value in fields if value and typed.startswith(value) and (value == typed or len(value) > 1)]


def _clicks_after(place: int, steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps[place + 1 : place + 1 + PICK_REACH] if step.kind == "click"][:1]


def _from_word(typed: str, text: str) -> str:
    """The text from the word that starts as typed: "Boston (BOS)" for "bos" in "Logan, Boston (BOS)". Or else ""."""
    found = re.search(rf"(?<!\w){re.escape(typed.strip())}.*", text, re.IGNORECASE)
    return found[0] if found else ""


class _Asker:
    """Asks one visit's questions, each spelling once."""

    def __init__(self, index: Index, timeline: Timeline, reader: Reader) -> None:
        self._index = index
        self._timeline = timeline
        self._reader = reader
        # What the site has answered, by request and state. None stands for no usable answer.
        self._answers: dict[tuple[str, int], Exchange | None] = {
            (each.key, each.writes): each.exchange for each in timeline.entries if not each.exchange.fault
        }
        self._new: list[Exchange] = []

    async def answers_to(self, question: _Question) -> list[Exchange]:
        """The new answers, dated as the question was, so that they are filed in its state."""
        entry = question.entry
        if entry.writes < len(self._timeline.writes) and not await self._stands_as_it_did(entry):
            log.debug("Asking for no suggestions, because a later write has changed them")
            return []
        self._new = []
        prefixes = [text[:length] for text in question.texts for length in range(1, min(len(text), PREFIX_LIMIT) + 1)]
        for prefix in prefixes:
            await self._ask(question, prefix)
        # Two texts, because one may give the same answer by chance.
        probed = [text for text in dict.fromkeys(prefixes) if len(text) >= len(question.typed) - 1 and text.isalnum()]
        probed = (probed or [question.typed[:-1], question.typed])[:2]
        if not await self._ignores(question, probed, str.lower, str.upper):
            for prefix in prefixes:
                await self._ask(question, prefix.lower())
        await self._ignores(question, probed, " {}".format, "{} ".format)
        is_free = write_guards.predates(self._index, self._timeline, entry.writes)
        new = (each for each in self._new if is_free(each))
        return [replace(each, started=entry.at, answered=entry.at, witness=True) for each in new]

    async def _ignores(self, question: _Question, texts: Sequence[str], *changes: Callable[[str], str]) -> bool:
        """Whether these changes to the texts leave their answers the same."""
        gists = []
        for text in filter(None, texts):
            answers = [await self._ask(question, each) for each in (text, *(change(text) for change in changes))]
            gists.append({each and gist(self._index.body(each)) for each in answers})
        return all(len(each) == 1 for each in gists)

    async def _stands_as_it_did(self, entry: Entry) -> bool:
        again = await self._send(entry.exchange.request)
        return again is not None and gist(self._index.body(again)) == gist(self._index.body(entry.exchange))

    async def _ask(self, question: _Question, text: str) -> Exchange | None:
        entry = question.entry
        request = with_field(entry.exchange.request, question.field, text)
        if request is None or Consent(self._index).is_needed_for(call := parse(request), request):
            return None
        place = (self._index.reducer.reduce(call).key, entry.writes)
        if place not in self._answers:
            self._answers[place] = answer = await self._send(request)
            self._new += [answer] if answer else []
        return self._answers[place]

    async def _send(self, request: Request) -> Exchange | None:
        """With the cookies that the page had when it asked."""
        answer = await self._reader.read(request, cookies_of(request))
        return answer if answer and answer.response and answer.response.status == 200 else None
