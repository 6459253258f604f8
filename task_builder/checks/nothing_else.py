"""The condition that nothing else was changed.

A write that the task does not call for may be harmless, as a preview is, or may have been undone. So the pages that the
agent saw around it are read again. It stands if one of them has lost something, or now shows what the write carried.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from replay_server.requests import roles, vocabulary
from replay_server.requests.fields import leaf, plain_value
from task_builder.checks.base import Check, Score, explain, quoted
from task_builder.checks.controls import Controls
from task_builder.checks.shown import Showing, Shown, showing_of
from task_builder.checks.view import EpisodeView, Served, Submission
from task_builder.text.words import fold, shows

log = logging.getLogger(__name__)

EXPECTED = "no other change to the site"
PAGES_BEFORE = 3  # a record's list, its page, and the page that asks for a confirmation
WITNESS_LIMIT = 12  # for each write
TEXTS_QUOTED = 3
TELLING_LENGTH = 4  # a shorter value turns up in a longer text by chance


@dataclass(frozen=True)
class NothingElseCheck(Check):
    """No write stands, apart from those that the conditions around this one account for.

    The task's own change makes texts go too. These are known by their places: `own_places` in the record that the
    `subjects` name, and `other_places` outside it, as that of a counter is. `replaced` has the record's old texts.
    The pages in `passing` are steps of a long form, which show only what the session holds.
    """

    subjects: tuple[str, ...] = ()
    own_places: tuple[str, ...] = ()
    other_places: tuple[str, ...] = ()
    replaced: tuple[str, ...] = ()
    passing: tuple[str, ...] = ()
    kind: Literal["nothing else"] = "nothing else"

    def judge(self, view: EpisodeView) -> Score:
        unknown = None
        for write in view.writes:
            trace = self._trace_of(write, view)
            if trace:
                return Score(done=True, explanation=explain(EXPECTED, write.call.endpoint, trace))
            if trace is None:
                unknown = write
        if unknown:
            explanation = explain(EXPECTED, unknown.call.endpoint, "what that changed is not known")
            return Score(done=True, explanation=explanation, undecided=True)
        return Score(1.0, True, True, explanation=explain(EXPECTED, "none"))

    def _trace_of(self, write: Submission, view: EpisodeView) -> str | None:
        """How the write still shows. That is "" if it does not, and None if the recording cannot tell."""
        if write.status is None and view.left_recording:
            return None
        passing = {*self.passing, *(page.url for each in view.writes if (page := _confirming_page(each, view)))}
        witnesses = [each for each in _witnesses(write, view) if each.url not in passing]
        if not witnesses:
            return "no page shows that it was harmless" if _is_meant_to_change(write) else ""
        earlier = [each for each in view.served if each.place < write.place and each.request.method == "GET"]
        texts = [text for text in _texts_in(write) if not _is_asked_for(text, view)]
        texts = [text for text in texts if not any(shows(each.text, text) for each in earlier)]
        is_known = True
        for witness in witnesses:
            now = view.witness(witness.url, 0)
            if now is None:
                is_known = False
            elif trace := self._trace_in(witness, now, texts, write, view):
                log.debug("A write that the task does not call for still shows on a page")
                return f"{witness.url} {trace}"
        return "" if is_known else None

    def _trace_in(self, then: Served, now: Served, texts: Sequence[str], write: Submission, view: EpisodeView) -> str:
        if then.url in view.made_pages and now.status >= 300:
            return ""  # the agent has deleted a record of its own, such as a duplicate
        showing = self._showing(now)
        # A page from further back may be a feed, which goes on telling of what has been undone.
        if _is_next_to(then, write, view):
            shown = [each for each in showing.texts if each.form in ("text", "data")]
            # A field may only remember what was typed. On a new record's own page, it holds the record's text.
            if then.url in view.made_pages and (form := view.page_before(write)):
                given = {each.text for each in self._showing(form).texts}
                shown += [each for each in showing.texts if each.form == "value" and each.text not in given]
            for text in texts:
                if any(_has(each, text) for each in shown):
                    return f"now shows {quoted(text)}"
        # A page that was first seen as the result of a mistake shows that mistake, which ought to go.
        if then.place >= write.place or any(_is_result(then, each, view) for each in view.writes):
            return ""
        lost = [each for each in self._lost(self._showing(then), showing) if not self._is_agents_own(each, view)]
        if lost and self._is_as_demonstrated(then.url, showing, view):
            return ""  # what has gone was the agent's own mistake, or goes with the task
        if lost and (again := view.witness(then.url, 1)):  # what differs by itself, as an advertisement does
            first, second = Counter(showing.texts), Counter(self._showing(again).texts)
            unsteady = {each.place for each in (first - second) + (second - first)}
            lost = [each for each in lost if each.place not in unsteady]
        # The longest text of a row is usually its title, and the first only a date or a name.
        telling = sorted(dict.fromkeys(each.text for each in lost), key=len, reverse=True)[:TEXTS_QUOTED]
        return f"no longer shows {', '.join(map(quoted, telling))}" if lost else ""

    def _is_as_demonstrated(self, url: str, now: Showing, view: EpisodeView) -> bool:
        """Whether a page has all that it had at the end of the demonstration."""
        demonstrated = view.as_demonstrated(url) if view.should_end_as_demonstrated else None
        return bool(demonstrated and demonstrated.status < 300 and not lost_between(self._showing(demonstrated), now))

    def _showing(self, served: Served) -> Showing:
        return showing_of(served.headers, served.body(), self.subjects) if served.status < 300 else Showing()

    def _lost(self, then: Showing, now: Showing) -> list[Shown]:
        """What has gone, apart from what the task's own change takes away."""
        gone = lost_between(then, now)
        explained = {_key(each) for each in gone if self._is_expected(each)}
        if then.rows:  # around a list that has the record, as in its bulk actions, the record's old texts go too
            explained |= {_key(each) for each in gone if not each.part and each.text in self.replaced}
        return [each for each in gone if _key(each) not in explained]

    def _is_agents_own(self, lost: Shown, view: EpisodeView) -> bool:
        """Whether the agent had written it, as it has a typing error that it then corrects."""
        first = next((each for each in view.writes if lost.text in _texts_in(each)), None)
        earlier = (each for each in view.served if first and each.place < first.place and each.request.method == "GET")
        shown = (each.text for served in earlier for each in self._showing(served).texts)
        return first is not None and lost.text not in shown

    def _is_expected(self, lost: Shown) -> bool:
        if lost.is_own:
            # The record's own page has the site's counters too, such as the basket's total.
            is_counter = not lost.part and lost.form == "text" and not _has_words(lost.text)
            places = (*self.own_places, *self.other_places) if is_counter else self.own_places
            return lost.place in places or (lost.form != "data" and lost.text in self.replaced)
        return lost.part != "other" and lost.form != "value" and lost.place in self.other_places

    def describe(self) -> list[str]:
        return ["Nothing else may be changed. A mistake that was undone does not count."]

    @property
    def watches_writes(self) -> bool:
        return True


