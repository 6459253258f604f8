"""Finding closed shadow roots, and handing them to our page scripts. The page's own world is not touched."""

import logging

from recorder.browser.page_scripts import invocation
from recorder.browser.tab import Frame, Tab

log = logging.getLogger(__name__)

# In this form DevTools names each element's root, and gives nothing of what either contains.
WITH_ROOTS = {"serialization": "deep", "additionalParameters": {"includeShadowTree": "all", "maxNodeDepth": 0}}
OBJECT_GROUP = "possible hosts"


async def reveal_closed_roots(tab: Tab, frame: Frame, everywhere: bool = False) -> bool:
    """Whether there were any that our scripts did not know. Those may hold further ones.

    It asks about the elements that the last observation met, or with `everywhere` about all that may have a root.
    """
    answer = await tab.call(
        "Runtime.evaluate",
        expression=invocation("wobrec.takePossibleHosts", everywhere),
        uniqueContextId=frame.own_world,
        serializationOptions=WITH_ROOTS,
        objectGroup=OBJECT_GROUP,
    )
    tab.call("Runtime.releaseObjectGroup", objectGroup=OBJECT_GROUP)
    if "exceptionDetails" in answer:
        return False
    hosts = answer["result"]["deepSerializedValue"]["value"]
    roots = [root["value"] for host in hosts if (root := host["value"].get("shadowRoot"))]
    closed = [root for root in roots if root["mode"] == "closed"]
    for root in closed:
        await tab.ask_about_node(frame, "keepClosedRoot", root["backendNodeId"])
    if closed:
        log.debug("Found %d closed shadow roots", len(closed))
    return bool(closed)


async def reveal_all_closed_roots(tab: Tab, frame: Frame) -> bool:
    """The same for a frame that may not have been observed, down to the innermost root."""
    found_any = False
    while await reveal_closed_roots(tab, frame, everywhere=True):
        found_any = True
    return found_any
