"""Following an episode's requests and responses, and giving them to checks in the form that those see."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from replay_server.episodes import served
from replay_server.episodes.episode import Episode
from replay_server.matching.matching import Asked
from replay_server.requests import roles, vocabulary
from replay_server.requests.rereading import can_be_read_again
from storage.records.http import SAFE_METHODS, Exchange, Request, Response, media_type
from task_builder.checks.base import Check
from task_builder.checks.logins import is_login_or_logout
from task_builder.checks.view import Change, Served, Submission

READABLE = ("html", "json", "xml", "text/plain", "text/csv")


class Traffic:
    """Keeps for `check` the requests that it cares about. No response is read until it asks."""

    def __init__(self, episode: Episode, check: Check) -> None:
        self._check = check
        self._episode = episode
        self._history = episode.progress.history
        self._submissions: list[Submission] = []
        self._kept: list[Submission] = []
        self._sorted_count = 0
        # These are filed by the id of a request's call, which `_asked` keeps alive.
        self._asked: dict[int, tuple[Asked, int]] = {}
        self._changes: dict[int, Change] = {}
        self._statuses: dict[int, int] = {}
        self._served: list[Served] = []
        self._served_count = 0
        self._readings: dict[tuple[str, int], Served | None] = {}
        self._read_after: object = None
        episode.listeners.insert(0, self._hear)  # before any listener that calls `note`

    def note(self, submission: Submission) -> None:
        """Keep a request as one that the agent caused."""
        self._forget_if_restarted()
        self._submissions.append(submission)

    def sent(self, every: bool = False) -> list[Submission]:
        """The requests that the check cares about, or `every` one, each with what it does and how it was answered."""
        self._forget_if_restarted()
        self._catch_up()
        for submission in self._submissions[self._sorted_count :]:
            self._sorted_count += 1
            asked, _ = self._asked[id(submission.call)]
            is_watched = self._check.watches_writes and self._change_by(asked) != "none"
            if is_watched or self._check.cares_about(replace(submission, request=asked.request)):
                self._kept.append(submission)
        return _without_reloaded_misses(map(self._completed, self._submissions if every else self._kept))

    def _completed(self, submission: Submission) -> Submission:
        asked, place = self._asked[id(submission.call)]
        status = self._statuses.get(id(submission.call))
        change = self._change_by(asked)
        # Such a link acted only if it led on to another page. If it was a page itself, it asked for a confirmation.
        if (
            change == "write"
            and self._episode.index.may_act(asked.call, asked.request)
            and not 300 <= (status or 0) < 400
        ):
            change = "none"
        return replace(submission, change=change, status=status, place=place, request=asked.request)

    def responses(self) -> list[Served]:
        """The pages and data, without scripts, styles and pictures."""
        self._catch_up()
        return list(self._served)

    def witness(self, url: str, reading: int) -> Served | None:
        """An address as the site now answers it. Readings are kept until the next write is sent or answered."""
        writes = [key for key, change in self._changes.items() if change != "none"]
        state = (len(writes), sum(key in self._statuses for key in writes), id(self._history))
        if state != self._read_after:
            self._read_after = state
            self._readings.clear()
        if (url, reading) not in self._readings:
            answer = self._episode.peek(self._request_for(url))
            self._readings[url, reading] = self._as_served(answer, self._served_count) if answer else None
        return self._readings[url, reading]

    def as_demonstrated(self, url: str) -> Served | None:
        """An address as the episode's own visit last read it, if that was after all of its writes."""
        index, visit = self._episode.index, self._episode.visit.id
        readings = index.by_key[self._episode.read(self._request_for(url)).reduced.key][visit]
        if not readings or readings[-1].writes < len(index.timelines[visit].writes):
            return None
        exchange = readings[-1].exchange
        if exchange.response is None:
            return None
        status, headers = exchange.response.status, exchange.response.headers
        return Served(exchange.request, status, headers, partial(index.body, exchange))

    def _request_for(self, url: str) -> Request:
        """With the headers that the agent's page sent for it, or else those of the demonstration's."""
        own = (each.request for each in reversed(self._served))
        recorded = (each.exchange.request for each in self._episode.index.timelines[self._episode.visit.id].entries)
        requests = (each for source in (own, recorded) for each in source if (each.method, each.url) == ("GET", url))
        request = next(requests, Request("GET", url))
        return replace(
            request, headers=tuple(each for each in request.headers if not each[0].lower().startswith("if-"))
        )

    def _hear(self, asked: Asked) -> None:
        self._asked[id(asked.call)] = (asked, len(self._episode.served))

    def _forget_if_restarted(self) -> None:
        """The miss page's "start again" puts the site back, so what was sent before no longer stands."""
        if self._episode.progress.history is not self._history:
            self._history = self._episode.progress.history
            self._submissions, self._kept, self._sorted_count = [], [], 0

    def _catch_up(self) -> None:
        for each in self._episode.served[self._served_count :]:
            self._statuses[id(each.asked.call)] = each.status
            kind = media_type(each.headers)
            if any(name in kind for name in READABLE) and "svg" not in kind and not 300 <= each.status < 400:
                self._served.append(self._as_served(each, self._served_count))
            self._served_count += 1

    def _as_served(self, answer: served.Served, place: int) -> Served:
        request, key, episode = answer.asked.request, answer.asked.reduced.key, self._episode
        is_first = request.url == episode.start_url or (episode.visit.id, key) in episode.index.openings
        return Served(
            request,
            answer.status,
            answer.headers,
            answer.body,
            place,
            is_page=roles.opens_page(request),
            is_opening=is_first and not self._has_written(place),
            can_be_read_again=partial(self._can_be_read_again, answer),
        )

    def _has_written(self, place: int) -> bool:
        unsafe = (each.asked for each in self._episode.served[:place] if each.asked.call.method not in SAFE_METHODS)
        return any(self._change_by(asked) != "none" for asked in unsafe)

    def _can_be_read_again(self, answer: served.Served) -> bool:
        asked = answer.asked
        exchange = Exchange(asked.request, Response(answer.status, answer.headers, ""), 0, 0)
        is_read = self._episode.index.role_of(asked.call, asked.request) == "read"
        return is_read and can_be_read_again(asked.call, exchange, answer.body(), self._episode.index.rules, False)

    def _change_by(self, asked: Asked) -> Change:
        if id(asked.call) not in self._changes:
            self._changes[id(asked.call)] = self._decide(asked)
        return self._changes[id(asked.call)]

    def _decide(self, asked: Asked) -> Change:
        call, index = asked.call, self._episode.index
        is_file = call.method in SAFE_METHODS and vocabulary.ASSET_NAMES.fullmatch(call.path[-1])
        if is_file or call.method == "SEND":  # a socket's messages are mostly its own upkeep
            return "none"
        decision = index.decide(call, asked.request)
        if decision.role == "read" and index.may_act(call, asked.request):
            return "write"
        if decision.role != "write" or (decision.effect and decision.effect.kind == "background"):
            return "none"
        return "session" if is_login_or_logout(call, index, self._episode.visit.id) else "write"


def _without_reloaded_misses(sent: Iterable[Submission]) -> list[Submission]:
    """Reloading the miss page sends its form again. On the site, the agent would have reloaded that form's result."""
    kept: list[Submission] = []
    for each in sent:
        is_reload = each.trigger == "url" and each.change == "write" and each.status is None
        if not is_reload or not any(first.status is None and first.call == each.call for first in kept):
            kept.append(each)
    return kept
