"""A verification outlasts the changes to its site that cannot affect it, and no others."""

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recorder.loop import run
from replay_server.index.index import Index
from replay_server.requests.fields import parse_message
from storage.records.http import Exchange, Message, Request, Response
from storage.records.recording import Conditions, Effect, Noise
from storage.upkeep import collect_garbage
from task_builder.verification import verifier
from task_builder.verification.traces import Digests, TracedEpisode, is_unchanged
from tests.support.hotel import STAY, book, hotel
from tests.support.random_sites import played, random_requests, random_site
from tests.support.recordings import ORIGIN, START, got, recording, request

HOME = [got("GET /", "home"), got(request("POST /add", "n=1")), got("GET /cart", "1")]
OTHER_ROW = [got("GET /", "home"), got(request("POST /add", "n=2")), got("GET /cart", "2")]


def traced(site, requests):
    episode = TracedEpisode(Digests(Index(site)), "v0")
    for sent in requests:
        asked = episode.ask(request(sent) if isinstance(sent, str) else sent)
        if not episode.answer(asked):
            episode.missed(asked)
    return episode


def holds(episode, site):
    return is_unchanged(episode.trace(), Digests(Index(site)))


def learning(site, **learned):
    return replace(site, learned=replace(site.learned, **learned))


def test_a_visit_that_answers_nothing_new_changes_nothing():
    episode = traced(recording(HOME), ["GET /", "GET /help", request("POST /add", "n=1"), "GET /cart"])
    assert holds(episode, recording(HOME, OTHER_ROW))


@pytest.mark.parametrize("missed", ["GET /help", request("POST /add", "n=2")])
def test_a_miss_that_is_now_served_is_a_change(missed):
    episode = traced(recording(HOME), ["GET /", missed])
    assert not holds(episode, recording(HOME, [got("GET /help", "help"), *OTHER_ROW]))


def test_what_a_judge_read_counts_too():
    episode = traced(recording(HOME), ["GET /"])
    assert episode.peek(request("GET /help")) is None
    assert not holds(episode, recording(HOME, [got("GET /help", "help")]))


def test_a_new_role_or_new_noise_is_a_change_for_the_episodes_that_meet_it():
    site = recording(HOME)
    meeting, other = traced(site, [request("POST /seen", "e=1"), "GET /cart?t=1"]), traced(site, ["GET /"])
    for learned in (
        {"effects": (Effect(f"POST {ORIGIN}/seen", "inert", "no witness changed"),)},
        {"noise": (Noise(f"GET {ORIGIN}/cart", "query.t", "chance", r"(\d+)", "it varied"),)},
    ):
        assert (holds(meeting, learning(site, **learned)), holds(other, learning(site, **learned))) == (False, True)


def test_a_new_role_in_the_demonstration_is_a_change_even_if_it_was_not_asked():
    site = recording(HOME)
    assert not holds(traced(site, ["GET /"]), learning(site, effects=(Effect(f"POST {ORIGIN}/add", "inert", ""),)))


def with_sockets(*said):
    site = recording(*([got("GET /socket", text + "ok", status=101)] for text in said))
    talk = (Message(START, 1, from_client=True), Message(START, 2))
    return replace(site, exchanges=[replace(each, messages=talk) for each in site.exchanges])


@pytest.mark.parametrize(("sent", "added", "is_alike"), [("a", "b", True), ("b", "c", True), ("b", "b", False)])
def test_a_socket_message_is_a_change_if_it_missed_and_is_now_recorded(sent, added, is_alike):
    episode = traced(with_sockets("a"), ["GET /socket"])
    socket = next(episode.index.entries())
    asked = episode.ask(Request("SEND", socket.exchange.request.url), parse_message(socket.call, sent.encode()))
    assert bool(episode.pick_message(asked, list(episode.index.messages[socket.number]))) == (sent == "a")
    assert holds(episode, with_sockets("a", added)) == is_alike


def _as_the_page_sees(outcomes):
    """Without a miss's nearest recording and a decision's reason, which only the site's author reads."""
    return [
        (getattr(outcome, "needed", outcome), decision.role, may_act, *state)
        for outcome, (decision, may_act), *state in outcomes
    ]


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_a_trace_holds_exactly_if_the_grown_site_plays_alike(seed):
    before, after = random_site(seed, visits=2), random_site(seed, visits=3)
    requests = random_requests(before, random.Random(seed), 8)[:8]
    then, now = (_as_the_page_sees(played(Index(site), "v0", requests)) for site in (before, after))
    assert holds(traced(before, requests), after) == (then == now)


def test_a_new_visit_verifies_again_only_the_tasks_that_it_can_affect(
    serve, capture, add, expand, workspace, monkeypatch
):
    url = serve(hotel()).url
    capture(url, book)
    task = add(*STAY)
    played_again, verify_task = [], verifier.verify_task
    monkeypatch.setattr(verifier, "verify_task", lambda *given: played_again.append(given[3].id) or verify_task(*given))

    def verified_again():
        played_again.clear()
        assert not run(verifier.Verifier(workspace, jobs=1).verify([task]))[task.id].failure
        return bool(played_again)

    def add_visit(address):
        visit = workspace.add_visit("site", "patch", url, Conditions(START))
        response = Response(200, (("Content-Type", "text/html"),), workspace.blobs.put(b"<h1>New</h1>"))
        workspace.add_exchanges(visit, [Exchange(Request("GET", address), response, START, START)])

    assert verified_again()
    collect_garbage(workspace)
    add_visit(f"{url}/elsewhere")
    assert not verified_again()
    expand(task, {"room": "Suite"})
    assert verified_again(), "its first sibling's demonstration is a new wrong attempt"
    expand(task, {"room": "Single"})
    assert not verified_again()
