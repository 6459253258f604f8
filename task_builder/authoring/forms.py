"""Drafting the check of a task that is done by acting: what must be sent or reached, and what must be left alone."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from replay_server.index.effects import action_of
from replay_server.requests import roles
from replay_server.requests.fields import Call
from replay_server.requests.rules import covers
from replay_server.requests.vocabulary import words_in
from storage.errors import WobrecError
from storage.records.tasks import Target
from task_builder.authoring import targets
from task_builder.authoring.candidates import Candidate
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.destinations import destination, last_move, pins
from task_builder.authoring.states import StateDraft
from task_builder.authoring.target_fields import with_field_rules
from task_builder.checks.at import AtCheck
from task_builder.checks.base import Check
from task_builder.checks.form import FormCheck
from task_builder.checks.nothing_else import NothingElseCheck


def drafted_form(demonstrated: Demonstrated, allow_url: bool) -> tuple[FormCheck, list[Candidate]]:
    """The check, and the requests that are its targets."""
    on_the_way = targets.choose(demonstrated.requests, demonstrated.slots)
    chosen = targets.deciding(on_the_way, demonstrated)
    reached = _page_to_reach(chosen, demonstrated)
    if reached:
        chosen = [each for each in chosen if _is_still_needed(each, reached, demonstrated)]
    writes = [each for each in chosen if demonstrated.changes_records(each.entry)]
    if not reached:
        _require_sent(on_the_way, writes, demonstrated)
    _require_no_loading(on_the_way, allow_url)
    plain = targets.as_targets(chosen, demonstrated.requests, demonstrated.steps)
    ruled = tuple(
        with_field_rules(target, candidate, demonstrated, is_last=candidate is chosen[-1])
        for target, candidate in zip(plain, chosen, strict=True)
    )
    instead: tuple[Check, ...] = ()
    nothing_else = NothingElseCheck()
    if writes:
        state = StateDraft(writes, demonstrated)
        only_searches = all(targets.is_search(each, demonstrated) for each in writes)
        # A state can stand only for writes. A login is implied by them, but a form sent beside them is not.
        if not only_searches and all(each.entry.event for each in chosen):
            instead = state.conditions()
        last = ruled[-1]
        only_confirms = last.pairs.keys() <= set(last.record)
        if only_confirms and not only_searches and chosen[-1] is writes[-1]:
            ruled = (*ruled[:-1], replace(last, summary=state.summary()))
        if only_confirms and instead and len(writes) > 1:
            # The pages may show the values as soon as they are entered, and so cannot stand for a confirmation.
            instead += (FormCheck((Target(last.endpoint, last.pairs, last.selectors),)),)
        later_pages = (later.page for early, later in pairwise(ruled) if early.page and early.replaces)
        nothing_else = replace(state.nothing_else(), passing=tuple(later_pages))
        if not instead and not only_searches:
            demonstrated.doubts.append(
                "No page of the demonstration shows its result, so another route or a repair will fail. "
                "To allow those, record it again and end on such a page."
            )
    reached = reached or _results_to_stay_on(chosen, demonstrated)
    also = (reached, nothing_else) if reached else (nothing_else,)
    incidental = _incidental(chosen, ruled, demonstrated)
    return FormCheck(ruled, allow_url, instead=instead, also=also, incidental=incidental, is_drafted=True), chosen


def named_form(chosen: Sequence[Candidate], demonstrated: Demonstrated, allow_url: bool) -> FormCheck:
    """The check for requests or fields that the author named. It demands those and no more."""
    if not chosen:
        raise _unsent("follows a step")
    _require_no_loading(chosen, allow_url)
    return FormCheck(targets.as_targets(chosen, demonstrated.requests, demonstrated.steps), allow_url)


def _page_to_reach(chosen: Sequence[Candidate], demonstrated: Demonstrated) -> AtCheck | None:
    """A task is about a page if its demonstration changed nothing, and moved on after its last form."""
    forms = [each for each in chosen if each.trigger not in ("link", "url") or each.entry.event]
    if any(demonstrated.changes_records(each.entry) and not targets.is_search(each, demonstrated) for each in forms):
        return None
    moved_at = last_move(demonstrated)
    if chosen and (not moved_at or moved_at <= max((each.entry.step or 0 for each in forms), default=0)):
        return None
    if chosen and moved_at < (chosen[-1].entry.step or 0):  # a link that fetched something, and led nowhere
        return None
    searches = [each for each in forms if not demonstrated.is_login(each.entry)]
    reached = destination(demonstrated, searches)
    if reached and not chosen and not all(pins(reached, slot, demonstrated) for slot in demonstrated.slots):
        return None
    if reached and searches:
        demonstrated.doubts.append(
            "The demonstration went on after its form, so the agent must reach its last page too."
        )
    return reached


def _results_to_stay_on(chosen: Sequence[Candidate], demonstrated: Demonstrated) -> AtCheck | None:
    """A query to search for tea is done once that is sent. One to show only tea is undone by leaving the results."""
    last = chosen[-1].entry if chosen else None
    if last is None or last.event or last.call.method != "GET" or not last.is_page or not last.opens_page:
        return None
    is_asked_to_search = words_in(demonstrated.query) & {"search", "find", "look"}
    if is_asked_to_search or not demonstrated.last or demonstrated.last.url != last.exchange.request.url:
        return None
    path, has_query, _ = demonstrated.last.url.partition("?")
    return AtCheck(pattern=rf"{re.escape(path)}\?.*") if has_query else None


def _is_still_needed(candidate: Candidate, reached: AtCheck, demonstrated: Demonstrated) -> bool:
    """A request on the way to a page is demanded only if the page does not show what it carried."""
    if demonstrated.is_login(candidate.entry):
        return bool(candidate.slots)
    is_form = candidate.trigger not in ("link", "url")
    return is_form and not all(pins(reached, demonstrated.slot(name), demonstrated) for name in candidate.slots)


def _require_sent(on_the_way: Sequence[Candidate], writes: Sequence[Candidate], demonstrated: Demonstrated) -> None:
    """A slot that was clicked need not be sent, if a write follows: that has the record's id."""
    for slot in demonstrated.slots:
        is_clicked = any(use.way == "clicked" for use in demonstrated.bound[slot.name])
        if not any(slot.name in each.slots for each in on_the_way) and not (is_clicked and writes):
            raise _unsent(f'carries {slot.name}="{slot.value}" or a code for it')
    if not on_the_way and not writes:
        raise _unsent("follows a step")


