from dataclasses import replace

from replay_server.index.index import Index
from tests.support.recordings import Client, got, recording


def test_a_write_to_another_site_under_the_same_public_suffix_does_not_leave_the_recording():
    made = recording([got("GET https://www.shop.co.uk/", "home")])
    ask = Client(Index(replace(made, visits=[replace(made.visits[0], url="https://www.shop.co.uk/")])))
    ask("POST https://chat.co.uk/save", "text=hello")
    assert ask("GET https://www.shop.co.uk/") == "home"
    ask("POST https://api.shop.co.uk/save", "text=hello")
    assert ask.episode.report()["left_recording"]
