"""A campaign whose workers hand in scripted results with no browser. Each result holds a word that no other does.

Only drafting and verifying a task, which need a browser, are replaced. `test_deletion_journey` does those for real.
"""

import asyncio
import itertools
import json
import time
from dataclasses import replace

from crowd_ui import assessing
from crowd_ui.assignments import Board
from crowd_ui.campaigns import Campaign, put_campaign
from crowd_ui.kinds import demonstrate
from crowd_ui.workers import enrol, set_state
from storage.records.demonstration import Demonstration, Element, Step, Utterance
from storage.records.http import Exchange, Miss, Request, Response
from storage.records.recording import Conditions
from storage.records.reports import Report
from storage.records.tasks import Task, Verification
from task_builder.checks.answer import AnswerCheck
from task_builder.export.collected import export_collected
from task_builder.export.export import CONVERSIONS, Selection, export
from task_builder.export.splits import Splitter
from task_builder.verification.verifier import Verifier
from tests.support.bundles import HOME, NEVER
from tests.support.every_byte import every_byte

FORMS = ("folder", *CONVERSIONS, "weblinx", "factgenie")
KINDS = ("propose", "demonstrate", "fill", "check", "annotate")
ANSWER = AnswerCheck("#year", (Element("td", text="1922"),), ("1922",), f"{HOME}/")


class Trusting(Verifier):
    async def verify_site(self, published, ids, *_):
        return {each: Verification("") for each in ids}


async def stored_task(workspace, site, draft, provenance, campaign="", held=""):
    query = draft.template.format(**draft.values)
    check = ANSWER if workspace.visit(draft.visit).last else NEVER
    task = Task(f"t{draft.visit}", site, draft.visit, query, draft.template, dict(draft.values), check)
    workspace.tasks.put(task := replace(task, provenance=provenance, campaign=campaign, held=held))
    return task, ""


