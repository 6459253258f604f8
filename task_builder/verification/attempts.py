"""Verifying one task offline: the demonstration and its harmless variations succeed, and wrong attempts do not."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from recorder.browser.devtools import BrowserLost
from recorder.browser.overlay import Action
from replay_server.index.index import Index
from replay_server.requests.keys import digest
from storage.records.demonstration import Step
from storage.records.tasks import Task, Verification
from storage.workspace import Workspace
from task_builder.auditing.coverage import miss_avoiding_flags
from task_builder.authoring.demonstrated import Demonstrated
from task_builder.authoring.destinations import last_move
from task_builder.authoring.drafts import slots_of
from task_builder.checks.base import Score, Solution, WrongAttempt, check_of, explain
from task_builder.checks.form import FormCheck
from task_builder.models.client import ModelFailed
from task_builder.running.oracle import Follower, as_actions, follow, play, solution
from task_builder.running.task_runner import Outcome, TaskRunner
from task_builder.verification.attacks import attacks_on
from task_builder.verification.evidence import Scene
from task_builder.verification.proofs import Proofs

log = logging.getLogger(__name__)

SEEDS = (0, 1, 2)
TRIES = 2  # when Chromium crashes, or a model does not answer
WRONG_TRIES = 3  # wrong attempts that are begun, until one can be carried out
TOO_LAX = explain("a wrong attempt to fail", "a success", "the check demands too little")
TOO_STRICT = explain("a harmless variation to succeed", "a failure", "the check demands too much")


def goal(task: Task) -> str:
    """The same for two tasks that one demonstration would solve."""
    return digest(task.check.kind, check_of(task).goal())


def rival_of(task: Task, siblings: Sequence[Task]) -> Task | None:
    """The next sibling with the same template and another goal. Its demonstration is a wrong attempt at the task."""
    place = next((place for place, each in enumerate(siblings) if each.id == task.id), 0)
    others = (*siblings[place + 1 :], *siblings[:place])
    alike = (each for each in others if each.template == task.template and each.check.kind == task.check.kind)
    return next((each for each in alike if goal(each) != goal(task)), None)


async def verify_task(
    workspace: Workspace, runner: TaskRunner, proofs: Proofs, task: Task, siblings: list[Task], fingerprint: str
) -> Verification:
    """Plays the attempts at one task. `siblings` are the site's sound tasks, of which one may be a wrong attempt."""
    cause = ""
    rival = rival_of(task, siblings)
    for _ in range(TRIES):
        attempts = _Attempts(runner, proofs.index, task)
        try:
            with proofs.tracing(runner) as episodes:
                failure = await attempts.first_failure(rival)
        except (BrowserLost, ModelFailed) as lost:
            log.debug("The verification of task %s was interrupted: %s", task.id, type(lost).__name__)
            cause = str(lost)
            await runner.abandon()
        else:
            evidence = attempts.scene.keep(workspace, task.site) if failure and attempts.scene else None
            flags, proof = tuple(attempts.flags), proofs.keep(task, rival, episodes)
            return Verification(fingerprint, failure, attempts.rewards, flags, evidence=evidence, proof=proof)
    # With no fingerprint, the task is tried again next time.
    return Verification("", f"it could not be verified, which says nothing of the task: {cause}", was_interrupted=True)


