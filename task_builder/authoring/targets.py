"""Choosing the requests that solve a task, and the pairs in them that earn credit."""

import logging
import re
from collections.abc import Sequence

from replay_server.requests import roles, vocabulary
from replay_server.requests.fields import endpoint_of, leaf
from storage.errors import WobrecError, unknown
from storage.records.demonstration import Step
from storage.records.tasks import Target
from task_builder.authoring.candidates import Candidate, is_control, own_fields
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.slots import Slot

log = logging.getLogger(__name__)

SEARCHING = vocabulary.READING - {"preview", "validate", "get", "fetch", "list", "poll"}


def choose(found: list[Candidate], slots: Sequence[Slot]) -> list[Candidate]:
    """The best request for each slot, and the writes that follow them, such as a confirmation."""
    writes = [
        each
        for each in found
        if each.entry.event and each.entry.deliberate and not roles.words(each.entry.call) & vocabulary.LEAVING
    ]
    chosen = [_best(carrying) for slot in slots if (carrying := [each for each in found if slot.name in each.slots])]
    if found and not slots:
        chosen = [_best_without_slots(found, writes)]
    if not chosen:
        log.debug("None of %d requests carries a slot", len(found))
        return []
    first = min(each.number for each in chosen)
    chosen += [each for each in found if each.number > first and (each in writes or _continues(each, chosen))]
    numbered = {each.number: each for each in chosen}
    log.debug("Chose the requests %s of %d as targets", sorted(numbered), len(found))
    return [numbered[number] for number in sorted(numbered)]


def deciding(on_the_way: Sequence[Candidate], demonstrated: Demonstrated) -> list[Candidate]:
    """Of the requests that `choose` found, those that the outcome depends on. The others are the route's."""
    kept = {each.number: each for each in (*on_the_way, *_asked_for(on_the_way, demonstrated))}
    found = [kept[number] for number in sorted(kept)]
    needed = [each for each in found if not _is_route(each, found, demonstrated)]
    log.debug("The outcome depends on the requests %s", [each.number for each in needed])
    return needed


def is_search(candidate: Candidate, demonstrated: Demonstrated) -> bool:
    """A site may keep the last search in the session. That makes it a write, but one that the next search replaces."""
    entry = candidate.entry
    if not entry.event:
        return True
    said = words_of(candidate, demonstrated)
    if entry.call.method != "POST" or said & vocabulary.BUTTON_WRITING:
        return False
    if said & SEARCHING:
        return True
    return roles.looks_like_search(entry.call) and not _is_about_other_text(candidate, demonstrated)


def _is_about_other_text(candidate: Candidate, demonstrated: Demonstrated) -> bool:
    """A record's form may have a field named as a search box is, such as "keywords", beside the text that matters."""
    if any(leaf(name).lower() in vocabulary.SEARCH_FIELDS for name in candidate.deciding):
        return False
    controls = demonstrated.controls_for(candidate.entry)
    return any((control := controls.of(name)) and control.kind == "text" for name in candidate.deciding)


def words_of(candidate: Candidate, demonstrated: Demonstrated) -> frozenset[str]:
    """Those of a request's address, and of the button that sent it."""
    element = demonstrated.steps[candidate.entry.step or 0].element
    return roles.words(candidate.entry.call) | vocabulary.words_in(element.name if element else "")


def _asked_for(on_the_way: Sequence[Candidate], demonstrated: Demonstrated) -> list[Candidate]:
    """Writes that carry no slot, but that come from a click on one, or on a button that the query names."""
    clicks = {use.step for uses in demonstrated.bound.values() for use in uses if use.way == "clicked"}
    unsent = [slot.name for slot in demonstrated.slots if not any(slot.name in each.slots for each in on_the_way)]
    since = min((use.step for name in unsent for use in demonstrated.bound[name] if use.step in clicks), default=None)
    found = []
    for each in demonstrated.requests:
        step = each.entry.step or 0
        element = demonstrated.steps[step].element
        is_named = element is not None and demonstrated.mentions(element.name or element.text)
        is_wanted = is_named or (since is not None and step >= since)
        if is_wanted and each.entry.deliberate and demonstrated.changes_records(each.entry):
            found.append(each)
    return found


