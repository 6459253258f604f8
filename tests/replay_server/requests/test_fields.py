import json
from urllib.parse import quote, urlencode

from hypothesis import given
from hypothesis import strategies as st

from replay_server.requests.fields import parse
from tests.support.recordings import request

texts = st.text(st.characters(codec="utf-8"), max_size=12)
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(texts.filter(bool), texts, max_size=5), st.randoms())
def test_order_and_encoding_of_a_query_do_not_count(pairs, random):
    shuffled = random.sample(list(pairs.items()), len(pairs))
    one, other = urlencode(pairs), urlencode(shuffled, quote_via=quote)
    assert parse(request(f"GET /?{one}")).fields == parse(request(f"GET /?{other}")).fields


@given(documents, documents)
def test_different_json_never_gives_the_same_fields(one, other):
    same = parse(request("POST /", {"a": one})).fields == parse(request("POST /", {"a": other})).fields
    assert same == (json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True))


@given(st.binary(max_size=200), st.sampled_from(["application/json", "multipart/form-data; boundary=a", "text/plain"]))
def test_any_body_is_parsed(body, kind):
    assert len(parse(request("POST /", body, content_type=kind)).fields) >= 1 + (body.strip(b"&") != b"")


def multipart(boundary, content):
    body = (
        f'--{boundary}\r\nContent-Disposition: form-data; name="title"\r\n\r\nTea\r\n'
        f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n{content}\r\n--{boundary}--\r\n'
    )
    return parse(request("POST /", body.encode(), content_type=f"multipart/form-data; boundary={boundary}")).fields


def test_multipart_counts_by_its_parts_and_not_its_boundary():
    assert multipart("one", "x") == multipart("two", "x") != multipart("one", "y")
    assert multipart("one", "x")["form.title"] == "Tea"


def test_json_inside_a_parameter_is_split_into_fields():
    assert parse(request("GET /?v=" + quote('{"city": "Oslo"}'))).fields["query.v:json.city"] == "Oslo"
    assert parse(request("GET /?v=eyJjaXR5IjoiT3NsbyJ9")).fields["query.v:json.city"] == "Oslo"


def test_graphql_counts_without_its_layout_but_with_its_strings():
    def fields(query):
        return parse(request("POST /graphql", {"query": query})).fields

    assert fields('query A { f(x: "a b") { id, name } }') == fields('query A{\n f(x:"a b"){id name} # c\n}')
    assert fields('{ f(x: "a b") }') != fields('{ f(x: "a  b") }')
    assert parse(request("POST /graphql", {"query": "query Fares { id }"})).operation == "Fares"


def test_bytes_of_another_charset_stay_distinct():
    assert parse(request("GET /?q=%83%41")).fields != parse(request("GET /?q=%83%42")).fields


def test_json_too_deep_for_fields_is_matched_whole():
    assert "body" in parse(request("POST /", b"[" * 5000 + b"]" * 5000)).fields
