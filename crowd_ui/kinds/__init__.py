"""The kinds of assignment. Each is a small subclass of `base.Kind`, and is listed in `KINDS`."""

from crowd_ui.kinds.annotate import Annotate
from crowd_ui.kinds.base import Kind
from crowd_ui.kinds.demonstrate import Demonstrate, Record
from crowd_ui.kinds.dialogue import Instruct, Navigate
from crowd_ui.kinds.propose import Propose
from crowd_ui.kinds.solve import CheckAnswer, Fill
from crowd_ui.kinds.trying import Try

KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (Propose(), Demonstrate(), Fill(), CheckAnswer(), Instruct(), Navigate(), Annotate(), Record(), Try())
}
# What a campaign can have, and the kinds that a worker may get for each.
CAMPAIGN_KINDS = {name: [name] for name in ("propose", "demonstrate", "fill", "check", "annotate")}
CAMPAIGN_KINDS["dialogue"] = ["instruct", "navigate"]
