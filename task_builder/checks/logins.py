"""Telling a request that only logs in or out from one that changes the site's records."""

from replay_server.index.index import Index
from replay_server.requests import roles, vocabulary
from replay_server.requests.fields import Call


def is_login_or_logout(call: Call, index: Index, visit: str) -> bool:
    """A password alone does not tell, since a form for a new user has one too. A login is a visit's first write."""
    said = roles.words(call)
    if said & vocabulary.LEAVING:
        return True
    if not any(index.passwords.is_named(name) for name, value in call.fields.items() if value):
        return False
    first = next((each for each in index.timelines[visit].writes if each.deliberate), None)
    is_first = first is not None and roles.action_of(first.call) == roles.action_of(call)
    return is_first or bool(said & vocabulary.SESSION_WORDS)
