"""Saying why a request has no recording, and what would fix that."""

from collections.abc import Iterable
from dataclasses import replace

from replay_server.index.entries import Entry
from replay_server.index.index import Index, terms
from replay_server.matching.matching import Asked
from replay_server.matching.negotiation import objections
from replay_server.matching.progress import EpisodeProgress
from replay_server.requests import roles
from replay_server.requests.fields import plain_value
from replay_server.requests.keys import Reduced
from replay_server.requests.rules import offer
from replay_server.requests.typed_values import values_entered
from replay_server.requests.vocabulary import OPTIONAL_FILES
from storage.records.http import SAFE_METHODS, Difference, Miss, MissReason, header

SHOWN_LENGTH = 200
SHOWN_FIELDS = 20


def differing_fields(sent: Reduced, recorded: Reduced) -> list[str]:
    names = dict.fromkeys((*sent.fields, *recorded.fields))
    return [name for name in names if sent.fields.get(name) != recorded.fields.get(name)]


def explain(asked: Asked, index: Index, progress: EpisodeProgress, candidates: Iterable[Entry] | None = None) -> Miss:
    call = asked.call
    unneeded = index.role_of(call, asked.request) == "beacon" or call.path[-1] in OPTIONAL_FILES
    writes = tuple(write.key for write in progress.history.writes)
    miss = Miss(asked.request, "unrecorded", not unneeded, home=progress.home, writes=writes)
    same = [each for entries in index.by_key.get(asked.reduced.key, {}).values() for each in entries[:16]]
    if same:
        miss = _explain_unusable(asked, index, progress, same, miss)
    elif nearest := _nearest(asked, _near(asked, index) if candidates is None else candidates, progress):
        names = differing_fields(asked.reduced, nearest.reduced)
        differing = tuple(
            _difference(name, call.fields.get(name), nearest.call.fields.get(name), index)
            for name in names[:SHOWN_FIELDS]
        )
        miss = replace(miss, nearest=_label(nearest), differing=differing, rule=_ignoring(asked, nearest, names, index))
    return replace(miss, reason="left the recording", rule=None) if progress.left else miss


def _explain_unusable(asked: Asked, index: Index, progress: EpisodeProgress, same: list[Entry], miss: Miss) -> Miss:
    """The request itself was recorded, but no response fits."""
    usable = [entry for entry in same if entry.servable]
    entry = min(usable or same, key=lambda each: len(objections(asked.request, each, index)))
    differing = objections(asked.request, entry, index)
    if confused := progress.confuses(entry, asked.reduced):
        differing.append(_difference(confused, asked.call.fields[confused], entry.call.fields[confused], index))
    reason: MissReason = "not saved" if not usable else "unrecorded" if differing else "other state"
    rule = offer("ignore", asked.call, differing[0].field) if len(differing) == 1 and not confused else None
    if reason == "other state":
        timeline = index.timeline_of(entry)
        then = [each.call.endpoint for each in timeline.writes[: entry.writes][-5:]]
        differing = [
            Difference(
                "writes", f"{len(progress.history.writes)} made", f"{entry.writes} made: {', '.join(then)}".rstrip(": ")
            )
        ]
        rule = offer("unordered" if entry.event else "static", asked.call) if len(usable) == 1 or entry.event else None
    needed = miss.needed and (bool(usable) or not _sent_on_leaving(entry, index))
    return replace(miss, reason=reason, needed=needed, nearest=_label(entry), differing=tuple(differing), rule=rule)


def _sent_on_leaving(entry: Entry, index: Index) -> bool:
    """The recorded page sent it on its way to another page, and did not wait for the answer."""
    if entry.exchange.fault != "no response" or entry.step is None or entry.call.method in SAFE_METHODS:
        return False
    same_step = (each for each in index.timeline_of(entry).entries if each.step == entry.step and each.servable)
    return not roles.is_navigation(entry.exchange.request) and any(each.is_page for each in same_step)


def _near(asked: Asked, index: Index) -> Iterable[Entry]:
    return dict.fromkeys(
        each for term in terms(asked.call, asked.reduced.fields) for each in index.postings.get(term, ())
    )


def _nearest(asked: Asked, candidates: Iterable[Entry], progress: EpisodeProgress) -> Entry | None:
    def distance(entry: Entry) -> tuple[bool, int, int, bool]:
        names = differing_fields(asked.reduced, entry.reduced)
        # Of two that differ as much, the one that shares the longer values asked the same question.
        shared = sum(len(value) for name, value in asked.reduced.fields.items() if name not in names)
        elsewhere = entry.call.endpoint != asked.call.endpoint
        return elsewhere, len(names), -shared, entry.exchange.visit != progress.home

    return min(candidates, key=distance, default=None)


def _ignoring(asked: Asked, nearest: Entry, names: list[str], index: Index) -> str | None:
    """A rule is offered for one differing field, unless ignoring it would answer one question with another."""
    if len(names) != 1 or names[0].startswith("path."):
        return None
    name, value = names[0], plain_value(nearest.call.fields.get(names[0], ""))
    typed = values_entered(index.recording.steps.get(nearest.exchange.visit, ()))
    was_typed = value and any(each.startswith(value) or (len(each) > 2 and each in value) for each in typed)
    # A page that is a plain file does not depend on its query, whatever was typed.
    headers = nearest.exchange.response.headers if nearest.exchange.response else ()
    is_file = (
        name.startswith("query") and header(headers, "last-modified") and "html" in header(headers, "content-type")
    )
    if was_typed and not is_file:
        return None
    return offer("ignore", asked.call, name)


def _label(entry: Entry) -> str:
    return f"{entry.call.method} {entry.exchange.request.url}"


def _difference(name: str, sent: str | None, recorded: str | None, index: Index) -> Difference:
    if index.passwords.is_named(name):
        sent, recorded = sent and "(hidden)", recorded and "(hidden)"
    return Difference(
        name, sent and plain_value(sent)[:SHOWN_LENGTH], recorded and plain_value(recorded)[:SHOWN_LENGTH]
    )
