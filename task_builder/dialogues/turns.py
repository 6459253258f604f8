"""A dialogue as turns, and the input from which a model predicts the next one."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from recorder.browser.observe import Node
from recorder.browser.renderings import pruned_html
from storage.records.demonstration import Step
from storage.records.recording import Recording, Visit
from task_builder.dialogues.markup import UID, attributes_of, xpaths
from task_builder.dialogues.ranking import Ranker
from task_builder.examples import dom_before, target_of
from task_builder.models.client import DATA_NOTE, as_data

ON_ELEMENTS = ("click", "text_input", "change", "submit")
PREDICTED = (*ON_ELEMENTS, "scroll", "load", "say")
# What a model's input holds at most.
CANDIDATES = 10
LATER_UTTERANCES = 4  # besides the first, which states the goal
EARLIER_TURNS = 5

TOKEN = re.compile(r"\w{1,6}|[^\w\s]")
GUIDE = (
    "You are the navigator: you drive a browser for the instructor. Reply with only your next action, one of "
    'click(uid="..."), text_input(text="...", uid="..."), change(value="...", uid="..."), submit(uid="..."), '
    f'scroll(x=0, y=0), load(url="..."), say(speaker="navigator", utterance="..."). {DATA_NOTE}'
)


@dataclass(frozen=True)
class Turn:
    """`number` is its place in the visit's timeline, and so in WebLINX's `replay.json`."""

    visit: Visit
    steps: Sequence[Step]
    number: int
    blob: Callable[[str], bytes]

    @property
    def step(self) -> Step:
        return self.steps[self.number]

    @property
    def intent(self) -> str:
        """In WebLINX's words. An imported turn that has no step of ours is a `noop`, labelled with its intent."""
        if self.step.kind == "noop" and self.step.label:
            return self.step.label
        return "text_input" if self.step.kind == "type" else self.step.kind

    @cached_property
    def dom(self) -> list[Node]:
        return dom_before(self.step, self.blob)

    @cached_property
    def target(self) -> Node | None:
        return target_of(self.step, self.dom)

    @property
    def action(self) -> str:
        """In WebLINX's spelling, which has no escape for a double quote."""
        step = self.step
        uid = {"uid": self.target["uid"]} if self.target else {}
        by_intent: dict[str, Mapping[str, str | int]] = {
            "say": {"speaker": step.label, "utterance": step.value},
            "text_input": {"text": step.value, **uid},
            "change": {"value": step.value, **uid},
            "load": {"url": step.value},
            "scroll": {"x": round(step.dx), "y": round(step.dy)},
        }
        arguments = by_intent.get(self.intent, uid)
        spelled = (
            f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}" for name, value in arguments.items()
        )
        return f"{self.intent}({', '.join(spelled)})"


def turns_of(recording: Recording, visit: Visit) -> list[Turn]:
    steps = visit.timeline(recording.steps[visit.id])
    return [Turn(visit, steps, number, recording.blob) for number in range(len(steps))]


def navigator_turns(turns: Sequence[Turn]) -> Iterator[Turn]:
    """Those that WebLINX scores. Nothing can be predicted before the instructor has spoken."""
    begun = False
    for turn, following in zip(turns, [*turns[1:], None], strict=True):
        instructs = turn.step.is_instruction
        begun |= instructs
        if not begun or instructs or turn.intent not in PREDICTED:
            continue
        if turn.intent in ON_ELEMENTS and not turn.target:
            continue
        if not (following and _only_leads_to(turn, following)):
            yield turn


def _only_leads_to(turn: Turn, following: Turn) -> bool:
    """Whether this is a click that selects text to copy, or that submits its own element."""
    if turn.intent != "click":
        return False
    return following.intent == "copy" or (following.intent == "submit" and _uid(following) == _uid(turn))


def _uid(turn: Turn) -> str | None:
    return turn.target["uid"] if turn.target else turn.step.uid


def cut(text: str, tokens: int) -> str:
    """The text's first tokens. A token is estimated as up to six letters or one sign, so no tokenizer is needed."""
    ends = [found.end() for _, found in zip(range(tokens + 1), TOKEN.finditer(text), strict=False)]
    if len(ends) <= tokens:
        return text
    return text[: ends[tokens - 1]] if tokens > 0 else ""


def model_input(turns: Sequence[Turn], number: int, ranker: Ranker, budget: int = 2048) -> dict[str, Any]:
    """What a model is given to predict a turn: the parts, and a prompt of them that keeps to `budget` tokens."""
    turn = turns[number]
    said = [each.step.value for each in turns[:number] if each.step.is_instruction]
    utterances = said[:1] + said[1:][-LATER_UTTERANCES:]
    history = [each.action for each in turns[:number][-EARLIER_TURNS:]]
    best = ranker(turn.dom, utterances)[:CANDIDATES]
    paths = xpaths(turn.dom)
    candidates = [_candidate(node, paths[node["uid"]], turn.dom) for node in best]
    viewport = {"width": turn.visit.conditions.width, "height": turn.visit.conditions.height}
    parts = {"html": _pruned(turn.dom, best), "candidates": candidates, "utterances": utterances, "history": history}
    return parts | {"viewport": viewport, "prompt": _prompt(parts, viewport, budget)}


def _candidate(node: Node, xpath: str, dom: Sequence[Node]) -> dict[str, Any]:
    return {
        "uid": node["uid"],
        "tag": node["tag"],
        "xpath": xpath,
        "box": node["box"],
        "attributes": {name: value for name, value in attributes_of(node).items() if name != UID},
        "text": node["text"] or node["name"],
        "children": [each["tag"] for each in dom if each["parent"] == node["uid"]],
    }


def _pruned(dom: Sequence[Node], candidates: Sequence[Node]) -> str:
    """The candidates, their children and their ancestors."""
    chosen = {node["uid"] for node in candidates}
    kept = chosen | {node["uid"] for node in dom if node["parent"] in chosen}
    for node in reversed(dom):
        if node["uid"] in kept:
            kept.add(node["parent"])
    return pruned_html([node for node in dom if node["uid"] in kept], UID)


def _prompt(parts: dict[str, Any], viewport: dict[str, int], budget: int) -> str:
    """Candidates, utterances and history each get a share of the tokens, and the page gets what they leave."""

    def section(lines: Sequence[str], share: float) -> str:
        return "\n".join(cut(line, int(room * share / len(lines))) for line in lines)

    def assembled(page: str = "", candidates: str = "", said: str = "", history: str = "") -> str:
        data = as_data(f"The page:\n{page}\nCandidate elements:\n{candidates}")
        parts = (GUIDE, data, f"The instructor said:\n{said}", f"The last turns:\n{history}")
        return "\n\n".join([*parts, f"Viewport: {viewport['width']} by {viewport['height']}"])

    room = max(0, budget - len(TOKEN.findall(assembled())))
    order = ("uid", "tag", "text", "box", "attributes", "xpath", "children")
    listed = [
        " ".join(f"{name}={json.dumps(each[name], ensure_ascii=False)}" for name in order)
        for each in parts["candidates"]
    ]
    rest = section(listed, 0.5), section(parts["utterances"], 0.15), section(parts["history"], 0.15)
    return assembled(cut(parts["html"], room - sum(len(TOKEN.findall(each)) for each in rest)), *rest)
