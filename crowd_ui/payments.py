"""What workers are owed, and a ledger that keeps a retry from paying twice."""

from dataclasses import dataclass, field

from sqlmodel import select

from crowd_ui.assignments import Board
from crowd_ui.campaigns import Campaign
from crowd_ui.recruiters import RECRUITERS
from crowd_ui.recruiters.base import Refused
from crowd_ui.workers import figures
from storage.database.tables import PaymentRow, WorkerRow
from storage.errors import WobrecError, unknown
from storage.workspace import Workspace


@dataclass(frozen=True)
class Due:
    key: str
    worker: WorkerRow
    cents: int
    is_bonus: bool


@dataclass
class Bill:
    """`review` has the workers and payments that a person must look at, each with the reason."""

    dues: list[Due] = field(default_factory=list)
    review: dict[str, str] = field(default_factory=dict)

    @property
    def cents(self) -> int:
        return sum(due.cents for due in self.dues)


def bill(board: Board, campaign: Campaign) -> Bill:
    with board.workspace.database.reading() as session:
        ledger = {row.key: row for row in session.exec(select(PaymentRow).where(PaymentRow.campaign == campaign.name))}
    owed = Bill()
    everyone = figures(board, campaign)
    unpaid = (each.worker for each in everyone if each.worker.submission and each.submitted and not each.cents)
    owed.review |= {
        worker.id: "none of their work is accepted; settle their submission on the platform" for worker in unpaid
    }
    for each in (each for each in everyone if each.cents):
        worker, recruiter = each.worker, RECRUITERS[each.worker.recruiter]()
        fixed, stem = recruiter.fixed_cents(campaign), f"{worker.id}/{worker.submission}"
        bonuses = [row for row in ledger.values() if row.worker == worker.id and "/bonus" in row.key]
        # One whose outcome is unknown counts as paid, until a person says otherwise.
        owed.review |= {row.key: "it is unknown whether this was paid" for row in bonuses if row.state != "paid"}
        dues = [Due(f"{stem}/reward", worker, fixed, False)] * (fixed > 0 and f"{stem}/reward" not in ledger)
        if (rest := each.cents - fixed - sum(row.cents for row in bonuses)) > 0:
            number = 1 + max((int(row.key.rpartition("-")[2]) for row in bonuses), default=0)
            dues.append(Due(f"{stem}/bonus-{number}", worker, rest, True))
        if dues and (obstacle := recruiter.obstacle(campaign, worker)):
            owed.review[worker.id] = obstacle
        else:
            owed.dues += dues
    return owed


def pay(workspace: Workspace, campaign: Campaign, owed: Bill) -> None:
    """One at a time. A bonus is in the ledger before it is sent, and leaves it only if it was surely refused."""
    for due in owed.dues:
        recruiter = RECRUITERS[due.worker.recruiter]()
        if not due.is_bonus:
            recruiter.approve(campaign, due.worker)
        with workspace.database.writing() as session:
            if session.get(PaymentRow, due.key):  # another command got there first
                continue
            state = "unknown" if due.is_bonus else "paid"
            session.add(
                PaymentRow(key=due.key, campaign=campaign.name, worker=due.worker.id, cents=due.cents, state=state)
            )
        if due.is_bonus:
            try:
                recruiter.bonus(campaign, due.worker, due.cents)
            except Refused:
                settle(workspace, due.key, paid=False)
                raise
            except WobrecError as error:
                raise WobrecError(
                    f"{error} It is unknown whether {due.key} was paid, so it will not be sent again. "
                    "Look on the platform, and tell this command with --was-paid or --was-not-paid."
                ) from None
            settle(workspace, due.key, paid=True)


def settle(workspace: Workspace, key: str, paid: bool) -> None:
    with workspace.database.writing() as session:
        doubtful = {row.key: row for row in session.exec(select(PaymentRow).where(PaymentRow.state == "unknown"))}
        if key not in doubtful:
            raise unknown("payment in doubt", key, doubtful, "wobrec crowd pay CAMPAIGN")
        if paid:
            doubtful[key].state = "paid"
        else:
            session.delete(doubtful[key])