def lost_between(then: Showing, now: Showing) -> list[Shown]:
    """The texts that have gone. One that has moved or grown has not, and nor has a counter at another number."""
    missing = Counter(map(_key, then.texts)) - Counter(map(_key, now.texts))
    surplus = Counter(map(_key, now.texts)) - Counter(map(_key, then.texts))
    gained = [each for each in now.texts if _key(each) in surplus]
    recounted = {(each.part == "row", each.shape) for each in gained if re.search(r"\d", each.text)}
    # Until the task's record is in a list, nothing tells that list's rows from the rest of the page.
    in_rows = {each.place for each in now.texts if each.part}
    lost = []
    for each in then.texts:
        if each.form == "mark" or _key(each) not in missing or not each.is_steady:
            continue
        has_words = _has_words(each.text)
        is_records = bool(each.part) or each.place in in_rows or each.is_own or each.form == "value"
        is_counter = (each.part == "row", each.shape) in recounted and (has_words or not is_records)
        has_grown = has_words and any(each.text in new.text for new in gained if _is_in_place_of(new, each))
        if not is_counter and not has_grown:
            lost.append(each)
    return lost


def _has_words(text: str) -> bool:
    return re.search(r"[^\W\d]{2}", text) is not None


def _is_in_place_of(new: Shown, old: Shown) -> bool:
    return new.place == old.place and new.text != old.text and (new.part == "row") == (old.part == "row")


