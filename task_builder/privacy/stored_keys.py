"""Finding the keys in the storage that a visit began with: localStorage, IndexedDB and the origin's own files."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from replay_server.requests.cookies import is_preference
from task_builder.privacy.credentials import keys_in, leaves, looks_random, opened, secret_parts


def stored_keys(origin: dict[str, Any], sent: set[str]) -> Iterator[str]:
    """`origin` is one of Playwright's storage state. `sent` has the words that pages put in headers of their own."""
    for name, value in _stored_values(origin):
        yield from keys_in({name: value})
        for leaf in leaves(value):
            if leaf.text in sent and looks_random(leaf.text):
                yield from secret_parts(leaf.text)
        if isinstance(value, str) and _is_lone_key(value):
            yield from secret_parts(value.strip('"'))


def _is_lone_key(text: str) -> bool:
    is_one_word = re.fullmatch(r"\S{8,}", text) and not text.startswith(("{", "["))
    return bool(is_one_word) and not is_preference(text) and opened(text) is None


def _stored_values(origin: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each value, with the name under which it is kept."""
    for item in origin.get("localStorage", ()):
        yield item["name"], item["value"]
    for database in origin.get("indexedDB", ()):
        for store in database.get("stores", ()):
            for record in store.get("records", ()):
                yield str(record.get("key", "")), record.get("value", _untagged(record.get("valueEncoded")))
    for file in origin.get("opfs", ()):
        with suppress(ValueError):  # it is not text
            yield file["path"], base64.b64decode(file.get("base64", "")).decode()


def _untagged(saved: Any) -> Any:
    """Plain JSON for a value that Playwright saved with tags, such as `["o", "token", "k3J9"]`. Bytes stay base64."""
    if isinstance(saved, list) and saved:
        tag, *items = saved
        if tag in ("o", "m"):
            return {str(name): _untagged(item) for name, item in zip(items[::2], items[1::2], strict=False)}
        return [_untagged(item) for item in items]
    if not isinstance(saved, dict):
        return saved
    # Other versions of Playwright write that object as {"o": [{"k": "token", "v": "k3J9"}]}.
    if pairs := saved.get("o") or saved.get("m"):
        return {str(pair["k"]): _untagged(pair.get("v")) for pair in pairs}
    if members := saved.get("a") or saved.get("s"):
        return [_untagged(member) for member in members]
    binary = saved.get("ta") or saved.get("ab") or {}
    return binary.get("b")
