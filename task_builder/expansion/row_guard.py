"""Deciding which of a row's writes may reach the live site."""

import logging
from collections.abc import Callable
from contextlib import suppress

from recorder.browser.devices import Impossible
from recorder.browser.devtools import DevToolsError
from recorder.browser.locate import locate
from recorder.browser.tab import Tab
from recorder.proxy.politeness import Politeness
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.requests import roles
from replay_server.requests.charsets import readings
from replay_server.requests.fields import Call, parse
from storage.records.demonstration import Step
from storage.records.http import Exchange, Request
from task_builder.expansion.derived_tasks import Parent, Unusable
from task_builder.expansion.inherited import Inherited, words_in_response, words_of
from task_builder.value_files.rows import ValueRow

log = logging.getLogger(__name__)


class RowGuard:
    """Lets a write out only with consent, and only if it fits the row.

    `wrote` has the endpoints of the writes that went out, and `withheld` the calls that lacked consent. After an
    `objection`, no further write goes out.

    A request that differs only in a choice from one that was seen to change nothing, such as a search in another
    cabin, needs no consent. It goes out only if the row runs `alone`, so that witnesses can tell what it did, and is
    then among the `variants`. Otherwise the row `needs_to_be_alone`.
    """

    def __init__(
        self,
        parent: Parent,
        inherited: Inherited,
        row: ValueRow,
        index: Index,
        politeness: Politeness,
        allowed: bool,
        alone: bool,
    ) -> None:
        self.wrote: list[str] = []
        self.withheld: list[Call] = []
        self.variants: list[Request] = []
        self.needs_to_be_alone = False
        self.objection = ""
        self._parent = parent
        self._inherited = inherited
        self._row = row
        self._index = index
        self._consent = Consent(index)
        self._alone = alone
        self._politeness = politeness
        self._allowed = allowed
        # Phrases of the demonstration's record. One that this row is given, or shown too, is its own.
        self._foreign = self._not_in(inherited.copied_from_pages, " ".join(row.values.values()))

    async def admit(self, request: Request) -> bool:
        """Whether the request may go out. If so, it first waits for its turn under the rate limit."""
        call = parse(request)
        if self._consent.is_variant_of_a_read(call):
            if not self._alone:
                log.debug("Line %d: held back a %s until the row runs alone", self._row.line, call.method)
                self.needs_to_be_alone = True
                self.objection = self.objection or "It has to run alone."
            if self.objection:
                return False
            self.variants.append(request)
        elif self._consent.is_needed_for(call, request):
            is_beacon = roles.is_beacon(call, request) or self._index.role_of(call, request) == "beacon"
            if not self._allowed:
                log.debug(
                    "Line %d: held back a %s to %s, for lack of consent", self._row.line, call.method, call.origin
                )
                if not is_beacon:
                    self.withheld.append(call)
                return False
            self.objection = self.objection or self._objection_to(call)
            if self.objection:
                log.debug("Line %d: held back a %s, since a write did not fit the row", self._row.line, call.method)
                return False
            if not is_beacon:
                self.wrote.append(call.endpoint)
        await self._politeness.wait_turn(request)
        return True

    def note_answer(self, blob: Callable[[str], bytes], exchange: Exchange) -> bool:
        """Learns what the site has shown to this row. As a tap's `keep`, it keeps every exchange."""
        if self._foreign and exchange.response and not roles.is_asset(parse(exchange.request), exchange):
            shown = words_in_response(exchange.response.headers, blob(exchange.response.body))
            self._foreign = {phrase for phrase in self._foreign if phrase not in shown}
        return True

    async def check_field(self, tab: Tab, place: int, step: Step) -> None:
        """Stop before a step that would put the demonstration's record's text over this record's."""
        self.raise_objection()
        if kept := self._inherited.kept_from_field(place):
            held = ""
            with suppress(Impossible, DevToolsError):
                field = await locate(tab, step, by_place=True)
                held = (await field.ask("textIn"))["text"]
            # The field's text must survive, and gain nothing of the other record's.
            foreign = self._not_in(set(kept), held)
            if foreign or words_of(held).strip() not in words_of(step.value):
                self.objection = _another_records(max(foreign or kept, key=len))
                self.raise_objection()

    def raise_objection(self) -> None:
        if self.objection:
            raise Unusable(self.objection)

    def _objection_to(self, call: Call) -> str:
        sent = words_of(" ".join(text for value in call.fields.values() for text in readings(value)))
        if carried := sorted(phrase for phrase in self._foreign if phrase in sent):
            return _another_records(carried[0])
        return self._parent.objection_to(call, self._row.values) or ""

    @staticmethod
    def _not_in(phrases: set[str], text: str) -> set[str]:
        words = words_of(text)
        return {phrase for phrase in phrases if phrase not in words}


def _another_records(phrase: str) -> str:
    return (
        f'It was stopped before writing another record\'s content: "{phrase.strip()[:80]}" comes from the '
        "demonstration's page. Record the demonstration again, and type only what is new."
    )
