"""What a demonstration typed or chose."""

from collections.abc import Iterable

from replay_server.requests.charsets import spellings
from storage.records.demonstration import Step

ENTERING = ("text_input", "type", "change")


def values_entered(steps: Iterable[Step]) -> set[str]:
    """Every text that the steps typed, and the value and label of every option that they chose.

    Each is also there as a page in another charset would send it, so that a field's value can be looked up.
    """
    values: set[str] = set()
    for step in steps:
        if step.kind in ENTERING:
            values.update((step.value, step.typed, step.label))
        elif step.kind == "dialog":
            values.add(step.label)
        elif step.element and step.kind == "click":
            chooses = step.element.tag == "label" or step.element.role in ("radio", "checkbox", "option")
            values.add(step.element.attributes.get("value", ""))
            if chooses:
                values.add(step.element.text)
    return {spelling for value in values for spelling in spellings(value.strip())} - {""}


def another_value(value: str) -> str:
    """A value of the same form that differs in its last letter or digit."""
    for place in reversed(range(len(value))):
        if value[place].isalnum():
            usual, spare = ("1", "2") if value[place].isdigit() else ("x", "z")
            other = spare if value[place].lower() == usual else usual
            return value[:place] + other + value[place + 1 :]
    return value + "x"