class _Attempts:
    """Plays right and wrong attempts at a task, and keeps their rewards, the flags, and the scene of a failure."""

    def __init__(self, runner: TaskRunner, index: Index, task: Task) -> None:
        self.rewards: dict[str, float] = {}
        self.flags: list[str] = []
        self.scene: Scene | None = None
        self._runner = runner
        self._index = index
        self._task = task
        self._check = check_of(task)

    async def first_failure(self, rival: Task | None) -> str | None:
        has_demonstration = self._check.page_protocol is None
        if not has_demonstration:
            self.flags.append("no demonstration: shown only to start, and not to reward doing nothing")
        elif failure := await self._demonstration_failure():
            return failure
        await self._runner.reset(self._task, self._index, 0)
        await self._flag_giveaways()
        if (await self._play("nothing", [])).score.success:
            self.scene = await Scene.of(self._runner, TOO_LAX)
            return "doing nothing solves it"
        if not has_demonstration:
            return None
        if failure := await self._wrong_attempt_failure(rival):
            return failure
        self.flags += await miss_avoiding_flags(self._runner, self._index, self._task)
        return None

    @cached_property
    def _demonstrated(self) -> Demonstrated:
        task = self._task
        return Demonstrated(self._index, task.visit, task.query, slots_of(task, self._index))

    @cached_property
    def _steps(self) -> list[Step]:
        recording, visit = self._index.recording, self._task.visit
        return recording.visit(visit).timeline(recording.steps.get(visit, ()))

    async def _demonstration_failure(self) -> str | None:
        """The first seed's episode is also the one that is attacked."""
        for seed in SEEDS:
            name = f"demonstration, seed {seed}"
            await self._runner.reset(self._task, self._index, seed)
            follower = Follower(solution(self._task, self._steps))
            outcome = self._noted(name, await follow(self._runner, follower))
            if not outcome.score.success:
                score = outcome.score if outcome.score.done else await self._runner.judge.score(has_stopped=True)
                self.scene = await Scene.of(self._runner, score.explanation)
                return f"its demonstration does not solve it with seed {seed}: {self._cause(outcome, score)}"
            if seed == SEEDS[0] and (failure := await self._attack_failure(follower)):
                return failure
        if self._runner.instructor.has_more_to_ask:
            return f'its demonstration never reaches the line "{self._runner.instructor.waiting[0].line[:80]}"'
        if self._check.is_model_judged:
            self.flags.append(f"model-judged, here by {outcome.score.judged_by}")
        return None

    async def _attack_failure(self, follower: Follower) -> str | None:
        """Call it when the demonstration has just succeeded. `follower` has the steps that it did not need."""
        if self._check.is_model_judged or self._index.recording.visit(self._task.visit).utterances:
            return None
        found: dict[str, str] = {}  # each fault, with its explanation
        if self._check.ending == "action" and (step := self._deciding_step_among(follower.steps_left)):
            found[f'stopping before "{step}" solves it too'] = TOO_LAX
        outcome = Outcome()
        while (
            self._check.ending == "action"
            and follower.steps_left
            and (action := follower.next(outcome.error)) is not None
        ):
            outcome = await self._runner.step(action)
            self._raise_if_lost(outcome)
        view = await self._runner.judge.whole_view()
        if view.left_recording:
            self.flags.append("its demonstration leaves the recording, so offline nothing after that can be judged")
        if self._check.ending == "action" and not (score := self._check.judge(view)).success:
            found[f"the demonstration's last steps undo it. {score.explanation}"] = score.explanation
        for attack in attacks_on(self._check, view, self._demonstrated):
            if self._check.judge(attack.view).success != attack.is_harmless:
                fault = f"{attack.name} {'fails' if attack.is_harmless else 'solves it too'}"
                found[fault] = TOO_STRICT if attack.is_harmless else TOO_LAX
        # Its author chose what it demands, or an earlier version did, so it stays in their exports.
        if isinstance(self._check, FormCheck) and self._check.names_requests_only:
            self.flags += list(found)[:2]
            return None
        if failure := next(iter(found), None):
            self.scene = await Scene.of(self._runner, found[failure])
        return failure

    def _deciding_step_among(self, left: Sequence[Step]) -> Step | None:
        """A step that changes a record, uses a slot, or in a task that changes nothing, leads to another page."""
        demonstrated = self._demonstrated
        writes = [each for each in demonstrated.timeline.writes if demonstrated.changes_records(each)]
        places = {each.step or 0 for each in writes if each.deliberate}
        places |= {uses[0].step for uses in demonstrated.bound.values() if uses}
        has_arrived = demonstrated.last is not None and self._runner.driver.window.tab.main.url == demonstrated.last.url
        if not writes and not has_arrived and (moved_at := last_move(demonstrated)):
            places.add(moved_at)
        deciding = [demonstrated.steps[place] for place in places]
        return next((step for step in left if any(step is each for each in deciding)), None)

    async def _wrong_attempt_failure(self, rival: Task | None) -> str | None:
        """An attempt that could not be carried out proves nothing, so the next one is tried."""
        tried = 0
        for wrong, sibling in islice(self._wrong_attempts(rival), WRONG_TRIES):
            tried += 1
            await self._runner.reset(self._task, self._index, 0)
            outcome = await self._play("wrong", as_actions(wrong.steps, wrong.ending))
            if outcome.score.success:
                self.scene = await Scene.of(self._runner, TOO_LAX)
                if sibling is None or await self._solves_its_own(sibling):
                    return f"{wrong.name} solves it too"
            if not outcome.score.success and not outcome.error:
                return None
            log.debug("Task %s: a wrong attempt showed nothing, so another is tried", self._task.id)
            del self.rewards["wrong"]
        if tried:
            self.flags.append("no wrong attempt could be carried out in the browser")
        return None

    async def _solves_its_own(self, sibling: Task) -> bool:
        """If it does not, the fault is the sibling's."""
        await self._runner.reset(sibling, self._index, 0)
        outcome = await play(self._runner, solution(sibling, self._index.recording.steps[sibling.visit]))
        return self._raise_if_lost(outcome).score.success

    def _wrong_attempts(self, rival: Task | None) -> Iterator[tuple[WrongAttempt, Task | None]]:
        """The rival's demonstration if there is one, and then this one's with a mistake in it."""
        if rival:
            name, steps = f'the demonstration of "{rival.query}"', self._index.recording.steps[rival.visit]
            yield WrongAttempt(name, steps, check_of(rival).final_steps()), rival
        yield from ((each, None) for each in self._check.wrong_attempts(self._solution()))

    def _solution(self) -> Solution:
        demonstrated = self._demonstrated
        typing = [use.step for uses in demonstrated.bound.values() for use in uses if use.way == "typed"]
        first_sent: dict[str, int] = {}
        for entry in demonstrated.timeline.entries:
            if entry.step:
                first_sent.setdefault(entry.call.method, entry.step)
        return Solution(self._task.query, demonstrated.steps, typing, first_sent, last_move(demonstrated))

    async def _play(self, name: str, actions: Sequence[list[Action]]) -> Outcome:
        return self._noted(name, await play(self._runner, actions))

    def _noted(self, name: str, outcome: Outcome) -> Outcome:
        self.rewards[name] = outcome.score.reward if outcome.score.done else 0.0
        log.debug("Task %s, attempt %r: reward %.2f", self._task.id, name, self.rewards[name])
        return self._raise_if_lost(outcome)

    def _raise_if_lost(self, outcome: Outcome) -> Outcome:
        if outcome.lost:
            raise BrowserLost(outcome.lost)
        return outcome

    def _cause(self, outcome: Outcome, score: Score) -> str:
        """Why an attempt failed, with the last request that it needed and that had no recording."""
        ending = f"it scored {score.reward:.2f}" if outcome.score.done else "the episode never ended"
        cause = outcome.error or f"{ending}. {score.explanation}"
        miss = next((miss for _, miss in reversed(self._runner.driver.episode.misses) if miss.needed), None)
        if miss is None:
            return cause
        fields = f", differing in {', '.join(each.field for each in miss.differing[:3])}" if miss.differing else ""
        return f"{cause} (missed {miss.request.method} {miss.request.url[:120]}{fields})"

    async def _flag_giveaways(self) -> None:
        if self._check.ending == "answer":
            first_screen = [node["text"] for node in (await self._runner.driver.look()).dom if node["visible"]]
            self.flags += self._check.giveaways(self._task.query, first_screen)
