"""A new visit's starting conditions."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tzlocal import get_localzone_name

from recorder.browser.stored_state import marked_whole
from storage.errors import WobrecError
from storage.records.recording import Conditions

ANDROID = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 {}Safari/537.36"
DEVICES = {
    "desktop": Conditions(0),
    "phone": Conditions(0, width=375, height=667, mobile=True, user_agent=ANDROID.format("Mobile ")),
    "tablet": Conditions(0, width=768, height=1024, mobile=True, user_agent=ANDROID.format("")),
}


def conditions_now(
    device: str = "desktop", storage_state: Path | None = None, locale: str = "en-US", time_zone: str | None = None
) -> Conditions:
    conditions = replace(DEVICES[device], clock=time.time(), locale=locale, time_zone=zone_named(time_zone))
    return conditions if storage_state is None else with_storage(conditions, storage_state)


def with_storage(conditions: Conditions, storage_state: Path | dict[str, Any]) -> Conditions:
    """The conditions with the cookies and storage that Playwright saved, in a file or as a dictionary."""
    try:
        state = json.loads(storage_state.read_bytes()) if isinstance(storage_state, Path) else storage_state
        cookies, origins = tuple(state.get("cookies", ())), tuple(map(marked_whole, state.get("origins", ())))
        has_state = "cookies" in state or "origins" in state
        if has_state and all(cookie["name"] for cookie in cookies) and all(each["origin"] for each in origins):
            return replace(conditions, cookies=cookies, origins=origins)
        cause = "it has no cookies or origins"
    except (OSError, ValueError) as error:
        cause = str(error)
    except (AttributeError, KeyError, TypeError):
        cause = "it has another form"
    name = storage_state if isinstance(storage_state, Path) else "the storage state"
    raise WobrecError(f"Cannot read {name}: {cause}. Save one with Playwright's context.storage_state(path=...).")


def zone_named(named: str | None) -> str:
    """The time zone's name, checked. With none given, it is this machine's, or else UTC."""
    try:
        return ZoneInfo(named or get_localzone_name() or "UTC").key
    except (ZoneInfoNotFoundError, ValueError):
        if named:
            raise WobrecError(f'"{named}" is not a time zone. Use a name such as Europe/Oslo.') from None
        return "UTC"
