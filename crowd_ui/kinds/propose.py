"""QAWoB's first step: a site, a question or a thing to do with slots, and values for them."""

import unicodedata
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from crowd_ui.assignments import PAID, Assignment, Board, Json
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import Assessment, Kind
from recorder.capture import complete_url
from recorder.proxy.address_filter import host_and_port
from replay_server.requests.keys import digest
from storage.database.assignments import AssignmentTransaction
from storage.errors import WobrecError
from storage.records import codec
from storage.workspace import check_site_name
from task_builder.dialogues.queries import words_in
from task_builder.text.templates import PIECE, Template
from task_builder.text.words import fold
from task_builder.value_files.rows import typed

URL_LIMIT = 2000
TEXT_LIMIT = 300
SLOT_LIMIT = 6
ROW_LIMIT = 20
GOALS = ("find", "do")
EXAMPLES = {"date": "2027-05-31", "number": "1250.5"}


def proposal(campaign: Campaign, url: str, wording: str, rows: Sequence[Mapping[str, str]], goal: str = "find") -> Json:
    """Validates what was proposed, and returns it as a result. Errors are worded for the worker."""
    url = complete_url(url[:URL_LIMIT])
    wording = " ".join(wording.split())
    template = Template.parse(wording)
    if goal not in GOALS:
        raise WobrecError("Choose whether this is a question, or something to do.")
    offered_hosts = {host_and_port(start) for start in campaign.sites.values()}
    if urlsplit(url).username or (offered_hosts and host_and_port(url) not in offered_hosts):
        raise WobrecError("Choose one of the sites that are offered, with no user name in its address.")
    if not 1 <= len(template.slots) <= SLOT_LIMIT:
        raise WobrecError(f"Select from 1 to {SLOT_LIMIT} parts of the question, and make each a slot.")
    around_slots = PIECE.sub(" ", template.text)
    if max(len(around_slots.split()), len(words_in(around_slots))) < 2:
        raise WobrecError("Write a whole question around the slots.")
    filled = [{name: " ".join(row.get(name, "").split()) for name in template.slots} for row in rows]
    by_query = {fold(template.fill(row)): row for row in filled if any(row.values())}
    distinct = list(by_query.values())
    if not all(all(row.values()) for row in distinct):
        raise WobrecError("Give every slot a value in each row.")
    if not campaign.least_values <= len(distinct) <= ROW_LIMIT:
        raise WobrecError(f"Give from {campaign.least_values} to {ROW_LIMIT} different rows of values.")
    if not all(_is_one_line(template.fill(row)) for row in distinct):
        raise WobrecError(f"Keep each question to one line of up to {TEXT_LIMIT} characters.")
    for row in distinct:
        _check_types(template, row)
    site = check_site_name(campaign.site_of(url))
    return {"site": site, "url": url, "template": wording, "rows": distinct, "goal": goal}


def _is_one_line(query: str) -> bool:
    """Joiners and marks of direction are not printable, but Persian and Hebrew are written with them."""
    return len(query) <= TEXT_LIMIT and not any(unicodedata.category(sign) in ("Cc", "Cs") for sign in query)


def _check_types(template: Template, row: Mapping[str, str]) -> None:
    for name, kind in template.types.items():
        try:
            typed(row[name], kind)
        except WobrecError:
            advice = f"Write it like this: {EXAMPLES[kind]}"
            raise WobrecError(f"“{row[name]}” in the column “{name}” is not clearly a {kind}. {advice}") from None


def submit_proposal(board: Board, assignment: Assignment, result: Json) -> None:
    """Stores a proposal unless the site has it already. "Fly to {city}?" and "fly to {place}" count as the same."""
    wording = fold(PIECE.sub(" slot ", result["template"]))
    sameness = digest(result["site"], "".join(filter(str.isalnum, wording)))

    def refuse_duplicate(stored: AssignmentTransaction) -> None:
        if stored.has_result_with(sameness, assignment.campaign, "propose", ("submitted", *PAID)):
            raise WobrecError("Somebody has already proposed this question for this site. Write another.")

    board.submit(assignment, result | {"sameness": sameness}, refuse_duplicate)


class Propose(Kind):
    """The worker writes a template and rows of values. Each row opens a demonstration."""

    name = "propose"
    title = "Write a question or request"
    page = "propose"
    advice = "Think of something that people look up or do on a website, and mark the words that could change."

    def submit(self, board: Board, campaign: Campaign, assignment: Assignment, form: Mapping[str, str]) -> None:
        rows = codec.parse(list[dict[str, str]], form.get("rows") or "[]", "The table of values")
        result = proposal(campaign, form.get("url", ""), form.get("template", ""), rows, form.get("goal", "find"))
        submit_proposal(board, assignment, result)

    async def assess(self, board: Board, campaign: Campaign, assignment: Assignment) -> Assessment:
        result = assignment.result
        template = Template.parse(result["template"])
        common = {name: result[name] for name in ("site", "url", "template")} | {"proposer": assignment.worker}
        common["goal"] = result.get("goal", "find")
        offers = (
            ("demonstrate", f"{assignment.id}/{place}#1", common | {"values": row, "query": template.fill(row)})
            for place, row in enumerate(result["rows"])
        )
        board.offer(campaign.name, offers)
        return Assessment()
