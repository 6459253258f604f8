"""Which requests are cleared of a change that a witness showed."""

from dataclasses import replace

import pytest

from replay_server.index.index import Index
from replay_server.learning.effects import learn_effects
from replay_server.learning.reports import reports_in
from storage.records.demonstration import Step
from storage.records.recording import Comparison, Learned, Witnessing
from tests.support.recordings import ORIGIN, START, got, recording, request

JSON = [("Content-Type", "application/json")]


def kind_of_tracker(save_starts, save_ends):
    """A page reads its layout from second 2 to 3, and again from 6 to 7. A tracker reports in between."""
    spans_and_exchanges = [
        (
            (0, 1),
            got(
                request("GET /", sec_fetch_mode="navigate", sec_fetch_dest="document"),
                "<h1>A</h1>",
                headers=[("Content-Type", "text/html")],
            ),
        ),
        ((2, 3), got("GET /uklad", '{"page": "old"}', headers=JSON)),
        ((4, 5), got(request("POST /wolke", {"kind": "view"}), status=204)),
        ((6, 7), got("GET /uklad", '{"page": "new"}', headers=JSON)),
        ((save_starts, save_ends), got(request("PUT /uklad", {"page": "new"}), status=204)),
    ]
    spans_and_exchanges.sort(key=lambda each: each[0])
    site = recording([exchange for _, exchange in spans_and_exchanges], steps=[Step("load")])
    timed = [
        replace(exchange, started=START + starts, answered=START + ends, step=0)
        for exchange, ((starts, ends), _) in zip(site.exchanges, spans_and_exchanges, strict=True)
    ]
    change = Comparison(f"{ORIGIN}/uklad", START + 2, START + 6, changed=True, new=("new",))
    visit = replace(site.visits[0], witnessing=Witnessing((change,)))
    site = replace(site, visits=[visit], exchanges=timed)
    index = Index(site)
    unneeded = Learned(unneeded=tuple(reports_in(index, index.timelines[visit.id])))
    effects = learn_effects(Index(replace(site, learned=unneeded)))
    return next(each.kind for each in effects if "wolke" in each.endpoint)


@pytest.mark.parametrize("save", [(3.5, 3.8), (1.9, 2.5), (6.1, 6.5)], ids=["between", "at the first", "at the second"])
def test_a_save_that_may_have_come_between_two_readings_explains_their_change(save):
    assert kind_of_tracker(*save) == "inert"


@pytest.mark.parametrize("save", [(1.5, 1.9), (7.1, 7.5)], ids=["before", "after"])
def test_a_save_outside_the_readings_explains_nothing(save):
    assert kind_of_tracker(*save) == "background"
