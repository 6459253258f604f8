"""The texts that an exploration writes into a field, to see what the site does with what is written there.

A probe has a start and an end that no site uses, and between them each mark of ordinary prose, set apart by a letter.
Wherever it comes back, it shows how the site writes those marks at that place: `&amp;` in a page, `\\"` in JSON.
"""

import re

START = "Qxav"
END = "vaxQ"
SEPARATOR = "z"  # no way of escaping a character uses this letter
MARKS = " .,:;!?'\"&()-/é><"
FILLER = " and more"
LONG_PROBE = 140  # characters
# One probe sorts first and the other last, so a page that is sorted by the field differs between them.
FIRST, LAST = "00", "zz"
SHORT_PROBE = FIRST + START + SEPARATOR + SEPARATOR.join(MARKS) + SEPARATOR + END
OPENING = re.compile(rf"(?:{FIRST}|{LAST})?{START}")
PROBE = re.compile(rf"{OPENING.pattern}(.*?){END}")
# A site may make something of these, such as a link, a dash or a list, which no probe has shown.
UNPROBED_FORMS = re.compile(r"^\W|^\d+[.)] |\s$|\s\s|[^\w\s]{2}(?<![.!?][\"')])|\w[.:]\w+[./]|www\.")


def probe_texts(room: int) -> list[str]:
    """A short probe and a long one, for a field with room for so many characters. None if they do not fit."""
    spare = min(room, LONG_PROBE) - len(SHORT_PROBE)
    if spare < len(FILLER):
        return []
    marks = SHORT_PROBE.removeprefix(FIRST).removesuffix(END)
    return [SHORT_PROBE, LAST + marks + (FILLER * spare)[:spare] + END]


def is_like_a_probe(text: str) -> bool:
    """Whether the probes show how the site would write this text."""
    is_probed = all(letter in MARKS or (letter.isascii() and letter.isalnum()) for letter in text)
    return bool(text) and is_probed and not UNPROBED_FORMS.search(text)


def with_text_for_probes(body: bytes, text: str) -> bytes | None:
    """The body with the text wherever it has a probe, escaped as that is there.

    None if a probe has been cut short or changed in another way, since the text's fate there is unknown.
    """
    found = list(re.finditer(PROBE.pattern.encode(), body))
    if len(found) != body.lower().count(START.lower().encode()) or len(found) != body.count(END.encode()):
        return None
    for probe in reversed(found):
        spellings = probe[1].split(SEPARATOR.encode())[1:-1]
        if len(spellings) != len(MARKS) or not all(spellings):
            return None
        escapes = dict(zip(MARKS, spellings, strict=True))
        written = b"".join(escapes.get(letter) or letter.encode() for letter in text)
        body = body[: probe.start()] + written + body[probe.end() :]
    return body
