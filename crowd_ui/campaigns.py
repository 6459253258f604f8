"""A campaign: which assignments there are, on which sites, and on what terms."""

import secrets
from dataclasses import dataclass, field

from sqlmodel import select

from recorder.capture import name_for
from recorder.proxy.address_filter import AddressFilter, host_and_port
from storage.database.tables import CampaignRow
from storage.errors import unknown
from storage.records import codec
from storage.workspace import Workspace

SOLO = "_solo"  # holds the requester's own recordings; no other campaign can have this name
CONSENT = (
    "You will do short tasks on websites, in a browser that runs on our server. Everything you type and click in it "
    "is recorded, with the pages it shows and what you write in chats, and may be published as research data under a "
    "pseudonym. Do not enter your own passwords or personal details. You can stop at any time and are paid for what "
    "you have submitted. You can have your data deleted, from the last page or by asking the requester."
)


@dataclass(frozen=True)
class Campaign:
    """`sites` has start URLs by name; with none, workers name public sites. `cents` is the pay for an assignment.

    `study`, `study_cents` and `code` are the recruiter's study, its fixed reward and its completion code.
    """

    name: str
    kinds: tuple[str, ...] = ()
    sites: dict[str, str] = field(default_factory=dict)
    allowed: tuple[str, ...] = ()
    gold: tuple[str, ...] = ()
    least_values: int = 2
    per_worker: int = 20
    lease_minutes: float = 20
    cents: int = 30
    consent: str = CONSENT
    device: str = "desktop"
    invite: str = field(default_factory=lambda: secrets.token_urlsafe(12))
    code: str = field(default_factory=lambda: secrets.token_hex(4).upper())
    study: str = ""
    study_cents: int = 0
    allow_writes: bool = True  # a campaign that was stored without it was made when workers could submit any form

    @property
    def gate(self) -> AddressFilter:
        return AddressFilter((*self.allowed, *map(host_and_port, self.sites.values())))

    def site_of(self, url: str) -> str:
        """A listed site's name for any page on its host, and otherwise one that keeps strangers out of other sites."""
        listed = [name for name, start in self.sites.items() if host_and_port(start) == host_and_port(url)]
        return next(
            (name for name in listed if self.sites[name] == url),
            listed[0] if listed else f"{self.name[:25]}.{name_for(url)[:50].strip('-.')}",
        )


def all_campaigns(workspace: Workspace) -> dict[str, Campaign]:
    with workspace.database.reading() as session:
        found = [codec.parse(Campaign, record) for record in session.exec(select(CampaignRow.record))]
    return {each.name: each for each in sorted(found, key=lambda each: each.name)}


def campaign_named(workspace: Workspace, name: str) -> Campaign:
    if name not in (known := all_campaigns(workspace)):
        raise unknown("campaign", name, known, "wobrec crowd status")
    return known[name]


def put_campaign(workspace: Workspace, campaign: Campaign) -> None:
    with workspace.database.writing() as session:
        session.merge(CampaignRow(name=campaign.name, record=codec.dump(campaign)))
