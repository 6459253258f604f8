"""Working out what workers are owed, and paying it so that a retry never pays twice."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from crowd_ui.assignments import PAID, Assignment, Board
from crowd_ui.campaigns import Campaign, put_campaign
from crowd_ui.recruiters import RECRUITERS
from crowd_ui.recruiters.base import Refused
from crowd_ui.workers import Figures, figures, figures_of, find_worker
from storage.errors import WobrecError
from storage.records.crowd import DELETED, Payment, Worker
from storage.workspace import Workspace

log = logging.getLogger(__name__)

IN_DOUBT = "it is unknown whether this was paid"


@dataclass(frozen=True)
class Account:
    """A worker's money, in cents. `due` is what they `earned`, or the recruiter's fixed reward if that is more.

    `waiting` is for work that has not been assessed yet.
    """

    earned: int
    due: int
    paid: int
    waiting: int

    @property
    def owed(self) -> int:
        return max(0, self.due - self.paid)


def _account(campaign: Campaign, earned: Figures, payments: Sequence[Payment]) -> Account:
    """A payment in doubt counts as paid until a person says otherwise.

    Raising a study's reward also raises it for those who have been paid, so each of them has had the present one.
    """
    fixed = RECRUITERS[earned.worker.recruiter]().fixed_cents(campaign) if earned.cents or payments else 0
    paid = sum(max(each.cents, fixed) if each.key.endswith("/reward") else each.cents for each in payments)
    waiting = campaign.cents * earned.waiting if earned.worker.recruiter in RECRUITERS else 0
    return Account(earned.cents, due=max(earned.cents, fixed) if earned.cents else 0, paid=paid, waiting=waiting)


def account_of(board: Board, campaign: Campaign, worker: Worker) -> Account:
    payments = _payments_by_worker(board.workspace, campaign)[worker.id]
    return _account(campaign, figures_of(board, campaign, worker), payments)


def _payments_by_worker(workspace: Workspace, campaign: Campaign) -> dict[str, list[Payment]]:
    payments = defaultdict(list)
    for payment in workspace.payments.all(campaign.name):
        payments[payment.worker].append(payment)
    return payments


@dataclass(frozen=True)
class Ledger:
    """Every worker's figures and account. `paid_to_deleted` went to workers who have since been deleted."""

    campaign: Campaign
    lines: list[tuple[Figures, Account]]
    paid_to_deleted: int

    @property
    def earned(self) -> int:
        return sum(account.earned for _, account in self.lines)

    @property
    def paid(self) -> int:
        return self.paid_to_deleted + sum(account.paid for _, account in self.lines)

    @property
    def owed(self) -> int:
        return sum(account.owed for _, account in self.lines)

    def rows(self) -> list[dict[str, object]]:
        """A row for each worker, with amounts in whole units."""
        currency = self.campaign.currency
        return [
            each.row() | {"paid": account.paid / 100, "owed": account.owed / 100, "currency": currency}
            for each, account in self.lines
        ]

    def rows_with_totals(self) -> list[dict[str, object]]:
        """The rows, and under them what deleted workers were paid and the totals, for a spreadsheet."""
        rows = self.rows()
        blank: dict[str, object] = dict.fromkeys(rows[0] if rows else ["worker", *self.totals()], "")
        if self.paid_to_deleted:
            deleted = {"worker": DELETED, "paid": self.paid_to_deleted / 100, "currency": self.campaign.currency}
            rows.append(blank | deleted)
        return [*rows, blank | {"worker": "total"} | self.totals()]

    def totals(self) -> dict[str, object]:
        amounts = {"earned": self.earned / 100, "paid": self.paid / 100, "owed": self.owed / 100}
        return {**amounts, "currency": self.campaign.currency}


def ledger(board: Board, campaign: Campaign) -> Ledger:
    payments = _payments_by_worker(board.workspace, campaign)
    lines = [(each, _account(campaign, each, payments[each.worker.id])) for each in figures(board, campaign)]
    return Ledger(campaign, lines, paid_to_deleted=sum(each.cents for each in payments[DELETED]))


def warning_on_rejecting(board: Board, campaign: Campaign, assignment: Assignment) -> str:
    """Says so if the work has been paid for, in whole or in part. It is asked before the rejection."""
    worker = find_worker(board.workspace, assignment.worker)
    if worker is None or assignment.state not in PAID:
        return ""
    account = account_of(board, campaign, worker)
    if not account.paid or account.paid <= account.earned - campaign.cents:
        return ""
    return (
        f"{worker.id} has already been paid {campaign.money(account.paid)}, which covers this work. "
        "Rejecting it keeps it out of exports, and takes no money back."
    )


