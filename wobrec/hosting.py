"""Episodes for agents that bring their own browser."""

import json
import re
import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

from recorder.browser.page_scripts import invocation, source
from recorder.loop import entered
from replay_server import roles
from replay_server.certificates import passing_authority
from replay_server.episode import Episode
from replay_server.matching import Asked
from replay_server.replies import Reply
from replay_server.server import listening
from replay_server.switchboard import CONTROL_URL
from storage.errors import WobrecError
from storage.tasks import AnswerCheck, Task
from storage.traffic import Request, header
from task_builder.checks.answer import is_complete, led_to, texts_in
from task_builder.checks.judge import Score
from task_builder.checks.page import page_score, protocol_call
from task_builder.checks.submissions import Submission, score_submissions
from task_builder.spellings import normalise_answer
from wobrec.bundle import Bundle

# A score so far tells which fields are right, so no page may read it. The sandbox keeps this reply from becoming a
# page of the control address's own origin, whose scripts could ask for the score and send none of `PAGE_HEADERS`.
CONTROL_REFUSAL = Reply(
    403,
    (("Content-Type", "text/plain"), ("Content-Security-Policy", "sandbox")),
    b"This address answers only GET /score, and only to programs outside the browser.\n",
)
PAGE_HEADERS = ("upgrade-insecure-requests", "referer", "origin")
LOCAL_FILES = re.compile("^file:")


def _is_from_a_page(request: Request) -> bool:
    """A browser sends one of these headers with a navigation, and with any request whose answer a page can read."""
    return any(header(request.headers, name) for name in PAGE_HEADERS)


class HostedEpisode:
    """Point a browser at `proxy` and open `start_url`. With Playwright, `context_options` and `begin` do the rest.

    The proxy sees requests and not input, so only a navigation can end an episode with a wrong submission, and an
    answer is given as text.
    """

    def __init__(self, bundle: Bundle, task: Task, seed: int = 0, port: int = 0) -> None:
        if task.check.kind == "report" or bundle.files.home(task).utterances[1:]:
            raise WobrecError(f"Task {task.id} is a dialogue or is model-judged, so it needs bundle.env().")
        self._task = task
        self._seed = seed
        self._episode = Episode(bundle.index(task.site), task.visit)
        self._episode.listeners.append(self._hear)
        self._sent: list[Submission] = []
        self._navigations: list[Submission] = []
        self._verdict: Score | None = None
        self._resources = ExitStack()
        self.query = task.query
        self.start_url = self._url = task.check.url if task.check.kind == "page" else self._episode.start_url
        listener = self._resources.enter_context(entered(listening(self, passing_authority(), number=port)))
        self.proxy = f"http://127.0.0.1:{listener.number}"
        self.chromium_args = [f"--ignore-certificate-errors-spki-list={passing_authority().key_hash}"]

    @property
    def context_options(self) -> dict[str, Any]:
        """Keyword arguments for Playwright's `new_context`: the proxy, and the recording's starting conditions."""
        conditions = self._episode.visit.conditions
        cookies = [cookie | {"expires": -1} for cookie in conditions.cookies]
        return {
            "proxy": {"server": self.proxy, "bypass": "<-loopback>"},
            "ignore_https_errors": True,
            "viewport": {"width": conditions.width, "height": conditions.height},
            "is_mobile": conditions.mobile,
            "locale": conditions.locale,
            "timezone_id": conditions.time_zone,
            "storage_state": {"cookies": cookies, "origins": list(conditions.origins)},
        } | ({"user_agent": conditions.user_agent} if conditions.user_agent else {})

    def begin(self, page: Any) -> str:
        """Set a synchronous Playwright page's clock to the recording's, open the first page, and return the query."""
        now = self._episode.visit.conditions.clock * 1000
        birth = {"now": now, "offset": now - time.time() * 1000, "seed": self._seed, "frozen": False, "document": None}
        page.context.add_init_script(source("clock") + invocation("__wobrecClock.born", birth))
        # A file: URL passes no proxy, and the bundle on this disk holds the answers.
        page.context.route(LOCAL_FILES, lambda route: route.abort("accessdenied"))
        page.goto(self.start_url)
        if self._task.check.kind == "page":
            page.evaluate(protocol_call("start", self._seed))
            self.query = page.wait_for_function(protocol_call("query")).json_value()
        return self.query

    def score(self, answer: str | None = None, page: Any = None) -> dict[str, Any]:
        """The episode so far. The first `answer` ends it. A page-checked task needs its Playwright `page`."""
        score = self._verdict or self._score(answer, page)
        self._verdict = score if score.done else None
        verdict = {"reward": score.reward, "success": score.success, "done": score.done}
        return verdict | self._episode.report_for_agent()

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def route(self, request: Request, credentials: str) -> Episode | Reply:
        """`GET /score?answer=TEXT` at the control address is `score`, for clients outside Python."""
        if not request.url.startswith(CONTROL_URL):
            return self._episode
        if _is_from_a_page(request) or not request.url.startswith(f"{CONTROL_URL}score"):
            return CONTROL_REFUSAL
        try:
            status, body = 200, self.score(next(iter(parse_qs(urlsplit(request.url).query).get("answer", ())), None))
        except WobrecError as error:
            status, body = 400, {"error": str(error)}
        return Reply(status, (("Content-Type", "application/json"),), json.dumps(body).encode())

    def _hear(self, asked: Asked) -> None:
        request, check = asked.request, self._task.check
        navigation = roles.is_navigation(request)
        if navigation and header(request.headers, "sec-fetch-dest") in ("", "document"):
            self._url = request.url
        if check.kind != "page":
            typed_in = (
                navigation
                and not header(request.headers, "referer")
                and header(request.headers, "sec-fetch-site") in ("", "none")
            )
            self._sent.append(Submission(asked.call, "url" if typed_in else "submit", len(self._sent)))
            self._navigations += self._sent[-1:] * navigation

    def _score(self, answer: str | None, page: Any) -> Score:
        check = self._task.check
        if check.kind == "page":
            if page is None:
                raise WobrecError(
                    "This task's page reports its own reward. Call score(page=page) with the Playwright page."
                )
            return page_score(*page.evaluate(protocol_call("outcome")))
        if isinstance(check, AnswerCheck):
            return Score() if answer is None else self._score_answer(check, answer, page.url if page else self._url)
        assert check.kind == "form"
        left = self._episode.progress.left is not None
        score = score_submissions(check.targets, self._sent, check.allow_url, left)
        certain = score.success or left or score_submissions(check.targets, self._navigations, check.allow_url).done
        return replace(score, done=score.done and certain)

    def _score_answer(self, check: AnswerCheck, answer: str, url: str) -> Score:
        expected = list(map(normalise_answer, check.texts))
        matched = [
            {place for place, text in enumerate(expected) if text == normalise_answer(each)}
            for each in texts_in(check, answer)
        ]
        success = is_complete(check, matched) and led_to(check, url, self._episode, self._sent)
        return Score(float(success), success, True)
