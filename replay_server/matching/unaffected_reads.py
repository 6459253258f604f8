"""Evidence that a write leaves a read unchanged, so that the read can be served on either side of it."""

import re
from bisect import bisect_left
from dataclasses import replace
from itertools import pairwise

from replay_server.index.entries import Entry, Timeline
from replay_server.index.index import Index
from replay_server.index.write_history import Write
from replay_server.requests import roles
from replay_server.requests.cookies import cookies_of, cookies_set
from replay_server.requests.fields import plain_value
from replay_server.requests.vocabulary import GENERIC_WORDS, SESSION_WORDS

QUOTED_LENGTH = 4  # shorter values turn up in responses by chance

REACH = 500  # entries on either side of a write


def harmless_writes(reads: list[Entry], timeline: Timeline, index: Index) -> set[Write]:
    """The writes of a visit that leave one read unchanged. `reads` are its recordings there, in order."""
    harmless: set[Write] = set()
    harmful: set[Write] = set()
    for before, after in pairwise(reads):
        between = timeline.made[before.writes : after.writes]
        # Two writes may have undone each other, unless they are independent.
        independent = len({write.lane for write in between if not write.sweeps}) == len(between)
        unchanged = (len(between) == 1 or independent) and index.same_answer(before, after)
        if unchanged:
            harmless.update(between)
        else:
            harmful.update(between)
    if not index.recording.steps.get(timeline.visit.id):
        harmless |= _unrelated_earlier(reads[0], timeline, index)
    last = reads[-1]
    for place in range(last.writes, len(timeline.writes)):
        if _left_alone(last, timeline.writes[place], timeline, index):
            harmless.add(timeline.made[place])
        else:
            harmful.add(timeline.made[place])
    return harmless - harmful


def _unrelated_earlier(read: Entry, timeline: Timeline, index: Index) -> set[Write]:
    """All the writes before a read, if nothing links any of them to it.

    This is for visits with no steps, in which a user's write cannot be told from what a page sends by itself.
    """
    made = timeline.made[: read.writes]
    if any(write.sweeps for write in made):
        return set()
    body = index.body(read.exchange)
    subject = roles.words(replace(read.call, path=read.call.path[-1:])) - GENERIC_WORDS
    for write in timeline.writes[: read.writes]:
        sent = (value for name, value in write.call.fields.items() if name.startswith(("form", "json")))
        values = (plain_value(value).encode() for value in sent)
        quoted = any(len(value) >= QUOTED_LENGTH and value in body for value in values)
        named = subject & roles.words(write.call) and write.call.origin == read.call.origin
        shares_cookie = cookies_set(write.exchange).keys() & cookies_of(read.exchange.request)
        if quoted or named or shares_cookie or roles.is_redirect(write.exchange):
            return set()
    return set(made)


def _left_alone(read: Entry, write: Entry, timeline: Timeline, index: Index) -> bool:
    """Whether the page's own behaviour shows that a write did not change a read.

    The page made the write by script, fetched again what that had changed, and did not fetch this read again. After
    `GET /menu`, `GET /cart`, `POST /add` and a `GET /cart` with a new answer, the menu still holds. The page must
    have fetched the changed thing by itself before, or it may have come embedded in this response.
    """
    if (
        write.page != read.page
        or roles.is_navigation(write.exchange.request)
        or roles.words(write.call) & SESSION_WORDS
    ):
        return False
    if (roles.words(read.call) & roles.words(write.call)) - GENERIC_WORDS and not read.is_page:
        return False
    middle = bisect_left(timeline.entries, write.at, key=lambda each: each.at)
    near = timeline.entries[max(0, middle - REACH) : middle + REACH]
    on_page = [each for each in near if each.page == read.page and each.role == "read" and each.servable]
    earlier = {each.key: each for each in on_page if each.writes <= write.writes}
    outdated: set[bytes] = set()
    refreshed = False
    for after in (each for each in on_page if each.writes == write.writes + 1):
        before = earlier.get(after.key)
        if before and not index.same_answer(before, after):
            refreshed = True
            if before.writes == read.writes:
                outdated |= _words(index.body(before.exchange)) - _words(index.body(after.exchange))
    return refreshed and not outdated & _words(index.body(read.exchange))


def _words(body: bytes) -> set[bytes]:
    return set(re.findall(rb"[A-Za-z\x80-\xff]{4,}|\d{2,}", body)) - {b"true", b"false", b"null"}
