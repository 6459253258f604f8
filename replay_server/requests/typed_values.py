"""What a demonstration typed or chose."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from ahocorasick_rs import BytesAhoCorasick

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


class Inputs:
    """What one demonstration entered, filed so that a question costs the same however long that was."""

    def __init__(self, steps: Sequence[Step]) -> None:
        entering = (step.element for step in steps if step.element and step.kind in ENTERING)
        self.control_names = {element.attributes.get("name") for element in entering}
        self._values = sorted(values_entered(steps))
        self._longer = BytesAhoCorasick([_bytes(each) for each in self._values if len(each) > 2])

    def overlap(self, value: str) -> bool:
        """Whether a field's value is the start of an input, as while typing, or has an input inside it."""
        place = bisect_left(self._values, value)
        is_start = place < len(self._values) and self._values[place].startswith(value)
        return is_start or bool(self._longer.find_matches_as_indexes(_bytes(value)))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def another_value(value: str) -> str:
    """A value of the same form that differs in its last letter or digit."""
    for place in reversed(range(len(value))):
        if value[place].isalnum():
            usual, spare = ("1", "2") if value[place].isdigit() else ("x", "z")
            other = spare if value[place].lower() == usual else usual
            return value[:place] + other + value[place + 1 :]
    return value + "x"
