"""Sends requests to the endpoint that the environment names, and tries again after a passing fault.

OpenAI's own client is not used, because it needs a later h11 than mitmproxy allows on Python 3.11.
"""

import logging
import os
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

import httpx
from pydantic import PositiveFloat, TypeAdapter, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from storage.errors import first_line
from task_builder.models.errors import ModelFailed

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 300
ATTEMPTS = 4
RATE_LIMIT_ATTEMPTS = 10  # with the waits below, about three minutes: rate limits are usually counted by the minute
BACKOFF = wait_exponential(multiplier=0.5, max=60)
WAIT_LIMIT_SECONDS = 120  # an endpoint that asks for a longer wait is given up
SHOWN_CHARACTERS = 300  # of an endpoint's complaint
HOW_TO_START = (
    "No model endpoint is set. Start a local one, such as `llama-server -m MODEL.gguf --port 8080` from llama.cpp, "
    "and set WOBREC_MODEL_URL=http://127.0.0.1:8080/v1. For a hosted one, also set WOBREC_MODEL and WOBREC_MODEL_KEY."
)
# The codes by which OpenAI, Azure and llama.cpp say that the prompt is at fault.
PROMPT_CODES = frozenset(
    {
        "context_length_exceeded",
        "exceed_context_size_error",
        "content_filter",
        "content_policy_violation",
        "invalid_prompt",
    }
)


class EndpointError(ModelFailed):
    """A request that failed. `status` is None if no response came, and `codes` has the error's code and type."""

    def __init__(
        self,
        address: str,
        complaint: str,
        status: int | None = None,
        codes: frozenset[str] = frozenset(),
        asked_wait: float | None = None,
    ) -> None:
        self.complaint = complaint
        self.status = status
        self.codes = codes
        self.asked_wait = asked_wait
        super().__init__(f"The model at {address} failed: {self.cause}. Check the endpoint, the model and the key.")

    @property
    def cause(self) -> str:
        return f"{self.status or ''} {self.complaint[:SHOWN_CHARACTERS]}".strip().rstrip(".")

    @property
    def blames_prompt(self) -> bool:
        return not self.codes.isdisjoint(PROMPT_CODES)

    @property
    def is_passing(self) -> bool:
        """Whether the same request may succeed after a wait."""
        if self.blames_prompt or "insufficient_quota" in self.codes or (self.asked_wait or 0) > WAIT_LIMIT_SECONDS:
            return False
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker sends only the message back."""
        return ModelFailed, self.args


def positive_setting(name: str) -> float | None:
    """The number in an environment variable, or None if it is not set."""
    text = os.environ.get(name, "").strip()
    if not text:
        return None
    try:
        return TypeAdapter(PositiveFloat, config={"allow_inf_nan": False}).validate_python(text)
    except ValidationError:
        raise ModelFailed(f'{name} is "{text}". Set it to a number above 0, or unset it.') from None


class Endpoint:
    """An OpenAI-compatible API. `address` is its URL without a query or a password, either of which may be secret."""

    def __init__(self) -> None:
        own_url = os.environ.get("WOBREC_MODEL_URL")
        url = own_url or os.environ.get("OPENAI_BASE_URL")
        if not url:
            raise ModelFailed(HOW_TO_START)
        self.url = _base_url(url, "WOBREC_MODEL_URL" if own_url else "OPENAI_BASE_URL")
        self.address = str(self.url.copy_with(query=None, userinfo=b"")).rstrip("/")
        # OpenAI's key goes only to the endpoint that OpenAI's own variable names.
        openai_key = "" if own_url else os.environ.get("OPENAI_API_KEY", "")
        self._key = (os.environ.get("WOBREC_MODEL_KEY") or openai_key).strip()
        self._http = httpx.Client(timeout=positive_setting("WOBREC_MODEL_TIMEOUT") or TIMEOUT_SECONDS)
        if self._key:
            self._http.headers.update({b"Authorization": f"Bearer {self._key}".encode()})

    def send(self, path: str, request: dict[str, Any] | None = None) -> Any:
        """POSTs the request, or GETs if there is none, and returns the JSON. Raises `EndpointError`."""
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, EndpointError) and error.is_passing),
            stop=_has_tried_enough,
            wait=_seconds_to_wait,
            before_sleep=_log_retry,
            reraise=True,
        )
        return retrying(self._send_once, path, request)

    def _send_once(self, path: str, request: dict[str, Any] | None) -> Any:
        url = self.url.copy_with(path=f"{self.url.path.rstrip('/')}/{path}")
        try:
            response = self._http.request("POST" if request else "GET", url, json=request)
        except httpx.HTTPError as error:
            raise EndpointError(self.address, self._without_key(first_line(error))) from None
        body = None
        with suppress(ValueError):
            body = response.json()
        reported = _error_in(body)
        if response.is_success and not reported:
            return body
        codes = frozenset(str(reported[name]) for name in ("code", "type") if name in reported)
        status = _status_of(reported) if response.is_success else response.status_code
        complaint = self._without_key(str(reported.get("message") or response.text))
        raise EndpointError(self.address, complaint, status, codes, _asked_wait(response.headers))

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "(the key)") if self._key else text


def _base_url(text: str, variable: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        url = httpx.URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions"), fragment=None)
    raise ModelFailed(f"{variable} is not a web address. Write it as in http://127.0.0.1:8080/v1.")


def _error_in(body: object) -> dict[str, Any]:
    """The error that a response reports, in the whole or in its first choice. Empty if there is none."""
    match body:
        case {"error": dict(error)} | {"choices": [{"error": dict(error)}, *_]}:
            return error
        case {"error": str(message)} if message:
            return {"message": message}
    return {}


def _status_of(error: dict[str, Any]) -> int:
    """A gateway sends 200 before its provider has answered, and then gives the provider's status as the code."""
    code = error.get("code")
    return code if isinstance(code, int) and 400 <= code < 600 else HTTPStatus.BAD_GATEWAY.value


def _asked_wait(headers: httpx.Headers) -> float | None:
    """The seconds that the endpoint asks us to wait, if it says."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def _last_error(state: RetryCallState) -> EndpointError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, EndpointError)
    return error


def _has_tried_enough(state: RetryCallState) -> bool:
    is_rate_limited = _last_error(state).status == HTTPStatus.TOO_MANY_REQUESTS
    return state.attempt_number >= (RATE_LIMIT_ATTEMPTS if is_rate_limited else ATTEMPTS)


def _seconds_to_wait(state: RetryCallState) -> float:
    asked = _last_error(state).asked_wait
    return BACKOFF(state) if asked is None else max(0, asked)


def _log_retry(state: RetryCallState) -> None:
    log.debug("Attempt %d at the model failed; trying again in %.1f s", state.attempt_number, state.upcoming_sleep)
