"""Which fields of a recording's requests are passwords, by the evidence of its own forms and scripts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from replay_server.requests.fields import leaf
from replay_server.requests.forms import Input, inputs_in, names_given_to, without_query
from storage.records.http import Request, media_type
from storage.records.passwords import is_password_input, is_password_name, words_of
from storage.records.recording import Recording

DECLARING_TYPES = ("html", "javascript", "ecmascript", "json", "text/plain")
MENTION = re.compile(rb"password|one-time-code")


@dataclass(frozen=True)
class PasswordNames:
    """The names of a site's passwords, which is all that a replay needs to know of them."""

    names: tuple[str, ...]

    def is_named(self, field: str) -> bool:
        """Whether the name alone says so. `field` is a request's field, such as `form.kennwort`, or a bare name."""
        return is_password_name(leaf(field)) or not _keys(field).isdisjoint(self.names)


class PasswordFields:
    """A field is a password if it is named after a password input, or as a script names that input's value."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._shown: dict[str, bool] = {}
        self._inputs: set[Input] = set()
        self.asking_bodies: set[str] = set()
        for digest, url in self._texts:
            if MENTION.search(recording.blob(digest).lower()):
                inputs = inputs_in(self._recording.blob(digest), url)
                if any(each.is_password for each in inputs):
                    self._inputs.update(inputs)
                    self.asking_bodies.add(digest)
        self._passwords = {each for each in self._inputs if each.is_password} | set(self._typed_into())
        self._other_names = {_key(name) for each in self._inputs - self._passwords for name in (each.name, each.id)}
        self._names = {_key(each.name) for each in self._passwords}
        self._names |= {_key(name) for name in self._ids_and_script_names()} - self._other_names
        self._names.discard("")
        self.by_name = PasswordNames(tuple(sorted(self._names)))
        # A script may send the input `login-kennwort` as `kennwort`.
        endings = (ending for each in self._passwords for name in (each.name, each.id) for ending in _endings(name))
        self._endings = set(endings) - self._other_names

    def is_named(self, field: str) -> bool:
        return self.by_name.is_named(field)

    def is_other_input(self, field: str) -> bool:
        """Whether it is named after an input that stands beside a password, such as the user's name."""
        return not self._other_names.isdisjoint(_keys(field))

    def holds_password(self, request: Request, field: str, value: str) -> bool:
        """Whether this field of this request is a password, by its name, its form and its value."""
        if is_password_name(leaf(field)):
            return True
        if not self._passwords:
            return False
        keys, address = _keys(field), without_query(request.url)
        is_named = not self._names.isdisjoint(keys)
        if not is_named and self._endings.isdisjoint(keys):
            return False
        # One name can mean two things on a site, as `code` does. The form that is sent to this address decides.
        own = [
            each
            for each in self._all_inputs
            if (each.action, each.method) == (address, request.method) and _key(each.name) in keys
        ]
        if own:
            return any(each.is_password for each in own)
        if is_named and not field.startswith(("query.", "header.")):
            return True
        return not self.is_shown(value)

    def is_shown(self, value: str) -> bool:
        """Whether any page, script or JSON of the site has this text, which a password's seldom do."""
        if value not in self._shown:
            data = value.encode()
            self._shown[value] = any(data in self._recording.blob(digest) for digest, _ in self._texts)
        return self._shown[value]

    @cached_property
    def _texts(self) -> list[tuple[str, str]]:
        """The digest and the URL of each response that could declare an input."""
        found = {
            (each.response.body, without_query(each.request.url))
            for each in self._recording.exchanges
            if each.response and any(kind in media_type(each.response.headers) for kind in DECLARING_TYPES)
        }
        return sorted(found)

    @cached_property
    def _all_inputs(self) -> set[Input]:
        """Also those of pages with no password. It reads every page, so it waits until a name is in doubt."""
        inputs = set(self._inputs)
        for digest, url in self._texts:
            if b"<form" in self._recording.blob(digest).lower():
                inputs.update(inputs_in(self._recording.blob(digest), url))
        return inputs

    def _typed_into(self) -> Iterator[Input]:
        for steps in self._recording.steps.values():
            for step in steps:
                if step.element and is_password_input(attributes := step.element.attributes):
                    yield Input(attributes.get("name", ""), attributes.get("id", ""), is_password=True)

    def _ids_and_script_names(self) -> Iterator[str]:
        ids = {each.id for each in self._passwords if each.id}
        yield from ids
        if ids:
            for digest in {digest for digest, _ in self._texts}:
                text = self._recording.blob(digest).decode(errors="ignore")
                if ".val" in text:
                    yield from (name for each in ids for name in names_given_to(each, text))


def _key(name: str) -> str:
    """The same for `mot_de_passe` and `motDePasse`, and in whatever charset a page spelled its accents."""
    joined = "".join(words_of(name))
    return joined.encode("ascii", "ignore").decode() or joined


def _keys(field: str) -> set[str]:
    """Of its last name, and of that with the names before it: JSON nests what a form calls `user[kennwort]`."""
    names = re.split(r"[.:]", re.sub(r"\[\d+\]|#\d+", "", field))
    return {_key(" ".join(names[start:])) for start in range(len(names))} - {""}


def _endings(name: str) -> Iterator[str]:
    """The keys of a name without its first words: `kennwort` for `login-kennwort`."""
    words = words_of(name)
    return (_key("".join(words[start:])) for start in range(1, len(words)))
