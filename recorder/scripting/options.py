"""What a script's options for `launch` and `new_context` mean for a visit."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from recorder.conditions import with_storage, zone_named
from recorder.trust import Trust
from storage.records.recording import Conditions

Options = dict[str, Any]

MEDIA = ("color_scheme", "reduced_motion", "forced_colors", "contrast")
CONTEXT_SETTERS = {
    "geolocation": "set_geolocation",
    "permissions": "grant_permissions",
    "extra_http_headers": "set_extra_http_headers",
    "http_credentials": "set_http_credentials",
    "offline": "set_offline",
}
HONOURED = (
    *MEDIA, *CONTEXT_SETTERS, "storage_state", "ignore_https_errors", "proxy", "base_url",
)  # fmt: skip
# These change how the browser is shown or started, and nothing that a site or a recording could tell.
WITHOUT_EFFECT = (
    "headless", "slow_mo", "timeout", "devtools", "handle_sigint", "handle_sigterm", "handle_sighup",
    "chromium_sandbox", "default_browser_type", "screen",
)  # fmt: skip


def conditions_for(options: Options, conditions: Conditions) -> Conditions:
    """The conditions, with what the options say in place of theirs."""
    viewport = options.get("viewport", {})
    conditions = replace(
        conditions,
        width=viewport.get("width", conditions.width),
        height=viewport.get("height", conditions.height),
        mobile=options.get("is_mobile", conditions.mobile),
        user_agent=options.get("user_agent", conditions.user_agent),
        locale=options.get("locale", conditions.locale),
        time_zone=zone_named(options.get("timezone_id", conditions.time_zone)),
    )
    state = options.get("storage_state")
    if state is None:
        return conditions
    return with_storage(conditions, state if isinstance(state, dict) else Path(state))


def trust_for(options: Options, trust: Trust) -> Trust:
    """The trust, with the options' proxy and their leave to ignore certificate errors."""
    trust = replace(trust, insecure=trust.insecure or options.get("ignore_https_errors", False))
    proxy = options.get("proxy")
    if proxy is None:
        return trust
    server = urlsplit(proxy["server"] if "://" in proxy["server"] else f"http://{proxy['server']}")
    if proxy.get("username"):
        login = f"{quote(proxy['username'], safe='')}:{quote(proxy.get('password') or '', safe='')}"
        server = server._replace(netloc=f"{login}@{server.netloc}")
    return replace(trust, proxy=server.geturl(), no_proxy=proxy.get("bypass") or "")


def unhonoured(options: Options, conditions: Conditions) -> Iterator[str]:
    """A warning for each option that does not hold in a window with these conditions."""
    fixed = {
        "viewport": {"width": conditions.width, "height": conditions.height},
        "is_mobile": conditions.mobile,
        "has_touch": conditions.mobile,
        "user_agent": conditions.user_agent,
        "locale": conditions.locale,
        "timezone_id": conditions.time_zone,
        "device_scale_factor": 1,
        "java_script_enabled": True,
        "accept_downloads": True,
        "service_workers": "allow",
    }
    for name, value in options.items():
        if name in fixed:
            if value != fixed[name]:
                yield f"The script's {name}={value!r} is ignored: this visit has {fixed[name]!r}."
        elif name not in (*HONOURED, *WITHOUT_EFFECT):
            yield f"The script's {name} option is ignored."
