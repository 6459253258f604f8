"""The one definition of a password input, and of a name that says "password".

It is in the lowest layer, so that all can use it. `task_builder.privacy` applies it to a whole recording.
"""

import re
from collections.abc import Mapping

# A "show password" button turns the type into text, and these hints stay.
AUTOCOMPLETE_HINTS = frozenset({"current-password", "new-password", "one-time-code"})
PASSWORD_ENDING = re.compile(r"(?:pass(?:word|wd|phrase|code)|\b(?:pass|pwd?))(?: ?(?:\d|confirm\w*|again|repeat))?$")


def is_password_input(attributes: Mapping[str, str]) -> bool:
    """Whether an input with these HTML attributes takes a password, in whatever language it is named."""
    hints = attributes.get("autocomplete", "").lower().split()
    return attributes.get("type", "").lower() == "password" or not AUTOCOMPLETE_HINTS.isdisjoint(hints)


def is_password_name(name: str) -> bool:
    """Whether a field's name says so in English. This is for traffic whose form was not recorded."""
    words = words_of(name)
    # On its own, "pass" is a password. After another word it is as likely a boarding pass.
    if len(words) > 1 and words[-1] == "pass":
        return False
    return PASSWORD_ENDING.search(" ".join(words)) is not None


def words_of(name: str) -> list[str]:
    """The words of a name in lower case: `user[motDePasse]` has user, mot, de and passe."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())