def _is_route(candidate: Candidate, among: Sequence[Candidate], demonstrated: Demonstrated) -> bool:
    entry = candidate.entry
    later = [each for each in among if each.number > candidate.number]
    if demonstrated.is_login(entry):
        return not candidate.slots and len(among) > 1
    if entry.event:
        # The page sends these by itself, once the step's own write has been answered.
        same_step = [each for each in among if each.entry.step == entry.step and each.entry.event]
        follows = any(
            each.number < candidate.number and each.slots.keys() >= candidate.slots.keys() for each in same_step
        )
        leads = not candidate.slots and any(each.slots for each in same_step)
        is_replaced = any(_replaces(each, candidate) for each in later)
        return follows or leads or is_replaced or _is_passing_state(candidate, later, demonstrated)
    if candidate.trigger == "link":
        return any(each.trigger != "link" and not demonstrated.is_login(each.entry) for each in later)
    if _is_read_again(candidate, among, demonstrated):
        return True
    writes = [each for each in later if demonstrated.changes_records(each.entry)]
    is_carried_on = candidate.slots.keys() <= {name for each in writes for name in each.slots}
    return bool(writes) and (is_carried_on or (entry.call.method == "GET" and any(map(_names_its_record, writes))))


def _is_read_again(read: Candidate, among: Sequence[Candidate], demonstrated: Demonstrated) -> bool:
    """After a write, an application loads anew what was open, such as the project whose issue has been deleted."""
    uses = [use for name in read.slots for use in demonstrated.bound[name]]
    same_step = (each for each in among if each.entry.step == read.entry.step and each.number < read.number)
    follows_a_write = any(demonstrated.changes_records(each.entry) for each in same_step)
    return follows_a_write and bool(uses) and all(use.way == "clicked" for use in uses)


def _replaces(later: Candidate, earlier: Candidate) -> bool:
    """As a save does a preview, and one PUT another."""
    ours, theirs = later.entry, earlier.entry
    if ours.call.endpoint != theirs.call.endpoint or not later.slots.keys() >= earlier.slots.keys():
        return False
    was_previewed = roles.is_redirect(ours.exchange) and not roles.is_redirect(theirs.exchange)
    return ours.call.method == "PUT" or earlier.trigger == "typing" or was_previewed


def _is_passing_state(write: Candidate, later: Sequence[Candidate], demonstrated: Demonstrated) -> bool:
    """A page may save what is open, and save it again once that has been closed. That is no part of the outcome."""
    call = write.entry.call
    again = [each for each in demonstrated.requests if each.entry.call.endpoint == call.endpoint]
    is_overwritten = call.method == "PUT" and bool(write.slots) and not again[-1].slots
    return is_overwritten and any(each.entry.event and each.slots.keys() >= write.slots.keys() for each in later)


def _names_its_record(write: Candidate) -> bool:
    """If it does not, the site must have kept the search that led to it."""
    fields = own_fields(write.entry)
    in_path = any(re.search(r"\d", value) for name, value in fields.items() if name.startswith("path."))
    return in_path or any(value for name, value in fields.items() if not name.startswith(("path.", "header.")))


def _continues(candidate: Candidate, chosen: Sequence[Candidate]) -> bool:
    """Whether a click posted a chosen request's form back again. Only the form's state then says where the user is."""
    entry = candidate.entry
    posts_back = entry.call.method == "POST" and entry.deliberate and bool(candidate.naming)
    return posts_back and any(each.entry.call.endpoint == entry.call.endpoint for each in chosen)


def _best(among: Sequence[Candidate]) -> Candidate:
    return max(among, key=lambda each: each.merit)


def _best_without_slots(found: list[Candidate], writes: list[Candidate]) -> Candidate:
    """The last write, or else a request that carries input, or else one that the last step caused."""
    if writes:
        return writes[-1]
    with_input = [each for each in found if each.touched]
    last_step = max(each.entry.step or 0 for each in found)
    of_last_step = [each for each in found if each.entry.deliberate and each.entry.step == last_step]
    return _best(with_input or of_last_step or found[-1:])


