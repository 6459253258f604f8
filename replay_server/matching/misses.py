"""Saying why a request has no recording, and what would fix that."""

from collections.abc import Iterable
from dataclasses import replace

from replay_server.index.entries import Entry
from replay_server.index.filing import terms
from replay_server.index.index import Index
from replay_server.matching.matching import Asked
from replay_server.matching.negotiation import objections
from replay_server.matching.progress import EpisodeProgress
from replay_server.requests import roles
from replay_server.requests.charsets import readable
from replay_server.requests.fields import leaf, plain_value
from replay_server.requests.keys import Reduced
from replay_server.requests.rules import offer
from replay_server.requests.vocabulary import OPTIONAL_FILES
from storage.records.http import SAFE_METHODS, Difference, Miss, MissReason, Request, header

SHOWN_LENGTH = 200
SHOWN_FIELDS = 20
SHOWN_WRITES = 5
EXAMINED_PER_VISIT = 16


def differing_fields(sent: Reduced, recorded: Reduced) -> list[str]:
    names = dict.fromkeys((*sent.fields, *recorded.fields))
    return [name for name in names if sent.fields.get(name) != recorded.fields.get(name)]


def explain(asked: Asked, index: Index, progress: EpisodeProgress, candidates: Iterable[Entry] | None = None) -> Miss:
    """The miss for a request: its reason, the nearest recording, and a rule that would settle it."""
    call = asked.call
    decision = index.decide(call, asked.request)
    in_background = decision.effect is not None and decision.effect.kind == "background"
    unneeded = decision.role == "beacon" or in_background or call.path[-1] in OPTIONAL_FILES
    miss = _miss_in(progress, asked.request, "unrecorded", needed=not unneeded)
    if recorded := index.by_key[asked.reduced.key]:
        same = [each for visit in recorded.lenders() for each in recorded[visit][:EXAMINED_PER_VISIT]]
        miss = _explain_unusable(asked, index, progress, same, miss)
    elif nearest := _nearest(asked, _near(asked, index) if candidates is None else candidates, progress):
        names = differing_fields(asked.reduced, nearest.reduced)
        differing = tuple(
            _difference(name, call.fields.get(name), nearest.call.fields.get(name), index)
            for name in names[:SHOWN_FIELDS]
        )
        miss = replace(miss, nearest=_label(nearest), differing=differing, rule=_ignoring(asked, nearest, names, index))
    if progress.left:
        return replace(miss, reason="left the recording", rule=None)
    return miss if miss.needed else replace(miss, rule=None)


def unsent_message(entry: Entry, url: str, index: Index, progress: EpisodeProgress) -> Miss:
    """The miss for a socket that cannot go on, because the page has not sent the recorded message that comes next."""
    name, value = next(reversed(entry.call.fields.items()))
    differing = (_difference(name, None, value, index),)
    return replace(_miss_in(progress, Request("SEND", url), "other state"), nearest=_label(entry), differing=differing)


def unanswered_write(asked: Asked, entry: Entry, difference: Difference, progress: EpisodeProgress) -> Miss:
    """The miss for a write that is recorded as `entry`, but whose answer may depend on the `difference`."""
    return replace(_miss_in(progress, asked.request, "unrecorded"), nearest=_label(entry), differing=(difference,))


def _miss_in(progress: EpisodeProgress, request: Request, reason: MissReason, needed: bool = True) -> Miss:
    """A miss that names the episode's state, so that it can be filled later."""
    writes = tuple(write.key for write in progress.history.writes)
    return Miss(request, reason, needed, home=progress.home, writes=writes)


def _explain_unusable(asked: Asked, index: Index, progress: EpisodeProgress, same: list[Entry], miss: Miss) -> Miss:
    """The request itself was recorded, but no response fits."""
    usable = [entry for entry in same if entry.servable]
    entry = min(usable or same, key=lambda each: len(objections(asked.request, each, index)))
    differing = objections(asked.request, entry, index)
    if confused := progress.confuses(entry, asked.reduced):
        differing.append(_difference(confused, asked.call.fields[confused], entry.call.fields[confused], index))
    reason: MissReason = "unrecorded" if usable else "not saved"
    rule = None
    if len(differing) == 1 and not confused:
        rule = offer("ignore", asked.call, differing[0].field)
    elif usable and not differing:
        reason = "other state"
        differing = [_difference_in_writes(entry, index, progress)]
        if entry.event:
            rule = offer("unordered", asked.call)
        elif len(usable) == 1:
            rule = offer("static", asked.call)
    needed = miss.needed and (bool(usable) or not _sent_on_leaving(entry, index))
    return replace(miss, reason=reason, needed=needed, nearest=_label(entry), differing=tuple(differing), rule=rule)


def _difference_in_writes(entry: Entry, index: Index, progress: EpisodeProgress) -> Difference:
    """How many writes the episode has made, beside how many came before the entry and the last of those."""
    earlier = index.timeline_of(entry).writes[max(0, entry.writes - SHOWN_WRITES) : entry.writes]
    endpoints = ", ".join(each.call.endpoint for each in earlier)
    recorded = f"{entry.writes} made: {endpoints}".rstrip(": ")
    unrecorded = f", then the unrecorded {progress.left}" if progress.left else ""
    return Difference("writes", f"{len(progress.history.writes)} made{unrecorded}", recorded)


def _sent_on_leaving(entry: Entry, index: Index) -> bool:
    """The recorded page sent it on its way to another page, and did not wait for the answer."""
    if entry.exchange.fault != "no response" or entry.step is None or entry.call.method in SAFE_METHODS:
        return False
    same_step = (each for each in index.timeline_of(entry).entries if each.step == entry.step and each.servable)
    return not roles.is_navigation(entry.exchange.request) and any(each.is_page for each in same_step)


def _near(asked: Asked, index: Index) -> Iterable[Entry]:
    """The entries that share the request's endpoint, or one of its fields' values."""
    return dict.fromkeys(each for term in terms(asked.call, asked.reduced.fields) for each in index.postings[term])


def _nearest(asked: Asked, candidates: Iterable[Entry], progress: EpisodeProgress) -> Entry | None:
    def distance(entry: Entry) -> tuple[bool, int, int, bool]:
        names = set(differing_fields(asked.reduced, entry.reduced))
        # Of two that differ as much, the one that shares the longer values asked the same question.
        shared = sum(len(value) for name, value in asked.reduced.fields.items() if name not in names)
        elsewhere = entry.call.endpoint != asked.call.endpoint
        return elsewhere, len(names), -shared, entry.exchange.visit != progress.home

    return min(candidates, key=distance, default=None)


def _ignoring(asked: Asked, nearest: Entry, names: list[str], index: Index) -> str | None:
    """A rule is offered for one differing field, unless ignoring it would answer one question with another."""
    if len(names) != 1 or names[0].startswith("path."):
        return None
    name = names[0]
    value = plain_value(nearest.call.fields.get(name, ""))
    inputs = index.inputs_of(nearest.exchange.visit)
    was_typed = (bool(value) and inputs.overlap(value)) or leaf(name) in inputs.control_names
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
    """A differing field as it is shown: cut short, and hidden if it is a password. None means absent."""
    is_password = index.passwords.is_named(name)

    def shown(value: str | None) -> str | None:
        if not value:
            return value
        if is_password:
            return "(hidden)"
        typed = (step.typed for steps in index.recording.steps.values() for step in steps)
        return readable(plain_value(value), typed, [recorded or ""])[:SHOWN_LENGTH]

    return Difference(name, shown(sent), shown(recorded))
