"""What a demonstration typed or chose."""

from collections.abc import Iterable

from storage.records.demonstration import Step

ENTERING = ("text_input", "type", "change")


def values_entered(steps: Iterable[Step]) -> set[str]:
    values: set[str] = set()
    for step in steps:
        if step.kind in ENTERING:
            values.update((step.value, step.typed, step.label))
        elif step.kind == "dialog":
            values.add(step.label)
        elif step.element and step.kind == "click":
            chooses = step.element.tag == "label" or step.element.role in ("radio", "checkbox", "option")
            values.update((step.element.attributes.get("value", ""), step.element.text * chooses))
    return {value.strip() for value in values} - {""}


def another_value(value: str) -> str:
    """A value of the same form that differs in its last letter or digit."""
    for place in reversed(range(len(value))):
        if value[place].isalnum():
            other = ("1", "2") if value[place].isdigit() else ("x", "z")
            return value[:place] + other[value[place].lower() == other[0]] + value[place + 1 :]
    return value + "x"
