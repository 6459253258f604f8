"""The shape of a noisy value: which parts stay, and what the others look like."""

import re
from collections.abc import Sequence
from itertools import takewhile

from replay_server.requests.timestamps import ISO_MOMENT

RUN = re.compile(r"(\d{10,}\.\d+|[A-Za-z0-9]+)")
MOMENT_OR_RUN = re.compile(f"({ISO_MOMENT.pattern}|{RUN.pattern[1:-1]})")


def pattern_of(samples: Sequence[str]) -> str:
    """A regular expression that all samples match, with a group for each part in which they differ."""
    by_runs = _pattern_by_runs(samples)
    return by_runs if by_runs is not None else _pattern_by_ends(samples)


def _pattern_by_runs(samples: Sequence[str]) -> str | None:
    """For samples with the same punctuation, such as `cb_17_a` and `cb_52_a`: a group for each run that differs."""
    split = [MOMENT_OR_RUN.split(sample) for sample in samples]
    punctuations = {tuple(pieces[::2]) for pieces in split}
    if len(punctuations) != 1:
        return None
    columns = list(zip(*split, strict=True))
    varying = [column for column in columns if len(set(column)) > 1]
    for column in varying:
        _, rests = _without_affixes(column)
        # Mixed case suggests base64, in which a dash or a slash is as random as the rest.
        if _mixes_case(rests) and not ISO_MOMENT.fullmatch(column[0]):
            return None
    return "".join(_run_pattern(column) if column in varying else re.escape(column[0]) for column in columns)


def _pattern_by_ends(samples: Sequence[str]) -> str:
    """One group for all that lies between the start and the end that the samples share."""
    head = re.sub(r"[\w+/-]*$", "", _shared_start(samples))
    backwards = [sample[len(head) :][::-1] for sample in samples]
    tail = re.sub(r"[\w+/=-]*$", "", _shared_start(backwards))[::-1]
    middles = [sample[len(head) : len(sample) - len(tail)] for sample in samples]
    others = "".join(sorted(set(re.sub(r"[\w+/=.-]", "", "".join(middles)))))
    return f"{re.escape(head)}([\\w+/=.{re.escape(others)}-]{_lengths(middles)}){re.escape(tail)}"


def _shared_start(texts: Sequence[str]) -> str:
    columns = zip(*texts, strict=False)
    return "".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))


def _mixes_case(runs: Sequence[str]) -> bool:
    text = "".join(runs)
    return text not in (text.lower(), text.upper())


def _without_affixes(runs: Sequence[str]) -> tuple[str, list[str]]:
    """A word that all runs start with, such as the "jQuery" of a callback's name, and what follows it."""
    word = re.match(r"([A-Za-z]{3,}|[A-Za-z]+(?=\d{8}))?", runs[0])
    head = word[0] if word and all(run.startswith(word[0]) for run in runs) else ""
    return head, [run[len(head) :] for run in runs]


def _run_pattern(runs: Sequence[str]) -> str:
    if all(ISO_MOMENT.fullmatch(run) for run in runs):
        return f"({ISO_MOMENT.pattern})"
    head, rests = _without_affixes(runs)
    numeric = all(re.fullmatch(r"[\d.]{8,}", rest) for rest in rests)
    return f"{head}({'[0-9.]' if numeric else '[0-9A-Za-z]'}{_lengths(rests)})"


def _lengths(texts: Sequence[str]) -> str:
    """A generous quantifier, since a few samples do not show every length that a random value can have."""
    lengths = list(map(len, texts))
    return f"{{{max(1, min(lengths) // 2)},{max(lengths) + 8}}}"
