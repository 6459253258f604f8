"""Replacing secrets by stand-ins, in whatever spelling they occur."""

import base64
import hashlib
import random
import re
import string
from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from task_builder.privacy.spellings import encodings, spellings

BASE64_RUN = re.compile(rb"[A-Za-z0-9+/_-]{8,}={0,2}")
CORE_LENGTH = 7  # fewer characters of base64 would match by chance
URL_SAFE = bytes.maketrans(b"+/", b"-_")
HASHES = ("md5", "sha1", "sha256")


class StandIns:
    """A stand-in has its secret's length and form, but comes from the order of finding, so it cannot be reversed."""

    def __init__(self) -> None:
        self.of: dict[str, str] = {}
        self.typed: set[str] = set()
        self._spelled: dict[bytes, bytes] = {}
        self._encoded: set[bytes] = set()
        self._finders: tuple[BytesAhoCorasick, BytesAhoCorasick] | None = None

    def add(self, secret: str, typed: bool = False, everywhere: bool = True, is_number: bool = False) -> str:
        """The secret's stand-in. `replace` puts it in the secret's place only if it is wanted `everywhere`.

        A token keeps its punctuation, which pages may parse. What a person `typed` keeps nothing.
        """
        if secret not in self.of:
            draw = random.Random(len(self.of))
            self.of[secret] = "".join(_other(letter, secret, typed, draw) for letter in secret)
            if is_number and self.of[secret].startswith("0"):  # JSON allows no leading zero
                self.of[secret] = "1" + self.of[secret][1:]
            if typed:
                self.typed.add(secret)
            if everywhere:
                self._spell(secret, self.of[secret], typed)
        return self.of[secret]

    def reversed(self, escape: Callable[[str], str], but: Container[str]) -> "StandIns":
        """One that puts the secrets back, `but` for some.

        A typed secret's stand-in has only letters or digits, and so does not show how its secret is to be escaped.
        """
        undoing = StandIns()
        for secret, stand_in in self.of.items():
            if secret not in but:
                if secret in self.typed:
                    undoing._spelled[stand_in.encode()] = escape(secret).encode()
                undoing._spell(stand_in, secret, secret in self.typed)
        return undoing

    def unfinished(self, data: bytes) -> int:
        """How many bytes at the end of a stream's data could be the start of a secret."""
        spelled = sorted(self._spelled)
        for size in range(min(len(data), max(map(len, spelled), default=0)), 0, -1):
            end = data[-size:]
            place = bisect_right(spelled, end)
            if place < len(spelled) and spelled[place].startswith(end):
                return size
        return 0

    def _spell(self, secret: str, stand_in: str, typed: bool) -> None:
        for old, new in spellings(secret, stand_in).items():
            self._spelled.setdefault(old, new)
        for data in encodings(secret):
            for name in HASHES if typed else ():  # some login pages send a hash
                old, new = (hashlib.new(name, each).hexdigest().encode() for each in (data, stand_in.encode()))
                self._spelled[old] = new
            self._encoded.update(_base64_cores(data))
        self._finders = None

    def replace(self, data: bytes) -> bytes:
        """The data with each secret replaced, in any of its spellings and inside base64."""
        if self._finders is None:
            self._finders = _finder(self._spelled), _finder(self._encoded)
        spelled, encoded = self._finders
        pieces = []
        done = 0
        for _, start, end in spelled.find_matches_as_indexes(data):
            pieces += [data[done:start], self._spelled[data[start:end]]]
            done = end
        data = b"".join([*pieces, data[done:]])
        if cores := {data[start:end] for _, start, end in encoded.find_matches_as_indexes(data)}:
            data = BASE64_RUN.sub(lambda match: self._replace_encoded(match[0], cores), data)
        return data

    def replace_text(self, text: str, encoding: str = "utf-8") -> str:
        return self.replace(text.encode(encoding, "replace")).decode(encoding)

    def _replace_encoded(self, run: bytes, found: set[bytes]) -> bytes:
        """Decodes a run of base64, replaces the secrets in it, and encodes it as it was encoded."""
        cores = [core for core in found if core in run]
        if not cores:
            return run
        # Base64 comes in groups of four characters, and a prefix such as "base64-" may stand before the first.
        for skipped in range(4):
            rest = run[skipped:]
            with suppress(ValueError):
                plain = base64.urlsafe_b64decode(rest + b"==")
                if (changed := self.replace(plain)) != plain:
                    encoded = base64.b64encode(changed)
                    encoded = encoded.translate(URL_SAFE) if re.search(rb"[_-]", rest) else encoded
                    return run[:skipped] + (encoded if len(rest) % 4 == 0 else encoded.rstrip(b"="))
        for core in cores:  # the run cannot be decoded, so it can only be blanked
            run = run.replace(core, b"A" * len(core))
        return run


def _finder(needles: Iterable[bytes]) -> BytesAhoCorasick:
    return BytesAhoCorasick(list(needles), MatchKind.LeftmostLongest)


def _other(letter: str, secret: str, typed: bool, draw: random.Random) -> str:
    """A random character to stand in for one of a secret's."""
    if typed:
        return draw.choice(string.digits if secret.replace(" ", "").isdigit() else string.ascii_lowercase)
    if not letter.isalnum():
        return letter
    # Hexadecimal stays hexadecimal, and a percent escape stays an escape.
    alphabets = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase, string.ascii_uppercase)
    return draw.choice(next((each for each in alphabets if letter in each), string.ascii_lowercase))


def _base64_cores(secret: bytes) -> Iterator[bytes]:
    """The characters that the secret alone decides, for each of the three places at which it can start."""
    for offset, skipped in enumerate((0, 2, 3)):  # the characters that depend on the bytes before it
        encoded = base64.b64encode(bytes(offset) + secret)
        core = encoded[skipped : (offset + len(secret)) * 4 // 3]
        if len(core) >= CORE_LENGTH:
            yield from (core, core.translate(URL_SAFE))