def warning_on_deleting(campaign: Campaign, worker: Worker, account: Account) -> str:
    """Says so if the worker is owed money, also for work that is still being assessed."""
    owed = account.owed + account.waiting
    if not owed:
        return ""
    return f"{worker.id} is still owed {campaign.money(owed)}. Deleting removes the record of that, so pay them first."


@dataclass(frozen=True)
class Due:
    """One payment to make. Its key is "WORKER/SUBMISSION/reward" or "WORKER/SUBMISSION/bonus-N"."""

    key: str
    worker: Worker
    cents: int
    is_bonus: bool


@dataclass
class Bill:
    """What a `campaign` owes, on the terms that its platform has now.

    `review` has the workers and payments that a person must look at, each with the reason. `in_doubt` are the payments.
    """

    campaign: Campaign
    dues: list[Due] = field(default_factory=list)
    review: dict[str, str] = field(default_factory=dict)
    in_doubt: list[Payment] = field(default_factory=list)

    @property
    def cents(self) -> int:
        return sum(due.cents for due in self.dues)


def bill(board: Board, campaign: Campaign) -> Bill:
    workspace = board.workspace
    for name in {worker.recruiter for worker in workspace.workers.all(campaign=campaign.name)} & RECRUITERS.keys():
        if (current := RECRUITERS[name]().with_present_terms(campaign)) != campaign:
            put_campaign(workspace, campaign := current)
    payments = _payments_by_worker(workspace, campaign)
    owed = Bill(campaign, in_doubt=[each for own in payments.values() for each in own if each.state != "paid"])
    owed.review |= {each.key: IN_DOUBT for each in owed.in_doubt}
    for each in figures(board, campaign):
        if each.cents:
            _add_dues(owed, each, payments[each.worker.id])
        elif each.worker.submission and each.submitted:
            owed.review[each.worker.id] = "none of their work is accepted; settle their submission on the platform"
    return owed


def _add_dues(owed: Bill, earned: Figures, payments: list[Payment]) -> None:
    """A worker gets the fixed reward once, and the rest as bonuses: 270 earned on a reward of 200 is a bonus of 70."""
    campaign = owed.campaign
    worker = earned.worker
    recruiter = RECRUITERS[worker.recruiter]()
    prefix = f"{worker.id}/{worker.submission}"
    dues = []

    rest = earned.cents - _account(campaign, earned, payments).paid
    reward = Due(f"{prefix}/reward", worker, recruiter.fixed_cents(campaign), is_bonus=False)
    if reward.cents > 0 and reward.key not in {payment.key for payment in payments}:
        dues.append(reward)
        rest -= reward.cents
    if rest > 0:
        numbers = [int(each.key.rpartition("-")[2]) for each in payments if "/bonus-" in each.key]
        dues.append(Due(f"{prefix}/bonus-{max(numbers, default=0) + 1}", worker, rest, is_bonus=True))

    if dues and (obstacle := recruiter.obstacle(campaign, worker)):
        owed.review[worker.id] = obstacle
    else:
        owed.dues += dues


@dataclass
class Paid:
    """How many `cents` were paid, and why each of the other payments `failed`, by its key."""

    cents: int = 0
    failed: dict[str, str] = field(default_factory=dict)


def pay(workspace: Workspace, owed: Bill) -> Paid:
    """Pays one due at a time. One worker's failure does not keep the others from being paid."""
    paid = Paid()
    unpaid_workers = set()
    for due in owed.dues:
        if due.worker.id in unpaid_workers:  # a bonus is worked out on top of the reward
            continue
        try:
            paid.cents += _pay_one(workspace, owed.campaign, due)
        except WobrecError as error:
            paid.failed[due.key] = str(error)
            unpaid_workers.add(due.worker.id)
    return paid


def _pay_one(workspace: Workspace, campaign: Campaign, due: Due) -> int:
    """Returns the cents paid. A bonus is stored before it is sent, and deleted only if it was surely refused."""
    recruiter = RECRUITERS[due.worker.recruiter]()
    if not due.is_bonus:
        recruiter.approve(campaign, due.worker)
    state = "unknown" if due.is_bonus else "paid"
    if not workspace.payments.add(Payment(due.key, campaign.name, due.worker.id, due.cents, state)):
        log.debug("Skipped a payment to %s: another command has made it", due.worker.id)
        return 0
    if due.is_bonus:
        try:
            recruiter.bonus(campaign, due.worker, due.cents)
        except Refused:
            workspace.payments.settle(due.key, paid=False)
            raise
        except WobrecError as error:
            raise WobrecError(f"{error} It is unknown whether it was paid, so it will not be sent again.") from None
        workspace.payments.settle(due.key, paid=True)
    return due.cents
