"""Replaying a WebSocket: each of the server's messages waits for what preceded it in the recording."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable

from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side, State

from replay_server.episodes.echoes import Echo, echoed
from replay_server.episodes.episode import Episode
from replay_server.index.entries import Entry
from replay_server.index.timelines import REACTION_SECONDS
from replay_server.matching.matching import Asked
from replay_server.matching.misses import unsent_message
from replay_server.requests.fields import parse_message
from replay_server.requests.keys import digest
from replay_server.requests.vocabulary import HEARTBEAT
from storage.records.http import Request

ECHO_LIMIT = 50  # earlier messages' echoes that still apply
MISS_CODE = 4504  # the status of a miss, among the close codes that are left to applications
STALL_SECONDS = 8.0  # long enough for a busy machine, and within the time that a script gives an action
MESSAGE_LIMIT = 2**26


class PageSocket(ABC):
    """The server's end of a page's WebSocket, which puts frames together into messages."""

    def __init__(self, write: Callable[[bytes], None], close: Callable[[], None]) -> None:
        self._write = write
        self._close = close
        self._wire = Protocol(Side.SERVER, max_size=MESSAGE_LIMIT)
        self._fragments = b""
        self._is_binary = False

    def receive(self, data: bytes) -> None:
        self._wire.receive_data(data)
        for frame in self._wire.events_received():
            if isinstance(frame, Frame) and frame.opcode in (Opcode.TEXT, Opcode.BINARY, Opcode.CONT):
                if frame.opcode is not Opcode.CONT:
                    self._is_binary = frame.opcode is Opcode.BINARY
                self._fragments += frame.data
                if frame.fin:
                    message, self._fragments = self._fragments, b""
                    self._on_message(message, self._is_binary)
        self._flush()

    @abstractmethod
    def stop(self) -> None:
        """The page's connection has ended."""

    @abstractmethod
    def _on_message(self, data: bytes, binary: bool) -> None: ...

    def _end(self, code: int, reason: str = "") -> None:
        if self._wire.state is State.OPEN:
            self._wire.send_close(code, reason)
            self._flush()

    def _flush(self) -> None:
        for data in self._wire.data_to_send():
            if data:
                self._write(data)
            else:
                self._close()


