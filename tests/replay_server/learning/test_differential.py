"""On generated shops, every replayed response is the one that the live shop gives, or a miss."""

from hypothesis import given, settings
from hypothesis import strategies as st

from storage.records.http import Miss
from tests.support.generated_sites import ITEMS, Recorder, Shop
from tests.support.recordings import Client

SEEDS = st.integers(0, 10_000)
MOVE = st.one_of(
    st.tuples(st.sampled_from(["home", "about", "cart", "clear"]), st.just("")),
    st.tuples(st.sampled_from(["add", "search"]), st.sampled_from(ITEMS)),
)
JOURNEY = st.lists(MOVE, min_size=1, max_size=5)


def recorded(seed, *journeys):
    recorder = Recorder(Shop(seed))
    for journey in journeys:
        recorder.visit(journey)
    return recorder


def served(index, seed, journey):
    """Each request of the journey but the tracker's, with what the replay gave and what a fresh shop gives."""
    shop, ask = Shop(seed), Client(index)
    for move, value in [("home", ""), *journey]:
        for request in shop.requests_for(move, value):
            got, live = ask(request), shop.answer(request)[2]
            if shop.words["track"] not in request.url:
                yield got, live


@settings(max_examples=150)
@given(SEEDS, st.lists(JOURNEY, min_size=1, max_size=2), st.data())
def test_each_response_is_the_live_one_or_a_miss(seed, journeys, data):
    index = recorded(seed, *journeys).index()
    familiar = st.sampled_from([move for journey in journeys for move in journey])
    for journey in data.draw(st.lists(st.lists(familiar | MOVE, max_size=6), min_size=4, max_size=4)):
        for got, live in served(index, seed, journey):
            assert isinstance(got, Miss) or got == live


@given(SEEDS, JOURNEY)
def test_the_recorded_journey_is_served_whole(seed, journey):
    assert all(got == live for got, live in served(recorded(seed, journey).index(), seed, journey))


@given(SEEDS, JOURNEY, JOURNEY, st.data())
def test_recording_more_never_makes_less_replay(seed, journey, more, data):
    recorder = recorded(seed, journey, more)
    detour = data.draw(st.lists(st.sampled_from(journey), max_size=5))
    before, after = (served(recorder.index(without), seed, detour) for without in (["v1"], []))
    for (then, live), (now, _) in zip(before, after, strict=True):
        assert isinstance(then, Miss) or now == live


@settings(max_examples=20)
@given(SEEDS)
def test_a_search_in_other_words_misses_and_strands_nothing(seed):
    index = recorded(seed, [("search", "quince"), ("about", "")]).index()
    detour = [("search", "medlar"), ("about", ""), ("search", "quince")]
    assert [isinstance(got, Miss) for got, _ in served(index, seed, detour)] == [False, True, False, False]


@settings(max_examples=20)
@given(SEEDS.filter(lambda seed: Shop(seed).has_badge and not Shop(seed).adds_by_form))
def test_a_search_is_not_blamed_for_the_badge_that_a_later_write_changed(seed):
    index = recorded(seed, [("search", "quince"), ("about", ""), ("add", "quince")]).index()
    assert all(got == live for got, live in served(index, seed, [("about", ""), ("add", "quince")]))
