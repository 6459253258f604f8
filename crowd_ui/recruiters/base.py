"""What a recruiter does, and the default one: invite links, with completion codes."""

from collections.abc import Mapping

from crowd_ui.campaigns import Campaign
from storage.errors import WobrecError
from storage.records.crowd import Worker


class Refused(WobrecError):
    """The platform said no, so nothing happened there. After any other error, that is unknown."""


class Recruiter:
    """With invite links no money moves here: the requester pays by code, and we only note the payment."""

    def admit(self, campaign: Campaign, entry: Mapping[str, str]) -> tuple[str, str]:
        """The participant and their submission, from the entry link's parameters."""
        return "", ""

    def completion(self, campaign: Campaign, worker: Worker) -> tuple[str, str]:
        """A code, and where to take it."""
        return worker.code, ""

    def fixed_cents(self, campaign: Campaign) -> int:
        """What `approve` pays. Earnings beyond it are a bonus."""
        return 0

    def obstacle(self, campaign: Campaign, worker: Worker) -> str:
        """Why the platform's record does not allow paying this worker now."""
        return ""

    def approve(self, campaign: Campaign, worker: Worker) -> None:
        """Must be safe to repeat."""

    def bonus(self, campaign: Campaign, worker: Worker, cents: int) -> None:
        """Is never repeated."""