class SocketReplay(PageSocket):
    """Plays the server's side of one recorded WebSocket, and closes it on a message that was not recorded.

    A `place` is a message's number in the recording. `_unsaid` has, by place, those that the page has yet to send.
    """

    def __init__(
        self, episode: Episode, asked: Asked, entry: Entry, write: Callable[[bytes], None], close: Callable[[], None]
    ):
        super().__init__(write, close)
        self._episode = episode
        self._asked = asked
        self._echoes: list[Echo] = []
        self._said: list[str] = []
        self._follow(entry, 0)

    def stop(self) -> None:
        self._sender.cancel()

    def _follow(self, socket: Entry, place: int) -> None:
        """Go on along this recorded socket, from the message at `place`."""
        index = self._episode.index
        self._socket = socket
        self._pieces = list(socket.exchange.pieces(index.body(socket.exchange)))
        self._unsaid = {
            each.message or 0: each for each in index.messages[socket.number] if (each.message or 0) >= place
        }
        self._sender = asyncio.get_running_loop().create_task(self._send(place))

    def _is_heartbeat(self, place: int) -> bool:
        return HEARTBEAT.fullmatch(self._pieces[place][1]) is not None

    async def _send(self, start: int) -> None:
        """Send the server's messages from `start` on, each once the page has sent those before it."""
        episode, exchange = self._episode, self._socket.exchange
        since = self._pieces[start - 1][0].at if start else exchange.answered
        for place, (message, data) in list(enumerate(self._pieces))[start:]:
            if message.from_client:
                if not self._is_heartbeat(place):
                    await self._until_said(place)
                    since = message.at
                continue
            if not (place and self._pieces[place - 1][0].from_client):
                await episode.pacing.released(episode.index.timeline_of(self._socket), since, message.at)
            since = message.at
            self._say(data, message.binary)
        if exchange.fault is None:
            self._end(1000)

    async def _until_said(self, place: int) -> None:
        """Wait for one of the page's messages. If it was due at once and does not come, the page has stalled."""
        episode = self._episode

        def is_said() -> bool:
            return place not in self._unsaid

        is_due = not is_said() and self._is_due_at_once(place)
        if is_due and not await episode.pacing.comes_within(STALL_SECONDS, is_said):
            entry = self._unsaid[place]
            miss = unsent_message(entry, self._asked.request.url, episode.index, episode.progress)
            episode.miss_log.add(digest(entry.key, "unsent", miss.home), miss)
        await episode.pacing.until(is_said)

    def _is_due_at_once(self, place: int) -> bool:
        """Whether the recorded page sent it while loading, straight after the last message, and was sent more later."""
        entry = self._unsaid[place]
        since = self._pieces[place - 1][0].at if place else self._socket.exchange.answered
        holds_back_more = any(not message.from_client for message, _ in self._pieces[place:])
        return entry.on_load and entry.at - since < REACTION_SECONDS and holds_back_more

    def _say(self, data: bytes, binary: bool) -> None:
        if self._wire.state is State.OPEN:
            if binary:
                # A binary message may say where its parts end, so only replacements of the same length are safe.
                fitting = [each for each in self._echoes if len(each.recorded.encode()) == len(each.sent.encode())]
                self._wire.send_binary(echoed(data, fitting))
            else:
                self._wire.send_text(echoed(data, self._echoes))
            self._episode.pacing.messages_sent += 1
            self._flush()

    def _expected(self) -> list[Entry]:
        """The next messages from the page, up to the server's next answer. Heartbeats may be skipped."""
        expected: list[Entry] = []
        owed = False
        for place in range(min(self._unsaid, default=len(self._pieces)), len(self._pieces)):
            if place in self._unsaid and not self._is_heartbeat(place):
                expected.append(self._unsaid[place])
                owed = True
            elif owed and not self._pieces[place][0].from_client:
                break
        return expected

    def _on_message(self, data: bytes, binary: bool) -> None:
        episode = self._episode
        episode.pacing.messages_received += 1
        if HEARTBEAT.fullmatch(data):
            self._answer_heartbeat(data)
            return
        asked = episode.ask(Request("SEND", self._asked.request.url, body=data), parse_message(self._asked.call, data))
        expected = self._expected()
        picked = episode.pick_message(asked, expected) or self._from_another_socket(asked)
        if picked:
            entry, echoes = picked
            self._said.append(entry.key)
            self._unsaid.pop(entry.message or 0, None)
            self._echoes = [*self._echoes[-ECHO_LIMIT:], *echoes]
            episode.pacing.wake()
        elif self._wire.state is State.OPEN:
            episode.missed(asked, expected or None)
            self.stop()
            self._end(MISS_CODE, "wobrec has no recording of this message")

    def _answer_heartbeat(self, data: bytes) -> None:
        """Timers decide when these are sent, so one gets its recorded answer whenever it comes."""
        for (asked, question), (reply, answer) in zip(self._pieces, self._pieces[1:], strict=False):
            if asked.from_client and question == data and not reply.from_client and HEARTBEAT.fullmatch(answer):
                self._say(answer, reply.binary)
                return

    def _from_another_socket(self, asked: Asked) -> tuple[Entry, list[Echo]] | None:
        """The same conversation, so far, may have gone on this way in another recording."""
        index, socket = self._episode.index, self._socket
        state = index.timeline_of(socket).states[socket.writes]
        for other in (each for entries in index.reads[socket.key, state].values() for each in entries):
            pieces = list(other.exchange.pieces(index.body(other.exchange)))
            sent = [
                each for each in index.messages[other.number] if not HEARTBEAT.fullmatch(pieces[each.message or 0][1])
            ]
            count = len(self._said)
            same_so_far = other is not socket and [each.key for each in sent[:count]] == self._said
            if same_so_far and (picked := self._episode.pick_message(asked, sent[count : count + 1])):
                self.stop()
                entry, _ = picked
                self._follow(other, (entry.message or 0) + 1)
                return picked
        return None
