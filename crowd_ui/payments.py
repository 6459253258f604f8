"""Working out what workers are owed, and paying it so that a retry never pays twice."""

import logging
from dataclasses import dataclass, field

from crowd_ui.assignments import Board
from crowd_ui.campaigns import Campaign
from crowd_ui.recruiters import RECRUITERS
from crowd_ui.recruiters.base import Refused
from crowd_ui.workers import Figures, figures
from storage.errors import WobrecError
from storage.records.crowd import Payment, Worker
from storage.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Due:
    """One payment to make. Its key is "WORKER/SUBMISSION/reward" or "WORKER/SUBMISSION/bonus-N"."""

    key: str
    worker: Worker
    cents: int
    is_bonus: bool


@dataclass
class Bill:
    """What a campaign owes. `review` has the workers and payments that a person must look at, each with the reason."""

    dues: list[Due] = field(default_factory=list)
    review: dict[str, str] = field(default_factory=dict)

    @property
    def cents(self) -> int:
        return sum(due.cents for due in self.dues)


def bill(board: Board, campaign: Campaign) -> Bill:
    payments = board.workspace.payments.all(campaign.name)
    everyone = figures(board, campaign)
    owed = Bill()
    for each in everyone:
        if each.worker.submission and each.submitted and not each.cents:
            owed.review[each.worker.id] = "none of their work is accepted; settle their submission on the platform"
    for each in everyone:
        if each.cents:
            _add_dues(owed, campaign, each, [payment for payment in payments if payment.worker == each.worker.id])
    return owed


def _add_dues(owed: Bill, campaign: Campaign, earned: Figures, payments: list[Payment]) -> None:
    """A worker gets the fixed reward once, and the rest as bonuses: 270 earned on a reward of 200 is a bonus of 70."""
    worker = earned.worker
    recruiter = RECRUITERS[worker.recruiter]()
    prefix = f"{worker.id}/{worker.submission}"
    dues = []

    reward = Due(f"{prefix}/reward", worker, recruiter.fixed_cents(campaign), is_bonus=False)
    if reward.cents > 0 and reward.key not in {payment.key for payment in payments}:
        dues.append(reward)

    # A bonus whose outcome is unknown counts as paid, until a person says otherwise.
    bonuses = [payment for payment in payments if "/bonus" in payment.key]
    owed.review |= {bonus.key: "it is unknown whether this was paid" for bonus in bonuses if bonus.state != "paid"}
    rest = earned.cents - reward.cents - sum(bonus.cents for bonus in bonuses)
    if rest > 0:
        last_number = max((int(bonus.key.rpartition("-")[2]) for bonus in bonuses), default=0)
        dues.append(Due(f"{prefix}/bonus-{last_number + 1}", worker, rest, is_bonus=True))

    if dues and (obstacle := recruiter.obstacle(campaign, worker)):
        owed.review[worker.id] = obstacle
    else:
        owed.dues += dues


def pay(workspace: Workspace, campaign: Campaign, owed: Bill) -> None:
    """Pays one due at a time. A bonus is stored before it is sent, and deleted only if it was surely refused."""
    for due in owed.dues:
        recruiter = RECRUITERS[due.worker.recruiter]()
        if not due.is_bonus:
            recruiter.approve(campaign, due.worker)
        state = "unknown" if due.is_bonus else "paid"
        if not workspace.payments.add(Payment(due.key, campaign.name, due.worker.id, due.cents, state)):
            log.debug("Skipped a payment to %s: another command has made it", due.worker.id)
            continue
        if due.is_bonus:
            try:
                recruiter.bonus(campaign, due.worker, due.cents)
            except Refused:
                workspace.payments.settle(due.key, paid=False)
                raise
            except WobrecError as error:
                raise WobrecError(
                    f"{error} It is unknown whether {due.key} was paid, so it will not be sent again. "
                    "Look on the platform, and tell this command with --was-paid or --was-not-paid."
                ) from None
            workspace.payments.settle(due.key, paid=True)
