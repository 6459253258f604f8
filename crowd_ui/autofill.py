"""A language model in a worker's place. Its work is assessed like anyone's, and credited to the model."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel

from crowd_ui.assessing import assess_submitted
from crowd_ui.assignments import HANDED_IN, Assignment, Board, Json, Unavailable
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.demonstrate import is_to_do
from crowd_ui.kinds.propose import proposal, submit_proposal
from crowd_ui.streaming.browser_pool import BrowserPool
from crowd_ui.streaming.worker_browser import WorkerBrowser, live_browser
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

log = logging.getLogger(__name__)

STEP_LIMIT = 20
TEMPLATES_SHOWN = 30  # the latest proposals, so that the model does not repeat them
PROPOSING = (
    "Write a question that this website can answer with one element of a page, after a search or a few clicks. "
    'Reply with JSON. "template" is the question, with each part that could change as a slot in braces. "slots" '
    'names them, and each of "rows" has a value for each slot, in that order. Give {count} rows. ' + DATA_NOTE
)


class Proposed(BaseModel, extra="forbid"):
    """The model's reply when it is asked for a question."""

    template: str
    slots: list[str]
    rows: list[list[str]]


class _Looked(WobrecError):
    """Raised to close a browser without keeping its visit."""


class Autofill:
    """Leases a campaign's proposals and demonstrations, and has a model do them."""

    def __init__(self, board: Board, campaign: Campaign, model: Model, trust: Trust) -> None:
        if not campaign.sites:
            raise WobrecError("A model needs to be given its sites. Create a campaign with --site.")
        self._board = board
        self._campaign = campaign
        self._model = model
        self._browsers = BrowserPool(board.workspace, 1, trust)
        self._worker = enrol(board.workspace, campaign, "model", model.label).id

    async def run(self, limit: int, note: Callable[[Assignment], None]) -> None:
        """Does up to `limit` assignments, and tells `note` of each. What the model cannot do goes back to people."""
        board = self._board
        try:
            for number in range(limit):
                kinds = board.free_kinds(self._campaign, self._worker, ["demonstrate"]) or ["propose"]
                try:
                    assignment = board.lease(self._campaign, self._worker, kinds, limited=False)
                except Unavailable:
                    log.debug("Stopped after %d assignments: no more are free", number)
                    break
                try:
                    if assignment.kind == "propose":
                        await self._propose(assignment, number)
                    else:
                        await self._demonstrate(assignment)
                except ModelFailed:
                    raise
                except WobrecError as error:
                    board.release(assignment)
                    board.mark(assignment, "returned", str(error))
                await assess_submitted(board)
                note(board.get(assignment.id) or assignment)
        finally:
            await self._browsers.aclose()

    async def _propose(self, assignment: Assignment, number: int) -> None:
        campaign = self._campaign
        site, url = list(campaign.sites.items())[number % len(campaign.sites)]
        page = await self._read_page(replace(assignment, given={"site": site, "url": url}))
        taken = [
            each.result.get("template", "")
            for each in self._board.all(HANDED_IN, campaign=campaign.name, kind="propose")
        ]
        existing = as_data("\n".join(taken[-TEMPLATES_SHOWN:]))
        asked = f"{as_data(page)}\n\nThis is question {number + 1}. These exist already:\n{existing}"
        guide = PROPOSING.replace("{count}", str(campaign.least_values))
        made = await asyncio.to_thread(
            self._model.fill, Proposed, [{"role": "system", "content": guide}, {"role": "user", "content": asked}]
        )
        rows = [dict(zip(made.slots, row, strict=False)) for row in made.rows]
        submit_proposal(self._board, assignment, proposal(campaign, url, made.template, rows))

    async def _read_page(self, assignment: Assignment) -> str:
        """The start page as text. The visit is not kept."""
        page = ""
        with suppress(_Looked):
            async with live_browser(self._browsers, self._campaign, assignment) as browser:
                await repeat_watched(browser.driver, browser.watcher, Step("load", value=browser.url))
                view = await browser.driver.look()
                page = accessibility_tree(view.dom)[:PAGE_LIMIT]
                raise _Looked
        return page

    async def _demonstrate(self, assignment: Assignment) -> None:
        if is_to_do(assignment):
            raise WobrecError("A model only answers questions. Things to do are left to people.")
        async with live_browser(self._browsers, self._campaign, assignment) as browser:
            result = await self._find_answer(browser, assignment.given["query"])
        self._board.submit(assignment, result | {"visit": browser.visit.id})

    async def _find_answer(self, browser: WorkerBrowser, query: str) -> Json:
        pilot = Pilot(self._model, "answer")
        driver = browser.driver
        error = await repeat_watched(driver, browser.watcher, Step("load", value=browser.url))
        for _ in range(STEP_LIMIT):
            view = await driver.look()
            if (action := await asyncio.to_thread(pilot.next, query, view.url, view.dom, error)) is None:
                break
            try:
                step = parse_steps(action)[0]
                if step.kind in ("done", "infeasible"):
                    break
                if step.kind == "answer":
                    picked = await pick(driver.window.tab, step.uid or "")
                    return {"picked": codec.plain(picked), "text": picked.found.text}
                error = await repeat_watched(driver, browser.watcher, step)
            except (Impossible, DevToolsError, IndexError) as refusal:
                error = str(refusal)
        raise WobrecError("The model picked no answer.")
