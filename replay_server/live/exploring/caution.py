"""Which requests an exploration leaves alone. As everywhere, a word can only add caution."""

import logging
import mimetypes
import re
from urllib.parse import urlsplit

from recorder.proxy.politeness import Politeness
from replay_server.index.index import Index
from replay_server.live.consent import Consent
from replay_server.live.exploring.account import Account
from replay_server.live.exploring.pages import Link
from replay_server.requests import roles
from replay_server.requests.fields import Call, parse
from replay_server.requests.risky_links import is_risky_link
from replay_server.requests.vocabulary import WRITING
from storage.records.http import Request

log = logging.getLogger(__name__)

ARCHIVE_TYPES = re.compile(r"application/(zip|pdf|x-tar|x-7z-compressed|x-iso9660-image|vnd\.)|video/|audio/")
# Those words for writing that also name the page with the form for it.
OPENING_A_FORM = frozenset({"add", "new", "create", "edit", "upload", "login", "signin"})
RISKY = "it may end the session or destroy something"
NEEDS_CONSENT = "it may change the site"
SOUNDS_ACTIVE = "its address has a word for changing something, which takes --reset and --allow-writes"
HAS_ACTED = "the site changed after a request like it"

Shape = tuple[str, ...]


class Caution:
    """Decides for one site. If it `can_undo` what a request does, it lets through some that may write.

    `have_acted` has the shapes of the requests after which the site has changed.
    """

    def __init__(self, index: Index, politeness: Politeness, account: Account, can_undo: bool) -> None:
        self._index = index
        self._consent = Consent(index)
        self._politeness = politeness
        self._account = account
        self._can_undo = can_undo
        self.have_acted: set[Shape] = set()
        self.lacked_consent = 0  # requests that were held back for that
        self._verdicts: dict[tuple[str, str, bool], str | None] = {}
        self._writes = {roles.action_of(each.call) for each in index.entries() if each.role == "write"}
        reads = (each for each in index.entries() if each.role == "read" and each.step is not None)
        self._reads = {roles.action_of(each.call) for each in index.entries() if each.role == "read"}
        self._demonstrated = {roles.shape_of(each.call) for each in reads if not roles.is_redirect(each.exchange)}

    def against_link(self, link: Link) -> str | None:
        """Why a link is not followed, going by how its page presents it."""
        if link.acts:
            return "a script sends it as a write, or asks before following it"
        kind, compression = mimetypes.guess_type(urlsplit(link.url).path)
        if link.downloads or compression or ARCHIVE_TYPES.match(kind or ""):
            return "it is a download"
        asked = (link.url, link.label, link.nofollow)
        if asked not in self._verdicts:  # a site's menus are on each of its pages
            self._verdicts[asked] = RISKY if is_risky_link(self._index.rules, *asked) else None
        return self._verdicts[asked]

    def against_control(self, label: str) -> str | None:
        """Why a button or a menu is not clicked."""
        return RISKY if is_risky_link(self._index.rules, "", label) else None

    def against(self, request: Request) -> str | None:
        """Why a request is not sent, whoever makes it."""
        call = parse(request)
        if self.is_doubtful(call, request) and not (self._can_undo and self._may_only_ask(call, request)):
            return NEEDS_CONSENT
        if roles.shape_of(call) in self.have_acted:
            return HAS_ACTED
        if _is_for_a_file(request):
            return None
        if not self._politeness.allows(request.url):
            return "robots.txt disallows it"
        if is_risky_link(self._index.rules, request.url):
            return RISKY
        return SOUNDS_ACTIVE if self.sounds_active(call) and not self._can_undo else None

    async def admit(self, request: Request) -> bool:
        """As a tap's `admit`: holds back what it has a reason against, and keeps the rest to the rate."""
        if reason := self.against(request):
            log.debug("Withheld a %s, because %s", request.method, reason)
            self.lacked_consent += not self._can_undo and reason in (NEEDS_CONSENT, SOUNDS_ACTIVE)
            self._account.skip(f"{request.method} {request.url}", reason)
            return False
        await self._politeness.wait_turn(request)
        return True

    def is_doubtful(self, call: Call, request: Request) -> bool:
        """Whether a request may be a write, for all that the recording shows."""
        return self._consent.is_needed_for(call, request) or self._index.role_of(call, request) == "write"

    def _may_only_ask(self, call: Call, request: Request) -> bool:
        """Whether it is a script's POST with no sign of writing. Many sites load a tab or a folder's content so."""
        if call.method != "POST" or roles.is_navigation(request) or roles.graphql_role(call):
            return False
        if roles.words(call) & WRITING or roles.is_about_session(call) or roles.action_of(call) in self._writes:
            return False
        is_known = self._index.decider.known(call, self._index.reducer.reduce(call)) is not None
        return not is_known and self._index.role_of(call, request) != "beacon"

    def sounds_active(self, call: Call) -> bool:
        """`/cart/add?item=7` does. `/books/add` names nothing to add, so it can only show a form."""
        said = roles.words(call) & WRITING
        if not said or self._is_known_to_read(call):
            return False
        names_something = any(name.startswith("query") for name in call.fields.keys() - roles.selectors(call).keys())
        names_something |= any(re.search(r"\d", part) for part in call.path)
        return not said <= OPENING_A_FORM or ("add" in said and names_something)

    def has_only_read(self, call: Call) -> bool:
        """Whether the recording asks for the same action, with whatever values, and never as a write."""
        action = roles.action_of(call)
        return action in self._reads and action not in self._writes

    def blame(self, call: Call) -> None:
        """Send nothing like this again."""
        self.have_acted.add(roles.shape_of(call))

    def _is_known_to_read(self, call: Call) -> bool:
        return roles.shape_of(call) in self._demonstrated or self._index.decider.rule_for(call) is not None


def _is_for_a_file(request: Request) -> bool:
    """A page's own scripts and icons may have any name, such as `icon-delete.svg`."""
    kind, _ = mimetypes.guess_type(urlsplit(request.url).path)
    return request.method == "GET" and roles.ASSET_TYPES.match(kind or "") is not None
