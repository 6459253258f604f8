"""Episodes for agents that bring their own browser."""

import asyncio
import json
import logging
import re
import threading
import time
from collections.abc import Awaitable
from contextlib import ExitStack
from functools import cached_property
from itertools import count
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from recorder.browser.page_scripts import invocation, source
from recorder.loop import held_open, run
from replay_server.episodes.episode import Episode
from replay_server.http.certificates import passing_authority
from replay_server.http.episode_router import CONTROL_URL
from replay_server.http.replies import Reply
from replay_server.http.server import listening
from replay_server.matching.matching import Asked
from replay_server.requests import roles
from storage.errors import WobrecError
from storage.records.http import Request, header
from storage.records.tasks import Task, Trigger
from task_builder.checks.base import JUDGE_FAILED, JudgeFailed, Score
from task_builder.checks.view import Answer, Submission
from task_builder.running.instructor import Instructor
from task_builder.running.judge import Judge, Until, checked_until
from task_builder.running.task_runner import files_in
from task_builder.text.words import fold
from wobrec.contents import BundleContents
from wobrec.envs.hosted_browser import HostedBrowser, on_disk
from wobrec.envs.hosted_pages import OwnPage, PlaywrightPage
from wobrec.envs.live import EpisodeSource, LiveOptions

log = logging.getLogger(__name__)

# A score so far tells which fields are right, so no page may read it. The sandbox keeps this reply from becoming a
# page of the control address's own origin, whose scripts could ask for the score and send none of `PAGE_HEADERS`.
CONTROL_REFUSAL = Reply(
    403,
    (("Content-Type", "text/plain"), ("Content-Security-Policy", "sandbox")),
    b"This address answers only GET /score and /listen, and only to programs outside the browser.\n",
)
HOLDS_SO_FAR = "The check holds so far."
FAILS_SO_FAR = "The check does not hold so far. Once the agent has stopped, ask with done=True for the reason."
PAGE_HEADERS = ("upgrade-insecure-requests", "referer", "origin")
FIELD_VALUES = """[...document.querySelectorAll("input, textarea, select")]
    .map((field) => field.selectedOptions?.[0]?.label ?? field.value)"""
LOCAL_FILES = re.compile("^file:")


def _is_from_a_page(request: Request) -> bool:
    """A browser sends one of these headers with a navigation, and with any request whose answer a page can read."""
    return any(header(request.headers, name) for name in PAGE_HEADERS)


