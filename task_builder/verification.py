"""Proving tasks offline: the demonstration succeeds, and doing nothing or the wrong thing does not."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from recorder.browser.devtools import BrowserLost
from recorder.browser.overlay import Action
from replay_server.calibration import another_value
from replay_server.index import Index
from replay_server.keys import digest
from storage import codec
from storage.demonstration import Element, Step
from storage.recording import Recording
from storage.tasks import AnswerCheck, FormCheck, Task, Verification
from storage.workspace import Workspace
from task_builder.arena import Arena, Outcome, arenas, share_out
from task_builder.authoring import slots_of
from task_builder.binding import bind
from task_builder.oracle import play, solution
from task_builder.redaction import Published
from task_builder.spellings import fold, normalise_answer, shows

SEEDS = (0, 1, 2)
METHOD = 1  # raise it when a change here should void the proofs already stored
Progress = Callable[[int, int], None]


def _recording_digest(recording: Recording) -> str:
    visits = [visit.id for visit in recording.visits]
    bodies = digest([(each.request.url, each.response and each.response.body) for each in recording.exchanges])
    return digest(METHOD, visits, bodies, codec.dump(recording.learned), recording.rules)


async def verify(
    workspace: Workspace,
    tasks: Sequence[Task],
    jobs: int = 4,
    progress: Progress = lambda *_: None,
    afresh: bool = False,
    secrets: Sequence[str] = (),
) -> dict[str, Verification]:
    """Each task's verification, by its id. Those whose task and recording are unchanged are not run again.

    It runs on the site as it would be exported, with stand-ins for its secrets and for those named here.
    """
    results: dict[str, Verification] = {}
    by_site: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        by_site[task.site].append(task)
    async with arenas(jobs) as seats:
        for site, own in by_site.items():
            published = Published(workspace, site, secrets)
            recording, siblings = published.recording, list(map(published.task, workspace.tasks.all(site)))
            base, stale = _recording_digest(recording), []
            for task in map(published.task, own):
                known, fingerprint = workspace.tasks.verification(task.id), digest(base, codec.dump(task))
                if known and known.fingerprint == fingerprint and not afresh:
                    results[task.id] = known
                else:
                    stale.append((task, fingerprint))
            index = Index(recording) if stale else None

            async def prove(arena: Arena, index: Index, siblings: list[Task], item: tuple[Task, str]) -> None:
                task, fingerprint = item
                results[task.id] = await _prove(arena, index, task, siblings, fingerprint)
                workspace.tasks.put_verification(task.id, results[task.id])
                progress(len(results), len(tasks))

            if index:
                await share_out(stale, [partial(prove, seat, index, siblings) for seat in seats])
            _flag_duplicates(siblings, results)
    return {task.id: results[task.id] for task in tasks}


def _flag_duplicates(tasks: list[Task], results: dict[str, Verification]) -> None:
    first: dict[object, str] = {}
    for task in tasks:
        for sameness in (fold(task.query), (task.template, _goal(task))):
            original = first.setdefault(sameness, task.id)
            if original != task.id and (result := results.get(task.id)):
                results[task.id] = replace(result, flags=(*result.flags, f"duplicate of {original}"))
                break


def _goal(task: Task) -> str:
    """The same for two tasks that one demonstration would solve."""
    check = task.check
    if check.kind == "page":
        return check.url
    wanted = sorted((target.endpoint, sorted(target.pairs.items())) for target in check.targets)
    return digest(wanted, (check.url, check.texts) if check.kind == "answer" else None)


async def _prove(arena: Arena, index: Index, task: Task, siblings: list[Task], fingerprint: str) -> Verification:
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
        steps = index.recording.steps.get(task.visit, ())
        if task.check.kind == "page":
            flags.append("no demonstration: shown only to start, and not to reward doing nothing")
        for seed in SEEDS if task.check.kind != "page" else ():
            if not (outcome := await attempt(f"demonstration, seed {seed}", solution(task, steps), seed)).score.success:
                return f"its demonstration does not solve it with seed {seed}: {_cause(arena, outcome)}"
        if (await attempt("nothing", [])).score.success:
            return "doing nothing solves it"
        if wrong := _wrong_attempt(index, task, siblings):
            return f"{wrong[0]} solves it too" if (await attempt("wrong", wrong[1])).score.success else None
        return None

    try:
        return Verification(fingerprint, await failure(), rewards, tuple(flags))
    except BrowserLost as lost:  # perhaps the machine's fault, so it is tried again next time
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
        if other.template == task.template and other.check.kind == check.kind and _goal(other) != _goal(task):
            return f'the demonstration of "{other.query}"', solution(other, steps[other.visit])
    own = list(steps[task.visit])
    if not isinstance(check, FormCheck):
        return "picking the whole page", [
            *solution(task, own)[:-1],
            [Step("answer", element=Element("body", path="body[1]"))],
        ]
    for uses in bind(slots_of(task), own).values():
        for use in (each for each in uses if each.way == "typed"):
            own[use.step] = replace(own[use.step], value=another_value(own[use.step].value))
            return f'typing "{own[use.step].value}"', solution(task, own)
    entries = index.timelines[task.visit].entries
    last = min(
        (each.step for each in entries if each.step and each.call.method == check.targets[-1].endpoint.split()[0]),
        default=1,
    )
    return "stopping short of the submission", solution(task, own[:last])
