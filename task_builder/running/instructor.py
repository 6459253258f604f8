"""The recorded instructor in an episode: each line comes when the agent has got as far as the navigator had."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from recorder.browser.observe import Node
from replay_server.episodes.episode import Episode
from storage.records.demonstration import Step
from task_builder.examples import dom_before
from task_builder.text.words import fold

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cue:
    """What preceded a line: a request; failing that, values put in fields; failing that, a reply or any action."""

    line: str
    request: str = ""
    values: frozenset[str] = frozenset()
    reply: bool = False
    action: bool = False

    @property
    def is_immediate(self) -> bool:
        return not (self.request or self.values or self.reply or self.action)


def cues_of(episode: Episode) -> list[Cue]:
    """A cue for each of the instructor's lines, in order. The first needs none, and comes at once."""
    visit = episode.visit
    cues: list[Cue] = []
    since: list[Step] = []
    for step in visit.timeline(episode.index.recording.steps[visit.id])[1:]:
        if step.is_instruction:
            cues.append(_cue_for(step, since, episode) if cues else Cue(step.value))
            since = []
        else:
            since.append(step)
    return cues


def _cue_for(line: Step, since: Sequence[Step], episode: Episode) -> Cue:
    """`since` is what the navigator did and said after the line before."""
    acts = [each for each in since if each.kind not in ("say", "noop")]
    if not acts:
        return Cue(line.value, reply=bool(since))
    entries = episode.index.timelines[episode.visit.id].entries
    caused = [each for each in entries if acts[0].at <= each.at <= line.at]
    writes_and_pages = [each for each in caused if each.role == "write" or (each.role == "read" and each.is_page)]
    if writes_and_pages:
        return Cue(line.value, request=writes_and_pages[-1].key)
    blob = episode.index.recording.blob
    new_values = values_in(dom_before(line, blob)) - values_in(dom_before(acts[0], blob))
    return Cue(line.value, values=new_values) if new_values else Cue(line.value, action=True)


def values_in(dom: Sequence[Node]) -> frozenset[str]:
    """What the page's fields hold."""
    fields = (node for node in dom if "editable" in node["state"] or node["tag"] == "select")
    return frozenset(fold(node["value"]) for node in fields if node["value"])


class Instructor:
    """`chat` is what has been said so far, and `waiting` has the lines still to come."""

    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        self.waiting = deque(cues_of(episode) if episode.visit.utterances else ())
        self.chat: list[dict[str, str]] = []
        self._since = 0
        self._release(0)

    @property
    def awaits_values(self) -> bool:
        """Whether `hear` needs to be told what the page's fields hold."""
        return bool(self.waiting and self.waiting[0].values)

    @property
    def has_more_to_ask(self) -> bool:
        """Lines that came after the navigator's last action, such as thanks, ask nothing."""
        if not self.waiting:
            return False
        visit = self._episode.visit
        steps = self._episode.index.recording.steps[visit.id]
        last_action = max((step.at for step in steps if step.kind not in ("say", "noop")), default=0)
        closing = [line for line in visit.utterances if line.speaker == "instructor" and line.at > last_action]
        return len(self.waiting) > len(closing)

    def hear(self, said: Sequence[str], acted: bool, values: frozenset[str] | None) -> None:
        """Take in the agent's turn. `values` is None where the page cannot be looked into; then any action will do."""
        self.chat += [{"speaker": "navigator", "text": text} for text in said]
        if not self.waiting:
            return
        # An agent that is already at a later page has passed the points before it.
        seen = self._episode.progress.seen
        passed = [place for place, cue in enumerate(self.waiting, 1) if seen.get(cue.request, 0) > self._since]
        cue = self.waiting[0]
        filled = acted if values is None else cue.values <= values
        if passed:
            self._release(passed[0])
        elif (cue.values and filled) or (cue.reply and said) or (cue.action and acted):
            self._release(1)

    def _release(self, count: int) -> None:
        """Say this many lines, and those that follow at once."""
        self._since = self._episode.progress.tick
        log.debug("Releasing %d of the instructor's %d waiting lines", count, len(self.waiting))
        while self.waiting and (count > 0 or self.waiting[0].is_immediate):
            self.chat.append({"speaker": "instructor", "text": self.waiting.popleft().line})
            count -= 1