def _key(shown: Shown) -> tuple[bool, str, str]:
    """A page's markup changes with its state, so only in data and in controls does a text keep to its place."""
    return shown.part == "row", "" if shown.form == "text" else shown.place, shown.text


def _witnesses(write: Submission, view: EpisodeView) -> list[Served]:
    """The pages and data from shortly before and after the write, each as it was first seen in this session."""
    logins = [each.place for each in view.sent if each.change == "session" and each.place <= write.place]
    session = [each for each in view.served if each.place >= max(logins, default=0)]
    pages_before = [each.place for each in session if each.is_page and each.place < write.place]
    pages_after = [each.place for each in session if each.is_page and each.place >= write.place]
    since = min(pages_before[-PAGES_BEFORE:], default=0)
    until = min(pages_after[1:], default=float("inf"))  # the first is the write's own result
    near = sorted((each for each in session if since <= each.place < until), key=lambda s: abs(s.place - write.place))
    first = {each.url: each for each in reversed(session) if each.request.method == "GET"}
    urls = dict.fromkeys(each.url for each in near if each.request.method == "GET" and each.can_be_read_again())
    return [first[url] for url in urls][:WITNESS_LIMIT]


def _confirming_page(write: Submission, view: EpisodeView) -> Served | None:
    """The page that only asked "Are you sure?". Its form goes to its own address, and has nothing to choose."""
    page = view.page_before(write)
    if page is None or write.request is None or page.url != write.request.url:
        return None
    controls = Controls(page.headers, page.body())
    sent = (controls.of(name) for name in write.call.fields if name.startswith(("form.", "json", "body")))
    return page if all(each and each.kind == "hidden" and len(each.given) == 1 for each in sent) else None


def _has(shown: Shown, text: str) -> bool:
    return shown.text == text or (len(text) >= TELLING_LENGTH and shows(shown.text, text))


def _is_next_to(witness: Served, write: Submission, view: EpisodeView) -> bool:
    """Whether it was also served with the page that sent the write, or later."""
    page = view.page_before(write)
    return any(each.url == witness.url for each in view.served if page is None or each.place >= page.place)


def _is_result(served: Served, write: Submission, view: EpisodeView) -> bool:
    """Whether it came after the write, and before the agent went on to another page."""
    between = [each for each in view.served if each.is_page and write.place <= each.place <= served.place]
    return served.place >= write.place and len(between) <= 1


def _texts_in(write: Submission) -> Iterator[str]:
    for name, value in write.call.fields.items():
        text = " ".join(plain_value(value).split())
        is_content = name.startswith(("form.", "json")) and leaf(name) not in vocabulary.SELECTORS
        if is_content and not value.startswith("=") and _has_words(text):
            yield text


def _is_asked_for(text: str, view: EpisodeView) -> bool:
    """Whether it is the query's own text, or one that the task's own write carried too."""
    return shows(view.query, text) or any(fold(text) in fold(kept) for kept in view.kept_texts)


def _is_meant_to_change(write: Submission) -> bool:
    return write.call.method in ("PUT", "PATCH", "DELETE") or bool(roles.words(write.call) & vocabulary.WRITING)
