"""What a job may do to a live site. Only the command that starts the server can widen it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from crowd_ui.campaigns import crowd_campaigns
from crowd_ui.workers import REQUESTER
from recorder.proxy.address_filter import host_and_port
from recorder.trust import Trust
from storage.workspace import Workspace

OWN_VISITS = ("script", "window")


@dataclass(frozen=True)
class Reach:
    """`resets` has the shell command that puts a site back, by the site's name."""

    trust: Trust = field(default_factory=Trust)
    resets: Mapping[str, str] = field(default_factory=dict)

    def trust_for(self, workspace: Workspace, site: str) -> Trust:
        """A worker may have named the site, so the only private hosts in reach are those that the requester chose."""
        hosts = set()
        for campaign in crowd_campaigns(workspace).values():
            if site in campaign.sites or site.startswith(f"{campaign.name[:25]}."):
                hosts |= {*campaign.allowed, *map(host_and_port, campaign.sites.values())}
        for visit in workspace.visits(site):
            if visit.by == REQUESTER or (visit.kind == "import" and not visit.by):
                hosts.add(host_and_port(visit.url))
            elif visit.kind in OWN_VISITS and not visit.by:  # it was captured at the terminal, with no filter
                exchanges = workspace.recording(site, only=visit).exchanges
                hosts |= {host_and_port(each.request.url) for each in exchanges if each.response}
        return replace(self.trust, private_hosts=tuple(sorted(hosts)))
