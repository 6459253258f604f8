"""Passing a WebSocket's messages between a page and the live site."""

import asyncio
from collections.abc import Callable

from websockets.frames import EXTERNAL_CLOSE_CODES, CloseCode
from websockets.protocol import State

from replay_server.episodes.relaying import RelayedSocket
from replay_server.http.websockets import MISS_CODE, PageSocket

APPLICATION_CLOSE_CODES = range(3000, 5000)


class SocketRelay(PageSocket):
    """Closes the page's socket when the site closes its own, or when one of the page's messages is refused."""

    def __init__(self, site: RelayedSocket, write: Callable[[bytes], None], close: Callable[[], None]) -> None:
        super().__init__(write, close)
        self._site = site
        self._unsent: asyncio.Queue[tuple[bytes, bool] | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        self._tasks = [loop.create_task(self._to_site()), loop.create_task(self._to_page())]

    def stop(self) -> None:
        """What the page said before it left is still passed on."""
        self._unsent.put_nowait(None)

    def _on_message(self, data: bytes, binary: bool) -> None:
        self._unsent.put_nowait((data, binary))

    async def _to_site(self) -> None:
        while message := await self._unsent.get():
            if not await self._site.send(*message):
                self._end(MISS_CODE, "wobrec did not send this message to the live site")
                break
        await self._site.close()

    async def _to_page(self) -> None:
        async for message in self._site.messages():
            if self._wire.state is not State.OPEN:
                return
            if isinstance(message, str):
                self._wire.send_text(message.encode())
            else:
                self._wire.send_binary(message)
            self._flush()
        code = self._site.close_code
        can_be_sent = code is not None and (code in EXTERNAL_CLOSE_CODES or code in APPLICATION_CLOSE_CODES)
        self._end(code if code and can_be_sent else CloseCode.GOING_AWAY)
