"""A file of named sections, in which one record is found and unpacked without touching the others.

Its first line has a label and the CRC-32 of the rest, its second is a JSON directory, and the sections follow. Numbers
have the byte order of the machine that wrote them, which the label should therefore cover.

| section | holds |
|---|---|
| list | lines of JSON in Zstandard frames of `BLOCK` lines: the number of lines, where each frame ends, the frames |
| table | numbers by key: the number of keys, their sorted hashes, where the numbers of each end, the numbers |
"""

import hashlib
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice

import zstandard

from storage.records import codec

BLOCK = 64
HASH_SIZE = 12  # bytes: among a billion keys, two share a hash with a chance of one in 10**11
BLOCK_LIMIT = 2**30
BLOCKS_KEPT = 16
# What a file that only looks like one of these can raise.
FAULTS = (IndexError, KeyError, TypeError, ValueError, zstandard.ZstdError)


@dataclass(frozen=True)
class _Directory:
    """Where each section starts and ends, counted from the end of the directory."""

    sections: dict[str, tuple[int, int]]


def list_section(lines: Iterable[bytes]) -> bytes:
    packer, remaining = zstandard.ZstdCompressor(level=6), iter(lines)
    frames = []
    count = 0
    while block := list(islice(remaining, BLOCK)):
        frames.append(packer.compress(b"\n".join(block)))
        count += len(block)
    return array("Q", [count, 0, *accumulate(map(len, frames))]).tobytes() + b"".join(frames)


def table_section(numbers: Mapping[Hashable, Sequence[int]]) -> bytes:
    by_hash = {_hash(key): each for key, each in numbers.items()}
    hashes = sorted(by_hash)
    ends = array("I", [0, *accumulate(len(by_hash[each]) for each in hashes)])
    joined = array("I", (number for each in hashes for number in by_hash[each]))
    return b"".join([array("Q", [len(hashes)]).tobytes(), *hashes, ends.tobytes(), joined.tobytes()])


def file_of(label: str, sections: Mapping[str, bytes]) -> bytes:
    """`label` is one line by which a reader knows whether it can use the file."""
    ends = accumulate(map(len, sections.values()))
    places = {name: (end - len(data), end) for (name, data), end in zip(sections.items(), ends, strict=True)}
    rest = b"".join([f"{codec.dump(_Directory(places))}\n".encode(), *sections.values()])
    return _first_line(label, rest) + rest


def is_whole(data: bytes, label: str) -> bool:
    """Whether a file has this label, and is as it was written."""
    rest = memoryview(data)[data.find(b"\n") + 1 :]
    return data.startswith(_first_line(label, rest))


def _first_line(label: str, rest: bytes | memoryview) -> bytes:
    return f"{label} {zlib.crc32(rest):08x}\n".encode()


class SectionFile:
    """Reads what `file_of` wrote. Any method may raise one of the `FAULTS`."""

    def __init__(self, data: bytes, source: str) -> None:
        label_end = data.find(b"\n")
        start = data.find(b"\n", label_end + 1) + 1
        directory = codec.parse(_Directory, data[label_end:start], source)
        rest = memoryview(data)[start:]
        self._sections = {name: rest[first:end] for name, (first, end) in directory.sections.items()}
        self._block = lru_cache(BLOCKS_KEPT)(self._unpacked)

    def __contains__(self, name: str) -> bool:
        return name in self._sections

    def line(self, name: str, number: int) -> bytes:
        """One line of a list."""
        return self._block(name, number // BLOCK)[number % BLOCK]

    def numbers(self, name: str, key: Hashable) -> Sequence[int]:
        """Those that a table has for a key, if any."""
        section, wanted = self._sections[name], _hash(key)
        count = section[:8].cast("Q")[0]
        hashes, rest = section[8 : 8 + count * HASH_SIZE], section[8 + count * HASH_SIZE :].cast("I")
        if len(rest) <= count:
            raise ValueError("cut short")
        ends, numbers = rest[: count + 1], rest[count + 1 :]

        def hash_at(place: int) -> bytes:
            return hashes[place * HASH_SIZE : (place + 1) * HASH_SIZE].tobytes()

        place = bisect_left(range(len(ends) - 1), wanted, key=hash_at)
        return numbers[ends[place] : ends[place + 1]] if hash_at(place) == wanted else ()

    def _unpacked(self, name: str, block: int) -> list[bytes]:
        section = self._sections[name]
        blocks = (section[:8].cast("Q")[0] + BLOCK - 1) // BLOCK
        frames_start = 8 * (blocks + 2)
        ends = section[8:frames_start].cast("Q")
        frame = section[frames_start:][ends[block] : ends[block + 1]]
        if not 0 <= zstandard.frame_content_size(frame) <= BLOCK_LIMIT:
            raise ValueError("too large")
        return zstandard.decompress(frame).split(b"\n")


def _hash(key: Hashable) -> bytes:
    """A key is made of strings, numbers and tuples, whose `repr` is the same in every process."""
    return hashlib.blake2b(repr(key).encode(), digest_size=HASH_SIZE).digest()