class Bench:
    """The site has the requester's tasks "form" and "question", and the report "report"."""

    def __init__(self, workspace, monkeypatch, folder, **terms):
        monkeypatch.setattr(demonstrate, "verified_task", stored_task)
        self.workspace, self.board, self._folder = workspace, Board(workspace), folder
        self._numbers = itertools.count(1000)
        self.campaign = Campaign("pilot", **{"kinds": KINDS, "sites": {"site": f"{HOME}/"}, "invite": "key"} | terms)
        put_campaign(workspace, self.campaign)
        own = self.visit("script", "", "Emma")
        for name, check in (("form", NEVER), ("question", ANSWER)):
            workspace.tasks.put(Task(name, "site", own.id, f"The {name}", f"The {name}", {}, check))
        workspace.reports.put(Report("report", "site", "Emma", "[]", "Emma is short.", "model:mock"))

    def word(self):
        return f"word{next(self._numbers)}x"

    def join(self):
        set_state(self.board, worker := enrol(self.workspace, self.campaign, "invite").id, "qualified")
        return worker

    def offer(self, kind, subject="", **given):
        self.board.offer("pilot", [(kind, f"{subject or self.word()}#1", given)])

    def take(self, worker, *kinds):
        return self.board.lease(self.campaign, worker, list(kinds))

    def state(self, assignment):
        return self.board.get(assignment.id).state

    def open_kinds(self):
        return self.board.free_kinds(self.campaign, "newcomer", KINDS)

    def visit(self, kind, by, word, finished=True, **fields):
        """The word is typed, sent, and shown in a page and in an observation."""
        workspace, now = self.workspace, time.time()
        visit = workspace.add_visit("site", kind, f"{HOME}/", Conditions(now), by)
        node = {"uid": "e1", "parent": "", "tag": "p", "role": "", "name": "", "text": word, "value": "", "state": []}
        node |= {"box": [0, 0, 9, 9], "visible": True, "covered": False, "id": "", "classes": ""}
        dom = workspace.blobs.put(json.dumps([node]).encode())
        typing = Step("text_input", uid="e1", value=word, at=now + 1, dom=dom, url=f"{HOME}/")
        workspace.add_demonstration(visit, Demonstration((Step("load", value=f"{HOME}/", at=now), typing)))
        if kind != "attempt":
            page = Response(200, (("Content-Type", "text/html"),), workspace.blobs.put(f"<p>{word}".encode()))
            workspace.add_exchanges(visit, [Exchange(Request("GET", f"{HOME}/?q={word}"), page, now, now)])
        return workspace.update_visit(replace(visit, finished=finished, **fields))

    def hand_in(self, held, **result):
        """Returns its word. `result` overrules what a good worker would hand in."""
        word, by = self.word(), f"worker:{held.worker}"
        if "problem" in result:
            result = {"note": word} | result
        elif held.kind == "propose":
            rows = [{"x": "a"}, {"x": "b"}]
            result = {"site": "site", "url": f"{HOME}/", "template": f"Who is {word} {{x}}?", "rows": rows} | result
        elif held.kind == "annotate":
            result = {"spans": [{"start": 0, "text": "Emma", "type": 0, "reason": word}]}
        elif held.kind == "demonstrate":
            is_question = held.given.get("goal") != "do"
            visit = self.visit("crowd", by, word, last=Step("noop") if is_question else None)
            result = {"visit": visit.id, "text": "1922" if is_question else ""} | result
        else:
            result = {"success": True, "reward": 1, "text": "1922" if held.kind == "check" else ""} | result
            task = self.workspace.tasks.get(held.given["task"])
            visit = self.visit("attempt", by, word, result["success"], task=task.id, query=task.query)
            miss = Miss(Request("GET", f"{HOME}/suggest?q={word[:-1]}"), "unrecorded", home=task.visit)
            self.workspace.misses.add("site", [(visit.id, miss)], author=by)
            self.visit("patch", by, word)  # what was filled from the live site
            result["visit"] = visit.id
        self.board.submit(held, result)
        return word

    def assess(self):
        asyncio.run(assessing.assess_submitted(self.board))

    def do(self, kind, worker=None, **result):
        """A worker, by default a new one, does the next of this kind. Returns it as assessed, and its word."""
        held = self.take(worker or self.join(), kind)
        word = self.hand_in(held, **result)
        self.assess()
        return self.board.get(held.id), word

    def crowd_task(self, **proposed):
        """A proposal and its one demonstration, each with its word."""
        self.offer("propose")
        proposal = self.do("propose", rows=[{"x": "a"}], **proposed)
        return proposal, self.do("demonstrate")

    def dialogue(self):
        """Its two halves, and the word that the instructor said."""
        word, halves = self.word(), []
        for role in ("instruct", "navigate"):
            self.offer(role)
            halves.append(self.take(self.join(), role))
        lines = (Utterance(time.time(), "instructor", f"Look for {word}"),)
        visit = self.visit("crowd", f"worker:{halves[1].worker}", "Ulysses", utterances=lines)
        self.workspace.tasks.put(Task(f"t{visit.id}", "site", visit.id, lines[0].text, lines[0].text, {}, ANSWER))
        for half in halves:
            self.board.mark(half, "accepted", visit=visit.id, instructor=halves[0].worker)
        return *halves, word

    def exported(self, *forms):
        """Every byte of the exports in these formats, by default all."""
        found = []
        for form in forms or FORMS:
            out = self._folder / f"export{next(self._numbers)}.{form}"
            if form in ("weblinx", "factgenie"):
                export_collected(self.workspace, out, form, (), (), False)
            else:
                asyncio.run(export(Trusting(self.workspace), out, form, Selection(), Splitter()))
            found.append(every_byte(out))
        return b"\n".join(found).decode("latin-1")

    def stored(self):
        return every_byte(self.workspace.folder).decode("latin-1")
