from hypothesis import given
from hypothesis import strategies as st

from replay_server.episodes.echoes import Echo, echoed, with_recorded_claims
from replay_server.requests.fields import parse
from storage.records.recording import Noise
from tests.support.recordings import ORIGIN, client, got, request
from tests.support.tokens import claims_of, signed

NONCE = Noise(f"GET {ORIGIN}/in", "query.n", "chance", r"(\w{12})", "")


def test_a_nonce_comes_back_among_a_later_tokens_claims():
    ask = client([got("GET /in?n=recorded1234", "in"), got("GET /token", signed(n="recorded1234"))], noise=[NONCE])
    ask("GET /in?n=drawnNow5678")
    assert claims_of(ask("GET /token")) == {"n": "drawnNow5678"}


def test_a_token_that_was_served_with_a_new_nonce_is_accepted_back():
    token = signed(n="recorded1234")
    me = got(request("GET /me", authorization=token), "Ada")
    ask = client([got("GET /in?n=recorded1234", token), me], noise=[NONCE])
    assert ask("GET /me", authorization=ask("GET /in?n=drawnNow5678")) == "Ada"


@given(st.text(max_size=8), st.from_regex(r"N[A-Za-z0-9_-]{11,20}", fullmatch=True))
def test_a_token_that_the_page_sends_back_is_read_as_the_recorded_one(name, nonce):
    token = signed(name=name, nonce="recorded1234")
    served = echoed(token.encode(), [Echo("recorded1234", nonce)]).decode()
    assert claims_of(served) == {"name": name, "nonce": nonce}
    call = with_recorded_claims(parse(request("GET /me", authorization=f"Bearer {served}")), {"recorded1234": nonce})
    assert call.fields["header.authorization"] == f"Bearer {token}"


def test_a_time_that_the_page_sent_leaves_a_token_as_it_was():
    token = signed(iat=1800000000).encode()
    assert echoed(token, [Echo("1800000000", "1800000007", "t", lasts=False)]) == token
