"""A campaign: which assignments there are, on which sites, and on what terms."""

import secrets
from dataclasses import dataclass, field
from decimal import Decimal

from babel.numbers import format_currency

from recorder.capture import name_for
from recorder.proxy.address_filter import AddressFilter, host_and_port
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
    """The terms of a campaign.

    `sites` has start URLs by name; with none, workers name public sites. `allowed` has the private hosts that their
    browser may also reach. Each of `gold` is "KIND:TASK". `cents` is the pay for an assignment, in hundredths of
    `currency`. `study`, `study_cents` and `code` are the recruiter's study, its fixed reward and its completion code.
    `parting_codes` has its codes for those who leave with nothing to hand in, by the cause.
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
    currency: str = "USD"
    parting_codes: dict[str, str] = field(default_factory=dict)

    def money(self, cents: int) -> str:
        """An amount with its currency, such as "$1.50"."""
        return format_currency(Decimal(cents) / 100, self.currency, locale="en", currency_digits=False)

    @property
    def lease_seconds(self) -> float:
        return 60 * self.lease_minutes

    @property
    def address_filter(self) -> AddressFilter:
        return AddressFilter((*self.allowed, *map(host_and_port, self.sites.values())))

    def site_of(self, url: str) -> str:
        """The name of the site in which a visit to `url` is stored.

        A page on a listed site's host belongs to that site. Any other gets the campaign's name in front, as in
        "pilot.example.com", so that a stranger cannot add to the requester's own sites.
        """
        on_host = [name for name, start in self.sites.items() if host_and_port(start) == host_and_port(url)]
        for name in on_host:
            if self.sites[name] == url:
                return name
        if on_host:
            return on_host[0]
        return f"{self.name[:25]}.{name_for(url)[:50].strip('-.')}"  # a site's name has at most 80 characters


def all_campaigns(workspace: Workspace) -> dict[str, Campaign]:
    found = [codec.parse(Campaign, record) for record in workspace.campaigns.all()]
    return {each.name: each for each in sorted(found, key=lambda each: each.name)}


def campaign_named(workspace: Workspace, name: str) -> Campaign:
    if name not in (known := all_campaigns(workspace)):
        raise unknown("campaign", name, known, "wobrec crowd status")
    return known[name]


def put_campaign(workspace: Workspace, campaign: Campaign) -> None:
    workspace.campaigns.put(campaign.name, codec.dump(campaign))


def crowd_campaigns(workspace: Workspace) -> dict[str, Campaign]:
    """All but the one that holds the requester's own recordings."""
    return {name: campaign for name, campaign in all_campaigns(workspace).items() if name != SOLO}
