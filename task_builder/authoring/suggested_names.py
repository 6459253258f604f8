"""Naming slots with a page's words."""

import regex

WORD = regex.compile(r"[\p{L}\p{M}\p{Nd}]+")
NAME_WORDS = 3
PLURAL_ENDINGS = (("ies", "y"), ("sses", "ss"), ("ches", "ch"), ("shes", "sh"), ("xes", "x"), ("s", ""))


def identifier(text: str) -> str:
    """A name that a template accepts: "Date of birth:" gives date_of_birth."""
    name = "_".join(WORD.findall(text.lower())[:NAME_WORDS])
    return name if name[:1].isalpha() else f"value_{name}".rstrip("_")


def member_of(heading: str) -> str:
    """What one entry of a list with this heading is called: "Issues 3" gives "issue".

    It is "" unless the heading is an English plural of one or two words.
    """
    words = [word for word in WORD.findall(heading.lower()) if not word.isdigit()]
    if not 0 < len(words) <= 2 or not words[-1].isascii() or words[-1].endswith(("ss", "us", "is")):
        return ""
    for plural, singular in PLURAL_ENDINGS:
        if words[-1].endswith(plural) and len(words[-1]) > len(plural) + 2:
            return " ".join(words).removesuffix(plural) + singular
    return ""
