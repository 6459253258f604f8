"""The recorded instructor in an episode: each line comes when the agent has got as far as the navigator had."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from recorder.browser.observe import Node
from recorder.browser.overlay import Action
from replay_server.episode import Episode
from replay_server.offline import OfflineDriver
from storage.demonstration import Step
from task_builder.examples import dom_before
from task_builder.spellings import fold


@dataclass(frozen=True)
class Cue:
    """What preceded a line: a request; failing that, values put in fields; failing that, a reply or any action."""

    line: str
    request: str = ""
    values: frozenset[str] = frozenset()
    reply: bool = False
    action: bool = False


def cues_of(episode: Episode) -> list[Cue]:
    recording, visit = episode.index.recording, episode.visit
    entries, steps = episode.index.timelines[visit.id].entries, visit.timeline(recording.steps[visit.id])[1:]
    cues: list[Cue] = []
    since: list[Step] = []
    for step in steps:
        if not step.is_instruction:
            since.append(step)
            continue
        acts = [each for each in since if each.kind not in ("say", "noop")]
        caused = [
            each for each in entries if acts and acts[0].at <= each.at <= step.at and each.role in ("read", "write")
        ]
        sent = [each.key for each in caused if each.is_page or each.role == "write"]
        before, after = (
            (_values(dom_before(each, recording.blob)) for each in (acts[0], step)) if acts else (frozenset[str](),) * 2
        )
        if not cues:
            cues.append(Cue(step.value))
        elif sent or after - before:
            cues.append(Cue(step.value, sent[-1]) if sent else Cue(step.value, values=after - before))
        else:
            cues.append(Cue(step.value, reply=bool(since) and not acts, action=bool(acts)))
        since = []
    return cues


def _values(dom: Sequence[Node]) -> frozenset[str]:
    return frozenset(
        fold(node["value"])
        for node in dom
        if node["value"] and ("editable" in node["state"] or node["tag"] == "select")
    )


class Prompter:
    """`chat` is what has been said so far."""

    def __init__(self, driver: OfflineDriver) -> None:
        self._driver = driver
        self.waiting = deque(cues_of(driver.episode) if driver.episode.visit.utterances else ())
        self.chat: list[dict[str, str]] = []
        self._since = 0
        self._release(0)

    async def hear(self, actions: Sequence[Action]) -> None:
        said = [each.value for each in actions if isinstance(each, Step) and each.kind == "say"]
        self.chat += [{"speaker": "navigator", "text": text} for text in said]
        if not self.waiting:
            return
        seen, cue = self._driver.episode.progress.seen, self.waiting[0]
        shown = _values((await self._driver.look()).dom) if cue.values else frozenset()
        # An agent that is already at a later page has passed the points before it.
        passed = [place for place, each in enumerate(self.waiting, 1) if seen.get(each.request, 0) > self._since]
        if passed:
            self._release(passed[0])
        elif (cue.values and cue.values <= shown) or (cue.reply and said) or (cue.action and len(actions) > len(said)):
            self._release(1)

    def _release(self, count: int) -> None:
        self._since = self._driver.episode.progress.tick
        while self.waiting and (count > 0 or self.waiting[0] == Cue(self.waiting[0].line)):
            self.chat.append({"speaker": "instructor", "text": self.waiting.popleft().line})
            count -= 1
