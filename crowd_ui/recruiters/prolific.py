"""Prolific. Its token comes from `PROLIFIC_TOKEN`, and is never stored."""

import os
import re
from collections.abc import Mapping
from typing import Any

import httpx

from crowd_ui.campaigns import Campaign
from crowd_ui.recruiters.base import Recruiter, Refused
from storage.errors import WobrecError, first_line
from storage.records.crowd import Worker

# The parameters of the entry link, each with the field of Prolific's submission that must equal it.
ENTRY = {"PROLIFIC_PID": "participant", "STUDY_ID": "study_id", "SESSION_ID": "id"}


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
        except Refused:
            submission = {}
        if any(submission.get(field) != entry[name] for name, field in ENTRY.items()):
            raise Refused("Prolific does not know this submission. Open the study from Prolific itself.")
        if _status(submission) in ("RETURNED", "REJECTED"):
            raise Refused("This submission has been returned or closed on Prolific, so it cannot go on.")
        return entry["PROLIFIC_PID"], entry["SESSION_ID"]

    def completion(self, campaign: Campaign, worker: Worker) -> tuple[str, str]:
        return campaign.code, f"https://app.prolific.com/submissions/complete?cc={campaign.code}"

    def fixed_cents(self, campaign: Campaign) -> int:
        return campaign.study_cents

    def obstacle(self, campaign: Campaign, worker: Worker) -> str:
        status = _status(self._call("GET", f"submissions/{worker.submission}/"))
        return "" if status in ("AWAITING REVIEW", "APPROVED") else f"their submission on Prolific is {status.lower()}"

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
            "completion_codes": [
                {"code": campaign.code, "code_type": "COMPLETED", "actions": [{"action": "MANUALLY_REVIEW"}]}
            ],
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
            raise failure(f"Prolific answered {answer.status_code}: {answer.text[:300]}")
        return dict(answer.json()) if answer.content.startswith(b"{") else {}


def _status(submission: Mapping[str, Any]) -> str:
    return re.sub("[_-]", " ", str(submission.get("status", "unknown"))).upper()
