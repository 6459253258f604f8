"""Finding an element with Playwright, from the selectors that Chrome's Recorder wrote for it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from playwright.sync_api import Error, Frame, Locator

from recorder.scripting.devtools_format import Selectors

# As in `aria/Search[role="button"]`. Either half may be absent.
ARIA = re.compile(r"""(?P<name>.*?)(?:\[\s*role\s*=\s*["'](?P<role>[\w-]+)["']\s*\])?""", re.DOTALL)
# Playwright finds an element by its name only within a role. Fields are found by their labels.
NAMED_ROLES: tuple[Any, ...] = (
    "link", "button", "textbox", "searchbox", "combobox", "option", "tab", "menuitem", "treeitem", "heading", "img",
    "checkbox", "radio", "cell",
)  # fmt: skip
PLAYWRIGHT_ROLES = {"image": "img"}  # where Chromium has another name


def matches(frame: Frame, selectors: Selectors) -> Iterator[tuple[Locator, int]]:
    """Each alternative that finds anything, in the Recorder's order, with the number of elements that it finds."""
    for alternative in selectors:
        first, *inner = [alternative] if isinstance(alternative, str) else alternative
        found = _within(frame, first)
        for part in inner:
            found = _within(found, part)
        with suppress(Error):  # Playwright cannot read this one, or the page is being replaced
            if count := found.count():
                yield found, count


def best_match(frame: Frame, selectors: Selectors) -> Locator | None:
    """What the first alternative finds that names a single visible element. Failing that, any first match."""
    first_match = None
    for found, _ in matches(frame, selectors):
        visible = found.locator("visible=true")
        with suppress(Error):
            count = visible.count()
            if count == 1:
                return visible
            if count and first_match is None:
                first_match = visible.first
    return first_match


def _within(scope: Frame | Locator, selector: str) -> Locator:
    kind, _, rest = selector.partition("/")
    if kind == "aria":
        return _by_accessibility(scope, rest)
    if kind == "text":
        return scope.get_by_text(rest)
    if kind == "xpath":
        return scope.locator(f"xpath={rest}")
    return scope.locator(f"css={rest if kind == 'pierce' else selector}")  # Playwright's CSS enters shadow roots


def _by_accessibility(scope: Frame | Locator, selector: str) -> Locator:
    parts = ARIA.fullmatch(selector)
    assert parts
    name = parts["name"].strip()
    if parts["role"]:
        role: Any = PLAYWRIGHT_ROLES.get(parts["role"], parts["role"])
        return scope.get_by_role(role, name=name or None, exact=True)
    found = scope.get_by_label(name, exact=True)
    for role in NAMED_ROLES:
        found = found.or_(scope.get_by_role(role, name=name, exact=True))
    return found
