"""A language model in a worker's place. Its work is judged like anyone's, and credited to the model."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from crowd_ui.assessing import judge_submitted
from crowd_ui.assignments import HANDED_IN, Assignment, Board, Json, Unavailable
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.propose import proposal, submit_proposal
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.worker_browser import Scene, live_scene
from crowd_ui.workers import enrol
from recorder.browser.action_text import parse_steps
from recorder.browser.devices import Impossible
from recorder.browser.devtools import DevToolsError
from recorder.browser.renderings import accessibility_tree
from recorder.capture import repeat_watched
from recorder.trust import Trust
from storage.errors import WobrecError
from storage.records import codec
from storage.records.demonstration import Step
from task_builder.authoring.answer_elements import pick
from task_builder.models.client import DATA_NOTE, Model, ModelFailed, as_data
from task_builder.models.prompts import PAGE_LIMIT, Pilot

STEP_LIMIT = 20
PROPOSING = (
    "Write a question that this website can answer with one element of a page, after a search or a few clicks. "
    'Reply with JSON. "template" is the question, with each part that could change as a slot in braces. "slots" '
    'names them, and each of "rows" has a value for each slot, in that order. Give {count} rows. ' + DATA_NOTE
)


class Proposed(BaseModel, extra="forbid"):
    template: str
    slots: list[str]
    rows: list[list[str]]


class _Looked(WobrecError):
    """Ends a scene without keeping its visit."""


class Autofill:
    def __init__(self, board: Board, campaign: Campaign, model: Model, trust: Trust) -> None:
        if not campaign.sites:
            raise WobrecError("A model needs to be given its sites. Create a campaign with --site.")
        self._board, self._campaign, self._model = board, campaign, model
        self._seats = BrowserPool(board.workspace, 1, trust)
        self._worker = enrol(board.workspace, campaign, "model", model.label).id

    async def run(self, limit: int, note: Callable[[Assignment], None]) -> None:
        """An assignment that the model cannot do goes back, for people."""
        board = self._board
        try:
            for number in range(limit):
                try:
                    assignment = board.lease(
                        self._campaign,
                        self._worker,
                        board.free_kinds(self._campaign, self._worker, ["demonstrate"]) or ["propose"],
                        limited=False,
                    )
                except Unavailable:
                    break
                try:
                    await (
                        self._propose(assignment, number)
                        if assignment.kind == "propose"
                        else self._demonstrate(assignment)
                    )
                except ModelFailed:
                    raise
                except WobrecError as error:
                    board.release(assignment)
                    board.mark(assignment, "returned", str(error))
                await judge_submitted(board)
                note(board.get(assignment.id) or assignment)
        finally:
            await self._seats.aclose()

    async def _propose(self, assignment: Assignment, number: int) -> None:
        campaign, page = self._campaign, ""
        site, url = list(campaign.sites.items())[number % len(campaign.sites)]
        with suppress(_Looked):
            async with live_scene(
                self._seats, campaign, replace(assignment, given={"site": site, "url": url})
            ) as scene:
                await repeat_watched(scene.driver, scene.watcher, Step("load", value=url))
                page = accessibility_tree((await scene.driver.look()).dom)[:PAGE_LIMIT]
                raise _Looked
        taken = [each.result["template"] for each in self._board.all(HANDED_IN, campaign=campaign.name, kind="propose")]
        existing = as_data("\n".join(taken[-30:]))
        asked = f"{as_data(page)}\n\nThis is question {number + 1}. These exist already:\n{existing}"
        guide = PROPOSING.replace("{count}", str(campaign.least_values))
        made = await asyncio.to_thread(
            self._model.fill, Proposed, [{"role": "system", "content": guide}, {"role": "user", "content": asked}]
        )
        rows = [dict(zip(made.slots, row, strict=False)) for row in made.rows]
        submit_proposal(self._board, assignment, proposal(campaign, url, made.template, rows))

    async def _demonstrate(self, assignment: Assignment) -> None:
        async with live_scene(self._seats, self._campaign, assignment) as scene:
            result = await self._find_answer(scene, assignment.given["query"])
        self._board.submit(assignment, result | {"visit": scene.visit.id})

    async def _find_answer(self, scene: Scene, query: str) -> Json:
        pilot, driver = Pilot(self._model, "answer"), scene.driver
        error = await repeat_watched(driver, scene.watcher, Step("load", value=scene.url))
        for _ in range(STEP_LIMIT):
            view = await driver.look()
            if (action := await asyncio.to_thread(pilot.next, query, view.url, view.dom, error)) is None:
                break
            try:
                step = parse_steps(action)[0]
                if step.kind == "answer":
                    picked = await pick(driver.window.tab, step.uid or "")
                    return {"picked": codec.plain(picked), "text": picked.found.text}
                error = await repeat_watched(driver, scene.watcher, step)
            except (Impossible, DevToolsError, IndexError) as refusal:
                error = str(refusal)
        raise WobrecError("The model picked no answer.")
