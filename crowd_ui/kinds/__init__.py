"""The kinds of assignment. Each is a small class in a file of its own, and a line of `KINDS`."""

from crowd_ui.kinds.annotate import Annotate
from crowd_ui.kinds.base import Kind
from crowd_ui.kinds.demonstrate import Demonstrate, Record
from crowd_ui.kinds.dialogue import Instruct, Navigate
from crowd_ui.kinds.propose import Propose
from crowd_ui.kinds.solve import Check, Fill

KINDS: dict[str, Kind] = {
    kind.name: kind
    for kind in (Propose(), Demonstrate(), Fill(), Check(), Instruct(), Navigate(), Annotate(), Record())
}
# What a campaign can have, and the kinds that a worker may get for each.
STAGES = {name: [name] for name in ("propose", "demonstrate", "fill", "check", "annotate")}
STAGES["dialogue"] = ["instruct", "navigate"]
