"""Shares Chromiums among the environments of one process."""

import logging
import os
from collections import Counter
from functools import cache, partial
from itertools import count

from replay_server.browser.reusable_window import SharedBrowser
from replay_server.browser.session import offline_browser

log = logging.getLogger(__name__)

ENVIRONMENTS_PER_BROWSER = 4  # one Chromium draws one frame at a time, so with more they wait while a core is idle

_users: Counter[SharedBrowser] = Counter()


def take_browser(frozen: bool = True) -> SharedBrowser:
    """The first browser with room for one more environment. Give it back with `release_browser`.

    One that is not `frozen` draws by itself, as pages on a real clock need.
    """
    browsers = (_browser_of(os.getpid(), frozen, number) for number in count())
    browser = next(each for each in browsers if _users[each] < ENVIRONMENTS_PER_BROWSER)
    _users[browser] += 1
    log.debug("Took a browser that now serves %d environments", _users[browser])
    return browser


async def release_browser(browser: SharedBrowser) -> None:
    """The browser ends when its last environment lets go of it."""
    _users[browser] -= 1
    if not _users[browser]:
        await browser.aclose()


@cache
def _browser_of(_process: int, frozen: bool, _number: int) -> SharedBrowser:
    """Cached by process id too, so that a forked child does not use its parent's browsers."""
    return SharedBrowser(partial(offline_browser, frozen=frozen))
