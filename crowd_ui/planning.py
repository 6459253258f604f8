"""Making a campaign, with its first assignments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

from babel.numbers import is_currency

from crowd_ui.assignments import Board, Offer
from crowd_ui.campaigns import Campaign, all_campaigns, put_campaign
from crowd_ui.kinds.solve import solved_by
from recorder.capture import complete_url, name_for
from storage.errors import WobrecError
from storage.workspace import DEVICE_NAME, SITE_NAME, Workspace

MARKERS = 2  # workers for each report


class BadTerms(WobrecError):
    """`term` is the field of `Campaign` that is at fault. The message names no flag, so that a page can show it."""

    def __init__(self, term: str, message: str) -> None:
        super().__init__(message)
        self.term = term


def create_campaign(
    workspace: Workspace, terms: Campaign, sites: Sequence[str], gold: Sequence[str], count: int
) -> Campaign:
    """Checks the terms, and stores the campaign with its first assignments.

    `sites` are recorded sites' names, or URLs. `count` is how many proposals and dialogues are wanted.
    """
    if not SITE_NAME.fullmatch(terms.name):
        raise BadTerms(
            "name", f'"{terms.name}" cannot name a campaign. Use up to 80 letters, digits, ".", "-" and "_".'
        )
    if device := DEVICE_NAME.fullmatch(terms.name):  # the sites that workers name start with the campaign's name
        raise BadTerms(
            "name",
            f'"{terms.name}" cannot name a campaign, because Windows keeps "{device[1]}" for a device. '
            f"Choose another, such as: campaign-{terms.name}",
        )
    if terms.name in all_campaigns(workspace):
        raise BadTerms("name", f'The campaign "{terms.name}" exists. Choose another name.')
    if ("propose" in terms.kinds) != ("demonstrate" in terms.kinds):
        raise BadTerms("kinds", "Proposed questions are what gets demonstrated. Choose both propose and demonstrate.")
    if not is_currency(terms.currency):
        raise BadTerms(
            "currency", f'"{terms.currency}" is no currency. Give its three-letter code, such as USD or GBP.'
        )
    if "dialogue" in terms.kinds and not sites:
        raise BadTerms("sites", "A dialogue needs a site to start on. Name one.")
    gold_tasks = [workspace.tasks.get(each) for each in gold]
    for task in gold_tasks:
        if not solved_by(task):
            raise BadTerms(
                "gold",
                f"Task {task.id} cannot be gold. Use one that is done on the site, or whose answer can be picked.",
            )
    starts = dict(_site(workspace, each) for each in sites)
    campaign = replace(terms, sites=starts, gold=tuple(f"{solved_by(task)}:{task.id}" for task in gold_tasks))
    if not (offers := list(_first_offers(workspace, campaign, gold, count))):
        raise BadTerms(
            "sites",
            "That campaign would have no assignments. Name a site with tasks or reports, or have workers propose.",
        )
    put_campaign(workspace, campaign)
    Board(workspace).offer(campaign.name, offers)
    return campaign


def _site(workspace: Workspace, given: str) -> tuple[str, str]:
    """The name and the start URL of a site that was given by either."""
    sites = workspace.sites()
    looks_like_url = any(sign in given for sign in ".:/")
    if given in sites or not looks_like_url:
        return given, workspace.start_url(given)
    url = complete_url(given)
    return next((name for name, start in sites.items() if start == url), name_for(url)), url


def _first_offers(workspace: Workspace, campaign: Campaign, gold: Sequence[str], count: int) -> Iterator[Offer]:
    """The assignments that need no other to come first."""
    if "propose" in campaign.kinds:
        for number in range(count):
            yield "propose", f"proposal-{number}", {}
    if "dialogue" in campaign.kinds:
        for number, (site, url) in zip(range(count), cycle(campaign.sites.items())):
            for role in ("instruct", "navigate"):
                yield role, f"dialogue-{number}#{role}", {"site": site, "url": url}
    for site in campaign.sites:
        failing = workspace.tasks.failing(site)
        for task in workspace.tasks.all(site):
            kind = solved_by(task)
            if kind in campaign.kinds and task.id not in gold and task.id not in failing and not task.held:
                yield kind, f"{task.id}#1", {"task": task.id}
    if "annotate" in campaign.kinds:
        for report in workspace.reports.all():
            if not campaign.sites or report.site in campaign.sites:
                for number in range(MARKERS):
                    yield "annotate", f"{report.id}#{number}", {"report": report.id}
