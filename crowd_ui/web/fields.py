"""Reading the requester's forms. A field has one label, which its page and its errors share."""

import math
from typing import get_args

from flask import render_template, request
from flask.typing import ResponseReturnValue

from storage.errors import WobrecError
from task_builder.text.dates import DateOrder

LABELS = {
    "url": "Address",
    "name": "Name",
    "device": "Screen",
    "template": "The query",
    "values": "The values that you used",
    "goal": "What solves it",
    "expect": "Expected answer",
    "answer": "Element of the answer",
    "paraphrases": "Other wordings",
    "allow_url": "Loading the result’s address counts",
    "date_order": "Order of dates",
    "check": "The task and its check",
    "file": "File of values",
    "encoding": "Encoding",
    "allow_writes": "Allow changes to the live site",
    "ignore_robots": "Ignore robots.txt",
    "rate": "Requests a second",
    "wait": "Seconds to wait for the site",
    "minutes": "Minutes",
    "format": "Format",
    "sites": "Sites",
    "addresses": "Other sites",
    "campaign": "Campaign",
    "splits": "Splits",
    "split_by": "Keep together",
    "secrets": "Texts to replace",
    "license": "Licence",
    "home": "Where it will be published",
    "people": "Creators",
    "organizations": "Organizations",
    "kinds": "Kinds of work",
    "count": "Proposals and dialogues",
    "least_values": "Fewest rows in a proposal",
    "per_worker": "Most assignments for one worker",
    "lease_minutes": "Minutes for an assignment",
    "cents": "Pay for an assignment, in cents",
    "currency": "Currency",
    "gold": "Gold tasks",
    "allowed": "Private hosts",
    "consent": "Consent text",
}


class BadField(WobrecError):
    """The fault is in the field with this `name`."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(f"{LABELS[name]}: {message}")
        self.name = name


def text(name: str) -> str:
    return request.form.get(name, "").replace("\0", "").replace("\r\n", "\n").strip()


def lines(name: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in text(name).split("\n") if line.strip())


def is_ticked(name: str) -> bool:
    return request.form.get(name) == "on"


def number(name: str, least: float, most: float, default: float) -> float:
    """An empty field gives the `default`."""
    if not text(name):
        return default
    try:
        given = float(text(name))
    except ValueError:
        given = math.nan
    if not least <= given <= most:
        raise BadField(name, f"give a number from {least:,} to {most:,}.")
    return given


def whole_number(name: str, least: int, most: int, default: int) -> int:
    given = number(name, least, most, default)
    if given != int(given):
        raise BadField(name, "give a whole number.")
    return int(given)


def date_order() -> DateOrder | None:
    return next((order for order in get_args(DateOrder) if order == text("date_order")), None)


def form_page(template: str, refusal: WobrecError | None, /, status: int = 422, **shown: object) -> ResponseReturnValue:
    """A page with a form. After a `refusal` it has the error, and all that was entered."""
    if refusal is None:
        return render_template(template, **shown)
    faulty = refusal.name if isinstance(refusal, BadField) else ""
    kept = {"form": request.form, "refusal": str(refusal), "faulty": faulty}
    return render_template(template, **shown | kept), status
