"""Following the typing in a field, to tell the text that was typed from the text that was already there.

`before` is the field's text ahead of one input event, in three parts: up to the selection, the selection, and the rest.
What a forward deletion took counts as selected. It is None where the page did not report it.
"""

from collections.abc import Sequence
from dataclasses import replace

from storage.records.demonstration import Edit, Step


def begun(step: Step, before: Sequence[str] | None, at_end: bool = False) -> Step:
    """The step of a field's first input event. With `at_end`, a key such as End had placed the caret."""
    if before is None:
        return step
    edit = _edit_of(before, step.value)
    # Keys pressed in an empty text area add to it, as does anything entered after End. In another record the field may
    # hold text, which they must not replace.
    is_text_area = step.element is not None and step.element.tag == "textarea"
    adds_to_nothing = not edit.removed and (at_end or (is_text_area and not step.pasted))
    return replace(step, edit=edit) if adds_to_nothing or not _is_whole(edit, step.value) else step


def begun_in_empty_editor(step: Step, at_end: bool) -> Step:
    """As in a text area, keys add to the editor's text, and only text that is put in at once takes its place."""
    return replace(step, edit=Edit(0, len(step.value))) if at_end or not step.pasted else step


def continued(step: Step, before: Sequence[str] | None, value: str) -> Step | None:
    """The step with one more input event in it, or None if that event was elsewhere in the text."""
    if step.edit is None or before is None:
        return replace(step, value=value, edit=None)
    if "".join(before) != step.value:  # the page has rewritten the text, so its selection says nothing of ours
        before = (step.value, "", step.value)
    latest = _edit_of(before, value, old=step.value)
    replaced_end = latest.start + len(latest.removed)
    if latest.start > step.edit.end or replaced_end < step.edit.start:
        return None
    joined = widened(step, latest.start, replaced_end).edit
    assert joined
    edit = replace(joined, end=joined.end + len(value) - len(step.value))
    has_replaced_all = edit.removed and _is_whole(edit, value)
    return replace(step, value=value, edit=None if has_replaced_all else edit)


def widened(step: Step, start: int, end: int) -> Step:
    """The same edit, as if it had also typed over `value[start:end]`."""
    edit = step.edit
    assert edit
    removed = step.value[start : edit.start] + edit.removed + step.value[edit.end : end]
    return replace(step, edit=Edit(min(start, edit.start), max(end, edit.end), removed))


def _edit_of(before: Sequence[str], value: str, old: str | None = None) -> Edit:
    """What one input event changed. From ("to ", "Oslo", " now") to "to Rome now", it is Edit(3, 7, "Oslo")."""
    head, _, tail = before
    old = "".join(before) if old is None else old
    room = min(len(old), len(value))
    kept_tail = min(room, _shared_length(tail[::-1], value[::-1]))
    kept_head = min(room - kept_tail, _shared_length(head, value))
    return Edit(kept_head, len(value) - kept_tail, old[kept_head : len(old) - kept_tail])


def _is_whole(edit: Edit, value: str) -> bool:
    return (edit.start, edit.end) == (0, len(value))


def _shared_length(one: str, other: str) -> int:
    """How many characters the two have in common at their start."""
    for place, (mine, theirs) in enumerate(zip(one, other, strict=False)):
        if mine != theirs:
            return place
    return min(len(one), len(other))
