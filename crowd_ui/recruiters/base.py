"""What a recruiter does, and the default one: invite links, with completion codes."""

from collections.abc import Mapping
from typing import Literal

from crowd_ui.campaigns import Campaign
from storage.errors import WobrecError
from storage.records.crowd import Worker

# Why a worker leaves with nothing handed in.
Parting = Literal["screened out", "no work"]
PARTING_WORDS: dict[Parting, str] = {
    "screened out": "The questions after the tutorial were not answered correctly.",
    "no work": "No task was handed in.",
}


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

    def parting(self, campaign: Campaign, worker: Worker, cause: Parting) -> tuple[str, str]:
        """What to tell a worker who has handed nothing in, and where they should go, if anywhere."""
        return "You handed in no task, so there is no completion code.", ""

    def with_present_terms(self, campaign: Campaign) -> Campaign:
        """The campaign, with any terms that have been changed on the platform."""
        return campaign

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
