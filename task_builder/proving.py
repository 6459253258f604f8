"""Proving a task offline: the demonstration succeeds, and doing nothing or the wrong thing does not."""

from collections.abc import Sequence

from recorder.browser.devtools import BrowserLost
from recorder.browser.overlay import Action
from replay_server.calibration import another_value
from replay_server.index import Index
from replay_server.keys import digest
from storage.demonstration import Element, Step
from storage.tasks import AnswerCheck, FormCheck, Task, Verification
from task_builder.arena import Arena, Outcome
from task_builder.authoring import slots_of
from task_builder.binding import bind
from task_builder.model import ModelFailed
from task_builder.oracle import play, solution
from task_builder.spellings import normalise_answer, shows

SEEDS = (0, 1, 2)


def goal(task: Task) -> str:
    """The same for two tasks that one demonstration would solve."""
    check = task.check
    if check.kind == "page":
        return check.url
    wanted = sorted((target.endpoint, sorted(target.pairs.items())) for target in check.targets)
    if check.kind == "report":
        return digest(wanted, check.data)
    return digest(wanted, (check.url, check.texts) if check.kind == "answer" else None)


async def prove(arena: Arena, index: Index, task: Task, siblings: list[Task], fingerprint: str) -> Verification:
    rewards: dict[str, float] = {}
    flags: list[str] = []

    async def attempt(name: str, actions: Sequence[list[Action]], seed: int = 0) -> Outcome:
        await arena.reset(task, index, seed)
        if name == "nothing":
            flags.extend(await _giveaways(arena, task))
        outcome = await play(arena, actions)
        rewards[name] = outcome.score.reward if outcome.score.done else 0.0
        if outcome.lost:
            raise BrowserLost(outcome.lost)
        return outcome

    async def failure() -> str | None:
        visit = index.recording.visit(task.visit)
        steps = visit.timeline(index.recording.steps.get(task.visit, ()))
        if task.check.kind == "page":
            flags.append("no demonstration: shown only to start, and not to reward doing nothing")
        for seed in SEEDS if task.check.kind != "page" else ():
            if not (outcome := await attempt(f"demonstration, seed {seed}", solution(task, steps), seed)).score.success:
                return f"its demonstration does not solve it with seed {seed}: {_cause(arena, outcome)}"
        acted = max((step.at for step in steps if step.kind not in ("say", "noop")), default=0)
        closing = sum(line.speaker == "instructor" and line.at > acted for line in visit.utterances)
        if visit.utterances and len(arena.prompter.waiting) > closing:
            return f'its demonstration never reaches the line "{arena.prompter.waiting[0].line[:80]}"'
        if task.check.kind == "report":
            flags.append(f"model-judged, here by {outcome.score.judged_by}")
        if (await attempt("nothing", [])).score.success:
            return "doing nothing solves it"
        if wrong := _wrong_attempt(index, task, siblings):
            return f"{wrong[0]} solves it too" if (await attempt("wrong", wrong[1])).score.success else None
        return None

    try:
        return Verification(fingerprint, await failure(), rewards, tuple(flags))
    except (BrowserLost, ModelFailed) as lost:  # perhaps the machine's fault, so it is tried again next time
        return Verification("", str(lost), rewards, tuple(flags))


def _cause(arena: Arena, outcome: Outcome) -> str:
    cause = outcome.error or (
        f"it scored {outcome.score.reward:.2f}" if outcome.score.done else "the episode never ended"
    )
    miss = next((miss for _, miss in reversed(arena.driver.episode.misses) if miss.needed), None)
    fields = f", differing in {', '.join(each.field for each in miss.differing[:3])}" if miss and miss.differing else ""
    return cause + (f" (missed {miss.request.method} {miss.request.url[:120]}{fields})" if miss else "")


async def _giveaways(arena: Arena, task: Task) -> list[str]:
    if not isinstance(task.check, AnswerCheck):
        return []
    texts = [text for text in task.check.texts if text]
    shown = {normalise_answer(node["text"]) for node in (await arena.driver.look()).dom if node["visible"]}
    in_query, on_screen = (
        any(shows(task.query, text) for text in texts),
        any(normalise_answer(text) in shown for text in texts),
    )
    return ["the answer is in the query"] * in_query + ["the answer is on the first screen"] * on_screen


def _wrong_attempt(index: Index, task: Task, siblings: list[Task]) -> tuple[str, list[list[Action]]] | None:
    """A sibling's demonstration if there is one with another target, or else this one's with a mistake in it."""
    steps, check = index.recording.steps, task.check
    if check.kind == "page":
        return None
    place = next((place for place, each in enumerate(siblings) if each.id == task.id), 0)
    for other in (*siblings[place + 1 :], *siblings[:place]):
        if other.template == task.template and other.check.kind == check.kind and goal(other) != goal(task):
            return f'the demonstration of "{other.query}"', solution(other, steps[other.visit])
    own = list(steps[task.visit])
    if check.kind == "report":
        return "repeating the query", [*solution(task, own)[:-1], [Step("answer", value=task.query)]]
    if not isinstance(check, FormCheck):
        return "picking the whole page", [
            *solution(task, own)[:-1],
            [Step("answer", element=Element("body", path="body[1]"))],
        ]
    for uses in bind(slots_of(task), own).values():
        for use in (each for each in uses if each.way == "typed"):
            own[use.step] = own[use.step].with_typed(another_value(own[use.step].typed))
            return f'typing "{own[use.step].typed}"', solution(task, own)
    entries = index.timelines[task.visit].entries
    last = min(
        (each.step for each in entries if each.step and each.call.method == check.targets[-1].endpoint.split()[0]),
        default=1,
    )
    return "stopping short of the submission", solution(task, own[:last])
