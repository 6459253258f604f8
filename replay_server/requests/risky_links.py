"""Telling the addresses and controls that may act even with a GET, so that nothing unattended asks for them."""

import logging
import re
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from replay_server.requests.rules import Rules
from replay_server.requests.vocabulary import FORGERY_NAMES, TOKEN_NAMES, is_risky, says
from storage.records.http import SAFE_METHODS

log = logging.getLogger(__name__)

# A value that nobody could guess: long, in one piece, and with both letters and digits. A path is none.
UNGUESSABLE = re.compile(r"(?!/[a-z]+/)(?=.*\d)(?=.*[A-Za-z])[\w+/=\\-]{10,}", re.ASCII)


def is_risky_link(rules: Rules, url: str, label: str = "", nofollow: bool = False) -> bool:
    """Whether following a link may end the session or change something. A menu has a `label` and no `url`."""
    reason = _reason(rules, url, label, nofollow)
    if reason:
        log.debug("Leaving a link or menu alone, because %s", reason)
    return reason is not None


def _reason(rules: Rules, url: str, label: str, nofollow: bool) -> str | None:
    parts = urlsplit(url)
    for name, value in parse_qsl(parts.query):
        if name == "_method" and value.upper() not in SAFE_METHODS:
            return "it stands for another method"
        if FORGERY_NAMES.search(name):
            return "it carries an anti-forgery token"
        if nofollow and (TOKEN_NAMES.search(name) or UNGUESSABLE.fullmatch(value)):
            return "it is marked nofollow and carries a token"
    text = f"{unquote_plus(parts.path)} {unquote_plus(parts.query)} {label}"
    if is_risky(text):
        return "it has a word for logging out or destroying"
    if any(says(text, word) for word in rules.words("write", "logout")):
        return "it has a word that the site's rules name"
    return None
