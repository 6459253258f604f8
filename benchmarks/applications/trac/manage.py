"""Trac as a harbour's repair log: 240 tickets and a wiki. Visitors may change both without logging in."""

import datetime
import itertools
import random
import sys
from pathlib import Path

from trac.env import Environment
from trac.perm import PermissionSystem
from trac.ticket.model import Component, Ticket
from trac.web.standalone import main as tracd
from trac.wiki.model import WikiPage

FAULTS = "Bent Blocked Cracked Faded Flooded Jammed Leaking Loose Missing Noisy Rusty Worn"
THINGS = (
    "anchor beacon bollard buoy cable chain crane drain fender gangway gate hatch hose ladder lamp pontoon pump "
    "railing valve winch"
)
PLACES = ["Boatyard", "Ferry pier", "Fish market", "Marina"]
PERMISSIONS = ["TICKET_CREATE", "TICKET_MODIFY", "TICKET_BATCH_MODIFY", "WIKI_CREATE", "WIKI_MODIFY"]
PAGES = {
    "WikiStart": "= Harbour repairs =\n\nSee the OpeningHours, or [query:status!=closed the open tickets].",
    "OpeningHours": "= Opening hours =\n\nThe office opens at seven.",
}
FIRST_DAY = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)


def seed(folder):
    options = [
        ("project", "name", "Harbour repairs"),
        ("trac", "database", "sqlite:../site.db"),
        ("trac", "default_timezone", "UTC"),
        ("header_logo", "src", ""),
    ]
    trac = Environment(str(folder / "trac"), create=True, options=options)
    for permission in PERMISSIONS:
        PermissionSystem(trac).grant_permission("anonymous", permission)
    for component in list(Component.select(trac)):
        component.delete()
    for place in PLACES:
        component = Component(trac)
        component.name = place
        component.insert()
    for name, text in PAGES.items():
        page = WikiPage(trac, name)
        page.text = text
        page.save("office", "", FIRST_DAY)

    draw = random.Random(0)
    summaries = [" ".join(pair) for pair in itertools.product(FAULTS.split(), THINGS.split())]
    draw.shuffle(summaries)
    for day, summary in enumerate(summaries):
        ticket = Ticket(trac)
        ticket.populate(
            {
                "summary": summary,
                "description": f"Found at berth {draw.randint(1, 60)}.",
                "reporter": "office",
                "status": "new",
                "type": "defect",
                "component": draw.choice(PLACES),
                "priority": draw.choice(["critical", "major", "minor"]),
            }
        )
        ticket.insert(FIRST_DAY + datetime.timedelta(days=day))
    trac.shutdown()


def serve(folder, port):
    sys.argv[1:] = ["--single-env", "--hostname", "127.0.0.1", "--port", port, str(folder / "trac")]
    tracd()


if __name__ == "__main__":
    command, folder, *arguments = sys.argv[1:]
    {"seed": seed, "serve": serve}[command](Path(folder), *arguments)
