"""Choosing the requests that solve a task, and the pairs in them that earn credit."""

import logging
from collections.abc import Sequence

from replay_server.requests import roles, vocabulary
from replay_server.requests.fields import endpoint_of
from storage.errors import WobrecError, unknown
from storage.records.demonstration import Step
from storage.records.tasks import Target
from task_builder.authoring.candidates import Candidate, is_control, own_fields
from task_builder.authoring.slots import Slot

log = logging.getLogger(__name__)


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
