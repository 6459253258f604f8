"""The comparisons of text that other packages use."""

from task_builder.text.answers import normalise_answer
from task_builder.text.words import fold, shows

__all__ = ["fold", "normalise_answer", "shows"]
