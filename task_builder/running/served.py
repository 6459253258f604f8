"""Keeping the responses that an episode has been served, for checks that ask what the agent saw."""

from functools import cached_property, partial

from replay_server.episodes.episode import Episode
from replay_server.facts import facts_of
from replay_server.index.entries import Entry
from storage.records.http import media_type
from task_builder.checks.view import Served

READABLE = ("html", "json", "xml", "text/plain", "text/csv")


class ServedLog:
    """Follows an episode's progress, which remembers only the latest response to each request."""

    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self._entries: dict[Entry, None] = {}
        self._noted_at = 0

    def note(self) -> None:
        """Call it before each request is answered."""
        progress = self._episode.progress
        if progress.tick != self._noted_at:
            self._noted_at = progress.tick
            self._entries |= dict.fromkeys(cursor.entry for cursor in list(progress.cursors.values()))

    def responses(self) -> list[Served]:
        """The pages and data, without scripts, styles, pictures, and streams, of which only a part may have come."""
        self.note()
        progress, index = self._episode.progress, self._episode.index
        # A write leaves no cursor, but it may be answered with a page of results.
        writes = [entry for entry in index.timelines[progress.home].writes if entry.key in progress.seen]
        return [self._served(entry) for entry in (*self._entries, *writes) if _is_readable(entry)]

    def _served(self, entry: Entry) -> Served:
        url = entry.exchange.request.url
        came_with_first_page = entry.on_load and entry.page <= 1 and not entry.opens_page
        is_first_page = entry.call.method == "GET" and url in (self._episode.start_url, self._first_url)
        is_opening = (is_first_page or came_with_first_page) and entry.writes == 0
        return Served(url, partial(self._text_of, entry), entry.is_page, is_opening)

    @cached_property
    def _first_url(self) -> str:
        """Where the start address led, after any redirect."""
        entries = self._episode.index.timelines[self._episode.progress.home].entries
        return next((each.exchange.request.url for each in entries if each.is_page), self._episode.start_url)

    def _text_of(self, entry: Entry) -> str:
        assert entry.exchange.response
        facts = facts_of(entry.exchange.response.headers, self._episode.index.body(entry.exchange))
        return "\n".join(fact.text for fact in facts if fact.is_visible)


def _is_readable(entry: Entry) -> bool:
    response = entry.exchange.response
    if response is None or entry.message is not None:
        return False
    return any(name in media_type(response.headers) for name in READABLE) and "svg" not in media_type(response.headers)
