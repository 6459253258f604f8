"""Sentences with named slots: `Fly to {city} on {day:date}`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast, get_args

import regex

from storage.errors import WobrecError
from storage.records.tasks import SlotType

# A doubled brace, a slot with its name and type as groups, or a stray brace.
# In `regex`, unlike `re`, a word has the marks that Thai and Hindi write their vowels with.
PIECE = regex.compile(r"\{\{|\}\}|\{\s*([^\W\d]\w*)\s*(?::\s*(\w+)\s*)?\}|[{}]")


@dataclass(frozen=True)
class Template:
    """A parsed sentence. `text` has the slots' types taken out, and `types` has those that were stated."""

    text: str
    slots: tuple[str, ...]
    types: dict[str, SlotType]

    @classmethod
    def parse(cls, source: str) -> "Template":
        slots: dict[str, None] = {}
        types: dict[str, SlotType] = {}

        def read(piece: regex.Match[str]) -> str:
            name, kind = piece.groups()
            if piece[0] in "{}":
                raise WobrecError(
                    f'The template has a stray "{piece[0]}". Write a slot as {{name}}, and a brace as two.'
                )
            if kind and kind not in get_args(SlotType):
                raise WobrecError(f'"{kind}" is not a slot type. Use one of: {", ".join(get_args(SlotType))}.')
            if name:
                slots[name] = None
                if kind:
                    types[name] = cast(SlotType, kind)
            return f"{{{name}}}" if name else piece[0]

        if not source.strip():
            raise WobrecError('The template is empty. Write a sentence such as "Find flights to {city}".')
        return cls(PIECE.sub(read, source.strip()), tuple(slots), types)

    def check(self, values: Mapping[str, str]) -> None:
        """Raises unless there is a value for each slot, and for nothing else."""
        for name in values:
            if name not in self.slots:
                raise WobrecError(f'The slot "{name}" is not in the template. Write {{{name}}} there, or drop it.')
        for name in self.slots:
            if not values.get(name, "").strip():
                raise WobrecError(f"The template's {{{name}}} has no value. Add --slot {name}=VALUE.")

    def fill(self, values: Mapping[str, str]) -> str:
        return PIECE.sub(lambda piece: values[piece[1]] if piece[1] else piece[0][0], self.text)


def literal(text: str) -> str:
    """The template that has no slots, and reads as this text."""
    return text.replace("{", "{{").replace("}", "}}")