class HostedEpisode:
    """Point a browser at `proxy` and open `start_url`. With Playwright, `context_options` and `begin` do the rest.
    Or connect to `cdp_url`, which is a browser that is already there.

    The proxy sees requests and not input, so only a navigation can end an episode with a wrong submission, and an
    answer is given as text. In a dialogue, call `listen` after each action.
    """

    def __init__(
        self, bundle: BundleContents, task: Task, seed: int = 0, port: int = 0, until: Until = None, **live: Any
    ) -> None:
        until = checked_until(until)
        self._seed = seed
        self._requests = count()
        self._verdict: Score | None = None
        self._scoring = threading.Lock()
        self._browser: HostedBrowser | None = None
        self._is_closed = False
        episodes = EpisodeSource(bundle, LiveOptions(**live))
        with ExitStack() as resources:
            resources.callback(episodes.close)
            self._episode = run(episodes.open(task, stepped=False, blocked_thread=threading.get_ident()))
            resources.callback(lambda: run(self._episode.aclose()))
            self._episode.listeners.append(self._hear)
            self._judge = Judge(task, self._episode, until)
            self._instructor = Instructor(self._episode)
            listener = resources.enter_context(held_open(listening(self, passing_authority(), number=port)))
            self._resources = resources.pop_all()
        self.query = task.query
        self.start_url = self._url = self._judge.start_url
        self.proxy = f"http://127.0.0.1:{listener.number}"
        self.chromium_args = [f"--ignore-certificate-errors-spki-list={passing_authority().key_hash}"]

    @cached_property
    def cdp_url(self) -> str:
        """The DevTools address of a browser that shows the first page, with the recording's clock and conditions."""
        self._check_open()
        self._browser = browser = HostedBrowser(self._episode, self.start_url, self._seed, self.files)
        address = self._resources.enter_context(held_open(browser.offered()))
        if protocol := self._judge.check.page_protocol:  # its page makes the query, so it cannot wait for a client
            self.query = OwnPage(run(browser.started())).begin(protocol, self._seed)
        return address

    @cached_property
    def files(self) -> list[str]:
        """The paths of the files that the task may need attached. They last as long as the episode."""
        self._check_open()
        uploads = files_in(self._episode.index.recording.steps[self._episode.visit.id])
        return self._resources.enter_context(on_disk(uploads))

    @property
    def context_options(self) -> dict[str, Any]:
        """Keyword arguments for Playwright's `new_context`: the proxy, and the recording's starting conditions."""
        conditions = self._episode.visit.conditions
        # They become session cookies, since by the real clock they may have expired.
        cookies = [cookie | {"expires": -1} for cookie in conditions.cookies]
        options: dict[str, Any] = {
            "proxy": {"server": self.proxy, "bypass": "<-loopback>"},
            "ignore_https_errors": True,
            "viewport": {"width": conditions.width, "height": conditions.height},
            "is_mobile": conditions.mobile,
            "locale": conditions.locale,
            "timezone_id": conditions.time_zone,
            "storage_state": {"cookies": cookies, "origins": list(conditions.origins)},
        }
        if conditions.user_agent:
            options["user_agent"] = conditions.user_agent
        return options

    def begin(self, page: Any) -> str:
        """Set a synchronous Playwright page's clock to the recording's, open the first page, and return the query.

        On the live site, the clock stays the real one.
        """
        now = self._episode.visit.conditions.clock * 1000
        clock_settings = {
            "now": now,
            "offset": now - time.time() * 1000,
            "seed": self._seed,
            "frozen": False,
            "document": None,
        }
        if self._episode.live != "only":
            page.context.add_init_script(source("clock") + invocation("__wobrecClock.born", clock_settings))
        # A file: URL passes no proxy, and the bundle on this disk holds the answers.
        page.context.route(LOCAL_FILES, lambda route: route.abort("accessdenied"))
        page.goto(self.start_url)
        if protocol := self._judge.check.page_protocol:
            page.evaluate(protocol.start(self._seed))
            self.query = page.wait_for_function(protocol.query).json_value()
        return self.query

    @property
    def chat(self) -> list[dict[str, str]]:
        """A dialogue's lines so far, each with its `speaker` and `text`."""
        return [dict(line) for line in self._instructor.chat]

    @property
    def awaits_instructions(self) -> bool:
        """Whether a dialogue's instructor has more to ask."""
        return self._instructor.has_more_to_ask

    def listen(self, said: str | None = None, page: Any = None) -> list[str]:
        """Tell a dialogue's instructor that the agent has acted, or what it `said`. Returns the instructor's new lines.

        With the Playwright `page`, the instructor waits until its fields hold what was asked for.
        """
        known = len(self._instructor.chat)
        values = None
        if self._instructor.awaits_values and (shown := self._shown(page)):
            values = frozenset(map(fold, shown.evaluate(FIELD_VALUES) or ()))
        self._instructor.hear([] if said is None else [said], acted=said is None, values=values)
        return [line["text"] for line in self._instructor.chat[known:] if line["speaker"] == "instructor"]

    def score(self, answer: str | None = None, page: Any = None, done: bool = False) -> dict[str, Any]:
        """The episode as it stands, so a later wrong write undoes a success. The first `answer` settles it for good.

        A page-checked task needs its Playwright `page`, unless it is played at `cdp_url`. `explanation` gives the
        target away, so it names none until the episode is over. `done` says that it is, as an answer does.
        """
        with self._scoring:
            score = self._verdict or self._score(answer, page, done)
            # A page's own report is final too: the page would start another round, and forget this one.
            if score.done and (answer is not None or done or self._judge.check.page_protocol):
                self._verdict = score
        verdict = {
            "reward": score.reward,
            "success": score.success,
            "done": score.done,
            "undecided": score.undecided,
            "explanation": score.explanation or (HOLDS_SO_FAR if score.success else FAILS_SO_FAR),
            "repeatable": self._episode.live is None,
        }
        return verdict | self._episode.report_for_agent()

    def close(self) -> None:
        self._is_closed = True
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def route(self, request: Request, credentials: str) -> Episode | Reply | Awaitable[Reply]:
        """At the control address, `/score?answer=TEXT` is `score` and `/listen?said=TEXT` is `listen`."""
        if not request.url.startswith(CONTROL_URL):
            return self._episode
        address = urlsplit(request.url)
        if _is_from_a_page(request) or address.path not in ("/score", "/listen"):
            log.debug("Refused a request to the control address: it came from a page, or names no route")
            return CONTROL_REFUSAL
        # A judge may ask the live site, which needs the event loop to be free.
        return asyncio.to_thread(self._control_reply, address.path, dict(parse_qsl(address.query)))

    def _control_reply(self, path: str, given: dict[str, str]) -> Reply:
        try:
            if path == "/score":
                status, body = 200, self.score(given.get("answer"), done=given.get("done") in ("1", "true"))
            else:
                status, body = 200, {"lines": self.listen(given.get("said")), "chat": self.chat}
        except WobrecError as error:
            status, body = 400, {"error": str(error)}
        return Reply(status, (("Content-Type", "application/json"),), json.dumps(body).encode())

    def _hear(self, asked: Asked) -> None:
        """Follows the address of the page, and tells the judge of each request."""
        headers = asked.request.headers
        is_navigation = roles.is_navigation(asked.request)
        if is_navigation and header(headers, "sec-fetch-dest") in ("", "document"):
            self._url = asked.request.url
        # An address that was typed, and not reached from a page, has neither header.
        from_nowhere = not header(headers, "referer") and header(headers, "sec-fetch-site") in ("", "none")
        trigger: Trigger = "url" if is_navigation and from_nowhere else "submit"
        self._judge.note(Submission(asked.call, trigger, next(self._requests), certain=is_navigation))

    def _check_open(self) -> None:
        if self._is_closed:
            raise WobrecError("The episode has been closed. Host another with bundle.host().")

    def _shown(self, page: Any) -> PlaywrightPage | OwnPage | None:
        """The caller's Playwright page, or else that of the browser at `cdp_url` once it has come to rest."""
        if page:
            return PlaywrightPage(page)
        driver = self._browser.driver if self._browser and not self._is_closed else None
        return OwnPage.at_rest(driver) if driver else None

    def _score(self, answer: str | None, playwright_page: Any, has_stopped: bool) -> Score:
        page = self._shown(playwright_page)
        url = page.url if page else self._url
        report = None
        if protocol := self._judge.check.page_protocol:
            if page is None:
                raise WobrecError(
                    "This task's page reports its own reward. Call score(page=page) with the Playwright page."
                )
            report = page.evaluate(protocol.outcome) if url.partition("#")[0] == protocol.url else None
        answers = [] if answer is None else [Answer(answer)]
        page_text = page.text() if page else None
        try:
            return self._judge.score_at(url, answers, report, page_text, has_stopped)
        except JudgeFailed as failure:  # its words may quote the task's facts
            log.warning("%s", failure)
            raise WobrecError(JUDGE_FAILED) from None
