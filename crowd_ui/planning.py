"""Making a campaign, with its first assignments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

from crowd_ui.assignments import Board, Json
from crowd_ui.campaigns import Campaign, all_campaigns, put_campaign
from recorder.capture import complete_url, name_for
from storage.errors import WobrecError
from storage.records.tasks import Task
from storage.workspace import SITE_NAME, Workspace
from task_builder.checks.base import check_of

SOLVED_BY = {"action": "fill", "answer": "check"}
MARKERS = 2  # workers for each report


def create_campaign(
    workspace: Workspace, terms: Campaign, sites: Sequence[str], gold: Sequence[str], count: int
) -> Campaign:
    """`sites` are recorded sites' names, or URLs. `count` is how many proposals and dialogues are wanted."""
    if not SITE_NAME.fullmatch(terms.name):
        raise WobrecError(f'"{terms.name}" cannot name a campaign. Use up to 80 letters, digits, ".", "-" and "_".')
    if terms.name in all_campaigns(workspace):
        raise WobrecError(f'The campaign "{terms.name}" exists. Choose another name.')
    if ("propose" in terms.kinds) != ("demonstrate" in terms.kinds):
        raise WobrecError(
            "Proposed questions are what gets demonstrated. Give both --kind propose and --kind demonstrate."
        )
    if "dialogue" in terms.kinds and not sites:
        raise WobrecError("A dialogue needs a site to start on. Give one with --site.")
    known = [workspace.tasks.get(each) for each in gold]
    if odd := next((task for task in known if not _solved_by(task)), None):
        raise WobrecError(f"Task {odd.id} cannot be gold. Use one with a form check or an answer check.")
    starts = dict(_site(workspace, each) for each in sites)
    campaign = replace(terms, sites=starts, gold=tuple(f"{_solved_by(task)}:{task.id}" for task in known))
    if not (offers := list(_first_offers(workspace, campaign, gold, count))):
        raise WobrecError(
            "That campaign would have no assignments. Name a --site that has tasks or reports, or add --kind propose."
        )
    put_campaign(workspace, campaign)
    Board(workspace).offer(campaign.name, offers)
    return campaign


def _solved_by(task: Task) -> str:
    """The kind of assignment in which a worker solves the task, or "" if none does."""
    check = check_of(task)
    return "" if check.page_protocol else SOLVED_BY.get(check.ending, "")


def _site(workspace: Workspace, given: str) -> tuple[str, str]:
    if given in workspace.sites() or not any(sign in given for sign in ".:/"):
        return given, workspace.start_url(given)
    url = complete_url(given)
    return next((name for name, start in workspace.sites().items() if start == url), name_for(url)), url


def _first_offers(
    workspace: Workspace, campaign: Campaign, gold: Sequence[str], count: int
) -> Iterator[tuple[str, str, Json]]:
    for number in range(count * ("propose" in campaign.kinds)):
        yield "propose", f"proposal-{number}", {}
    for number, (site, url) in zip(range(count * ("dialogue" in campaign.kinds)), cycle(campaign.sites.items())):
        for role in ("instruct", "navigate"):
            yield role, f"dialogue-{number}#{role}", {"site": site, "url": url}
    for task in (task for site in campaign.sites for task in workspace.tasks.all(site)):
        if (kind := _solved_by(task)) in campaign.kinds and task.id not in gold and not task.held:
            yield kind, f"{task.id}#1", {"task": task.id}
    for report in workspace.reports.all() if "annotate" in campaign.kinds else ():
        for number in range(MARKERS * (not campaign.sites or report.site in campaign.sites)):
            yield "annotate", f"{report.id}#{number}", {"report": report.id}
