"""Prolific. Its token comes from `PROLIFIC_TOKEN`, and is never stored."""

import logging
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import httpx

from crowd_ui.campaigns import Campaign
from crowd_ui.recruiters.base import PARTING_WORDS, Parting, Recruiter, Refused
from storage.errors import WobrecError, first_line
from storage.records.crowd import Worker

log = logging.getLogger(__name__)

COMPLETE_URL = "https://app.prolific.com/submissions/complete?cc="
CODE_TYPES: dict[Parting, str] = {"screened out": "FAILED_ATTENTION_CHECK", "no work": "OTHER"}
# One who ran out of time is still paid for what they had handed in.
PAYABLE = ("AWAITING REVIEW", "APPROVED", "TIMED OUT")
CLOSED = {
    "RETURNED": "been returned",
    "REJECTED": "been closed",
    "SCREENED OUT": "been closed",
    "TIMED OUT": "timed out",
}
# The parameters of the entry link, each with the field of Prolific's submission that must equal it.
ENTRY = {"PROLIFIC_PID": "participant", "STUDY_ID": "study_id", "SESSION_ID": "id"}


class _NotFound(Refused):
    """Prolific has no such thing."""


class Prolific(Recruiter):
    """Admits and pays the participants of a study, through Prolific's API."""

    def admit(self, campaign: Campaign, entry: Mapping[str, str]) -> tuple[str, str]:
        """Anyone can edit the link, so Prolific's own record of the submission must agree with it."""
        if not all(re.fullmatch(r"[A-Za-z0-9]{1,64}", entry.get(name, "")) for name in ENTRY):
            raise Refused("This link lacks your Prolific ids. Open the study from Prolific itself.")
        if entry["STUDY_ID"] != campaign.study:
            raise Refused("This link is for another study. Open the study from Prolific itself.")
        try:
            submission = self._call("GET", f"submissions/{entry['SESSION_ID']}/")
        except _NotFound:
            submission = {}
        except WobrecError as error:  # a bad token or a rate limit is no fault of the participant's
            log.warning('Nobody can enter campaign "%s": %s', campaign.name, error)
            raise WobrecError("A participant's submission could not be checked with Prolific.") from None
        if any(submission.get(field) != entry[name] for name, field in ENTRY.items()):
            raise Refused("Prolific does not know this submission. Open the study from Prolific itself.")
        if ending := CLOSED.get(_status(submission)):
            raise Refused(f"This submission has {ending} on Prolific, so it cannot go on.")
        return entry["PROLIFIC_PID"], entry["SESSION_ID"]

    def completion(self, campaign: Campaign, worker: Worker) -> tuple[str, str]:
        return campaign.code, COMPLETE_URL + campaign.code

    def parting(self, campaign: Campaign, worker: Worker, cause: Parting) -> tuple[str, str]:
        """Its code asks them to return the submission, which frees their place and is not held against them."""
        advice = f"{PARTING_WORDS[cause]} Please return your submission on Prolific. That does not count against you."
        code = campaign.parting_codes.get(cause)
        return advice, COMPLETE_URL + code if code else ""

    def with_present_terms(self, campaign: Campaign) -> Campaign:
        return terms_of(campaign, self.study(campaign))

    def fixed_cents(self, campaign: Campaign) -> int:
        return campaign.study_cents

    def obstacle(self, campaign: Campaign, worker: Worker) -> str:
        try:
            status = _status(self._call("GET", f"submissions/{worker.submission}/"))
        except WobrecError as error:
            return f"their submission could not be looked up ({error})"
        return "" if status in PAYABLE else f"their submission on Prolific is {status.lower()}"

    def approve(self, campaign: Campaign, worker: Worker) -> None:
        self._call("POST", f"submissions/{worker.submission}/transition/", {"action": "APPROVE"})

    def bonus(self, campaign: Campaign, worker: Worker, cents: int) -> None:
        # Rewards are in cents, but bonuses in whole units.
        line = f"{worker.submission},{cents // 100}.{cents % 100:02}"
        try:
            made = self._call("POST", "submissions/bonus-payments/", {"study_id": campaign.study, "csv_bonuses": line})
        except WobrecError as error:  # making one pays nothing
            raise Refused(str(error)) from None
        self._call("POST", f"bulk-bonus-payments/{made['id']}/pay/")

    def draft(self, campaign: Campaign, url: str, places: int, minutes: int, cents: int, at_once: int) -> str:
        """Makes or rewrites the campaign's study, which costs nothing until it is published. Returns its id."""
        # Prolific fills in placeholders such as {{%STUDY_ID%}}.
        parameters = "&".join(name + "={{%" + name + "%}}" for name in ENTRY)
        study = {
            "name": f"Short tasks on websites ({campaign.name})",
            "description": campaign.consent,
            "external_study_url": f"{url}?{parameters}",
            "prolific_id_option": "url_parameters",
            "completion_codes": _completion_codes(campaign),
            "total_available_places": places,
            "estimated_completion_time": minutes,
            "reward": cents,
            "device_compatibility": ["desktop"],
            "submissions_config": {"max_submissions_per_participant": 1, "max_concurrent_submissions": at_once},
        }
        method, path = ("PATCH", f"studies/{campaign.study}/") if campaign.study else ("POST", "studies/")
        return str(self._call(method, path, study)["id"])

    def study(self, campaign: Campaign) -> dict[str, Any]:
        return self._call("GET", f"studies/{campaign.study}/")

    def publish(self, campaign: Campaign) -> None:
        self._call("POST", f"studies/{campaign.study}/transition/", {"action": "PUBLISH"})

    def _call(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        if not (token := os.environ.get("PROLIFIC_TOKEN", "").strip()):
            raise WobrecError("PROLIFIC_TOKEN is not set. Make a token in Prolific's settings, and set it.")
        url = f"{os.environ.get('PROLIFIC_URL', 'https://api.prolific.com').rstrip('/')}/api/v1/{path}"
        try:
            answer = httpx.request(method, url, json=body, headers={"Authorization": f"Token {token}"}, timeout=30)
        except httpx.HTTPError as error:
            raise WobrecError(f"Prolific did not answer: {first_line(error)}. Try again later.") from None
        if not answer.is_success:
            surely_refused = answer.is_client_error and answer.status_code != httpx.codes.REQUEST_TIMEOUT
            failure = Refused if surely_refused else WobrecError
            if answer.status_code == httpx.codes.NOT_FOUND:
                failure = _NotFound
            raise failure(f"Prolific answered {answer.status_code}: {answer.text[:300]}")
        return dict(answer.json()) if answer.content.startswith(b"{") else {}


def terms_of(campaign: Campaign, study: Mapping[str, Any]) -> Campaign:
    """The campaign with its study's reward, which can be raised on Prolific, and its currency, the account's."""
    cents = int(study.get("reward") or campaign.study_cents)
    return replace(campaign, study_cents=cents, currency=study.get("currency_code") or campaign.currency)


def _completion_codes(campaign: Campaign) -> list[dict[str, object]]:
    codes: list[dict[str, object]] = [
        {"code": campaign.code, "code_type": "COMPLETED", "actions": [{"action": "MANUALLY_REVIEW"}]}
    ]
    for cause, code_type in CODE_TYPES.items():
        asks_to_return = {"action": "REQUEST_RETURN", "return_reason": PARTING_WORDS[cause]}
        codes.append({"code": campaign.parting_codes[cause], "code_type": code_type, "actions": [asks_to_return]})
    return codes


def _status(submission: Mapping[str, Any]) -> str:
    return re.sub("[_-]", " ", str(submission.get("status", "unknown"))).upper()
