"""Drafting a campaign's study on Prolific, and what publishing it would cost."""

import secrets
from dataclasses import dataclass, replace

from crowd_ui.campaigns import Campaign, put_campaign
from crowd_ui.recruiters.base import PARTING_WORDS
from crowd_ui.recruiters.prolific import Prolific, terms_of
from storage.errors import WobrecError
from storage.workspace import Workspace

MINUTES_EACH = 2  # our guess at how long an assignment takes
LEAST_HOURLY_CENTS = {"GBP": 600, "USD": 800}  # for a study that does not state Prolific's minimum


@dataclass(frozen=True)
class Quote:
    """A campaign with a draft study. Publishing costs `cents` at once, and up to `bonus_cents` later."""

    campaign: Campaign
    cents: int
    bonus_cents: int
    warnings: list[str]


def draft_study(
    workspace: Workspace, campaign: Campaign, *, url: str, places: int, minutes: int, cents: int, at_once: int
) -> Quote:
    """Makes or rewrites the draft, and notes it in the campaign. `cents` is one participant's fixed reward."""
    prolific = Prolific()
    if campaign.study and prolific.study(campaign).get("status") != "UNPUBLISHED":
        raise WobrecError(f'"{campaign.name}" is published already, as study {campaign.study}. Add places on Prolific.')
    entry_url = f"{url.rstrip('/')}/join/{campaign.invite}/prolific"
    codes: dict[str, str] = {cause: secrets.token_hex(4).upper() for cause in PARTING_WORDS}
    campaign = replace(campaign, study_cents=cents, parting_codes=codes | campaign.parting_codes)
    campaign = replace(campaign, study=prolific.draft(campaign, entry_url, places, minutes, cents, at_once))
    put_campaign(workspace, campaign)  # at once, so that a failure below leaves no draft that we do not know
    study = prolific.study(campaign)
    campaign = terms_of(campaign, study)
    put_campaign(workspace, campaign)
    least_hourly = int(study.get("minimum_reward_per_hour") or LEAST_HOURLY_CENTS.get(campaign.currency, 800))
    most_earned = campaign.per_worker * campaign.cents
    return Quote(
        campaign,
        cents=study.get("total_cost") or places * cents,
        bonus_cents=places * max(0, most_earned - cents),
        warnings=_underpayment(campaign, minutes, least_hourly),
    )


def _underpayment(campaign: Campaign, minutes: int, least_hourly: int) -> list[str]:
    """The ways in which the study can fall under Prolific's hourly minimum, for which only the fixed reward counts."""
    minimum = f"under Prolific's minimum of {campaign.money(least_hourly)} an hour"
    reward = campaign.money(campaign.study_cents)
    affordable_minutes = campaign.study_cents * 60 // least_hourly
    warnings = []
    if minutes > affordable_minutes:
        warnings.append(f"{reward} for {minutes} minutes is {minimum}. Raise the reward.")
    longest = campaign.per_worker * MINUTES_EACH
    if longest > max(minutes, affordable_minutes):
        warnings.append(
            f"A worker may do {campaign.per_worker} assignments, which take about {longest} minutes, not {minutes}. "
            f"The fixed reward of {reward} is then {minimum}, whatever the bonus. "
            "Raise the minutes and the reward, or allow each worker fewer assignments."
        )
    return warnings