def _require_no_loading(chosen: Sequence[Candidate], allow_url: bool) -> None:
    if not allow_url and any(each.trigger == "url" for each in chosen):
        raise WobrecError(
            "The demonstration reaches its target by loading a URL. Pass --allow-url if that is a solution."
        )


def _unsent(missing: str) -> WobrecError:
    return WobrecError(
        f"No request of the demonstration {missing}. "
        "Name one with --request and --field, or check the page with --answer."
    )


def _incidental(chosen: Sequence[Candidate], ruled: Sequence[Target], demonstrated: Demonstrated) -> tuple[Target, ...]:
    """The demonstration's other writes, such as a lock or a draft. One that could pass for a target is never such."""
    found = {}
    for entry in demonstrated.timeline.entries:
        # One that got no answer is in no state, but the page will send it again.
        is_write = entry.role == "write" and not demonstrated.is_login(entry)
        is_other = is_write and not any(entry is each.entry for each in chosen)
        if not is_other or entry.message is not None:
            continue
        action = action_of(entry.call, entry.reduced)
        # Where a slot is in the path, a draft may be saved beside the record, under an address of its own.
        has_own_address = not any(covers(action.endpoint, each.entry.call.endpoint) for each in chosen)
        if has_own_address or not any(_could_be(each, entry.call) for each in ruled):
            # With this trigger it is known whatever caused it.
            found[action] = Target(action.endpoint, {}, dict(action.selectors), trigger="typing")
    return tuple(found.values())


def _could_be(target: Target, call: Call) -> bool:
    """Where one address serves many actions, a call that names another action is none of the target's."""
    named = roles.selectors(call)
    names_another = any(target.selectors.get(name, value) != value for name, value in named.items())
    return covers(target.endpoint, call.endpoint) and not names_another
