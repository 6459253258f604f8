"""Drafting a campaign's study on Prolific, and what publishing it would cost."""

from dataclasses import dataclass, replace

from crowd_ui.campaigns import Campaign, put_campaign
from crowd_ui.recruiters.prolific import Prolific
from storage.errors import WobrecError
from storage.workspace import Workspace


@dataclass(frozen=True)
class Quote:
    """A campaign with a draft study. Publishing costs `cents` at once, and up to `bonus_cents` later."""

    campaign: Campaign
    cents: int
    bonus_cents: int


def draft_study(
    workspace: Workspace, campaign: Campaign, *, url: str, places: int, minutes: int, cents: int, at_once: int
) -> Quote:
    """Makes or rewrites the draft, and notes it in the campaign. `cents` is one participant's fixed reward."""
    prolific = Prolific()
    if campaign.study and prolific.study(campaign).get("status") != "UNPUBLISHED":
        raise WobrecError(f'"{campaign.name}" is published already, as study {campaign.study}. Add places on Prolific.')
    entry_url = f"{url.rstrip('/')}/join/{campaign.invite}/prolific"
    study = prolific.draft(campaign, entry_url, places, minutes, cents, at_once)
    campaign = replace(campaign, study=study, study_cents=cents)
    put_campaign(workspace, campaign)
    most_earned = campaign.per_worker * campaign.cents
    return Quote(
        campaign,
        cents=prolific.study(campaign).get("total_cost") or places * cents,
        bonus_cents=places * max(0, most_earned - cents),
    )