def pick(
    found: list[Candidate], numbers: Sequence[int], fields: Sequence[str], automatic: list[Candidate]
) -> list[Candidate]:
    """The user's own choice of requests, by number, and of the fields that count."""
    numbered = {each.number: each for each in found}
    for number in set(numbers) - numbered.keys():
        raise WobrecError(
            f"Request #{number} cannot be a target. Choose from {', '.join(f'#{each}' for each in numbered)}; "
            "see: wobrec site show SITE"
        )
    chosen = [numbered[number] for number in sorted(set(numbers))] or automatic
    if fields:
        known = [name for each in chosen for name in own_fields(each.entry)]
        for name in fields:
            if not any(name == each or is_control(each, name) for each in known):
                raise unknown("field of the target", name, known)
        for each in chosen:
            each.slots = {}
            each.touched = [
                own for own in own_fields(each.entry) if any(name == own or is_control(own, name) for name in fields)
            ]
    return chosen


def as_targets(chosen: Sequence[Candidate], found: Sequence[Candidate], steps: Sequence[Step]) -> tuple[Target, ...]:
    """The chosen requests as a check stores them."""
    return tuple(_target(each, found, steps) for each in chosen)


def _target(candidate: Candidate, found: Sequence[Candidate], steps: Sequence[Step]) -> Target:
    entry, fields = candidate.entry, own_fields(candidate.entry)
    deciding = candidate.deciding
    if not deciding and entry.role == "read":  # reaching this very page is the task
        deciding = [name for name in fields if name.startswith(("query", "json", "form"))]
    followed = candidate.trigger == "link"
    call = entry.call
    # A segment of the path that earns credit, or is noise, is left open in the endpoint.
    path = tuple(
        part if f"path.{n}" in fields and (followed or f"path.{n}" not in deciding) else "*"
        for n, part in enumerate(call.path, 1)
    )
    element = steps[entry.step or 0].element
    button = element.attributes.get("name", "") if element and element.role == "button" else ""
    selecting = {*roles.selectors(call), *candidate.naming}
    selectors = {
        name: value
        for name, value in fields.items()
        if name not in deciding and (name in selecting or (button and is_control(name, button)))
    }
    endpoint = endpoint_of(call.method, call.origin, path, call.operation)
    alike = [each for each in found if each.entry.call.endpoint == call.endpoint and each.trigger == candidate.trigger]
    # The steps that sent such a request. An agent may send it as often.
    sent = {
        each.entry.step
        for each in alike
        if selectors.items() <= own_fields(each.entry).items()
        and set(deciding) & each.entry.call.fields.keys() == set(deciding) & fields.keys()
    }
    pairs = {name: fields.get(name, "") for name in deciding}
    others = tuple(name for name in call.fields if name not in pairs and not name.startswith("path."))
    return Target(endpoint, pairs, selectors, candidate.trigger, max(1, len(sent)), others)


def counterpart(target: Target, found: Sequence[Candidate], taken: set[int]) -> Candidate | None:
    """In an expansion's visit, the request that stands where this target stood in the demonstration."""
    method, _, address = target.endpoint.partition(" ")
    wanted = {name for name, value in target.pairs.items() if value}

    def fits(each: Candidate) -> bool:
        call = each.entry.call
        return (
            call.method == method
            and each.trigger == target.trigger
            and call.endpoint.count("/") == address.count("/")
            and wanted <= call.fields.keys()
            and target.selectors.items() <= own_fields(each.entry).items()
        )

    def likeness(each: Candidate) -> tuple[int, ...]:
        segments = each.entry.call.endpoint.split(" ")[1].split("/")
        same = sum(ours in ("*", theirs) for ours, theirs in zip(address.split("/"), segments, strict=False))
        # While typing, only the last request has the whole value.
        order = each.number if target.trigger == "typing" else -each.number
        return len(each.slots), same, order

    return max((each for each in found if each.number not in taken and fits(each)), key=likeness, default=None)
