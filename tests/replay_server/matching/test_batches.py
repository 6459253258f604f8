import json

from replay_server.episodes.episode import Episode
from replay_server.learning.learning import with_evidence
from replay_server.matching import batches
from tests.support.recordings import got, recording, request

JSON = (("Content-Type", "application/json"),)


def query(name, **variables):
    return {"query": f"query {name} {{ {name} }}", "variables": variables}


def asked(body, answer):
    return got(request("POST /graphql", body), json.dumps(answer), headers=JSON)


def episode_of(*exchanges):
    return Episode(with_evidence(recording(list(exchanges))))


def answer(episode, body):
    """The JSON that is served, or None for a miss."""
    found = episode.answer(episode.ask(request("POST /graphql", body)))
    if not found:
        return None
    hit, _ = found
    return json.loads(hit.body or episode.index.body(hit.entry.exchange))


def test_queries_are_answered_in_any_grouping_and_order():
    episode = episode_of(asked([query("a"), query("b")], [{"a": 1}, {"b": 2}]), asked(query("c"), {"c": 3}))
    assert answer(episode, [query("c"), query("a")]) == [{"c": 3}, {"a": 1}]
    assert answer(episode, [query("b")]) == [{"b": 2}]
    assert answer(episode, query("a")) == {"a": 1}


def test_one_unrecorded_query_makes_its_batch_a_miss():
    episode = episode_of(asked([query("a", id=1), query("b")], [{"a": 1}, {"b": 2}]))
    assert answer(episode, [query("b"), query("a", id=2)]) is None


def test_a_regrouped_query_gets_the_answer_of_the_present_state():
    add = {"query": "mutation add { add }"}
    both = [query("count"), query("name")]
    episode = episode_of(
        asked(both, [{"n": 0}, {"s": "x"}]), asked(add, {"add": 1}), asked(both, [{"n": 1}, {"s": "x"}])
    )
    assert answer(episode, [query("count")]) == [{"n": 0}]
    assert answer(episode, [add, query("count")]) is None
    assert answer(episode, add) == {"add": 1}
    assert answer(episode, [query("count")]) == [{"n": 1}]


def test_queries_that_are_sent_as_hashes_are_regrouped_if_they_were_reads():
    first, second = ({"extensions": {"persistedQuery": {"sha256Hash": letter * 64}}} for letter in "ab")
    episode = episode_of(asked([first, second], [{"a": 1}, {"b": 2}]))
    (entry,) = episode.index.entries()
    alone = episode.ask(request("POST /graphql", [second]))
    (key,) = batches.members_of(alone.call, alone.reduced).values()
    entry.role = "read"
    assert batches.file_members([entry])[key] == [(entry, 1)]
    entry.role = "write"
    assert not batches.file_members([entry])


def test_an_answer_that_waited_lends_no_part():
    (entry,) = episode_of(asked([query("a"), query("b")], [{"a": 1}, {"b": 2}])).index.entries()
    entry.long_poll = True
    assert not batches.file_members([entry])
