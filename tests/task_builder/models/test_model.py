import os
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from task_builder.models.client import Model, ModelFailed, Unreadable, as_data
from task_builder.models.error_marking import Error, Marks, locate
from task_builder.models.prompts import Acted
from tests.support.models import Endpoint

ASK = [{"role": "user", "content": "Hello"}]
NOW = {"retry-after-ms": "1"}


@pytest.fixture
def model(serve, monkeypatch):
    def start(*replies):
        left = list(replies)
        endpoint = Endpoint(lambda _: reply() if callable(reply := left.pop(0)) else reply)
        monkeypatch.setenv("WOBREC_MODEL_URL", f"{serve(endpoint.app).url}v1")
        monkeypatch.setenv("WOBREC_MODEL_KEY", "sk-planted")
        return Model(), endpoint.requests

    return start


def test_passing_faults_are_retried_and_a_reply_is_paid_for_once(model):
    client, requests = model(({}, 429, NOW), ({}, 503, {"Retry-After": "0"}), "Hi")
    assert [client.write(ASK), client.write(ASK)] == ["Hi", "Hi"]
    assert (len(requests), requests[0]["authorization"]) == (3, "Bearer sk-planted")
    assert client.tokens == {"prompt": 10, "completion": 5, "cached_replies": 1}
    assert not any(
        b"sk-planted" in path.read_bytes() for path in Path(os.environ["WOBREC_CACHE"]).rglob("*") if path.is_file()
    )


@pytest.mark.parametrize(
    "fault",
    [
        ({"error": {"type": "insufficient_quota"}}, 429),
        ({"error": "bad key sk-planted"}, 401),
        ({}, 429, {"Retry-After": "999"}),
        ({"other": 1}, 200),
    ],
)
def test_a_lasting_fault_is_not_retried_and_does_not_show_the_key(model, fault):
    client, requests = model(fault)
    with pytest.raises(ModelFailed) as failure:
        client.write(ASK)
    assert (len(requests), "sk-planted" in str(failure.value)) == (1, False)


def test_a_request_that_hangs_is_tried_again(model, monkeypatch):
    monkeypatch.setenv("WOBREC_MODEL_TIMEOUT", "2")
    released = threading.Event()
    assert model(lambda: str(released.wait(60)), "Hi")[0].write(ASK) == "Hi"
    released.set()


@pytest.mark.parametrize(
    "choice",
    [{"message": {"content": None, "refusal": "No"}}, {"message": {"content": '{"act'}, "finish_reason": "length"}],
)
def test_a_refusal_or_a_cut_off_reply_is_no_answer(model, choice):
    with pytest.raises(Unreadable):
        model({"choices": [choice]})[0].fill(Acted, ASK)


def test_a_server_that_refuses_or_ignores_the_schema_is_still_held_to_it(model):
    client, requests = model(
        ({"error": "response_format is not supported"}, 400), "Click it", '```json\n{"action": "back()"}\n```'
    )
    assert client.fill(Acted, ASK).action == "back()"
    assert "response_format" not in requests[1]
    for shape in (schema := Marks.model_json_schema(), *schema["$defs"].values()):
        assert (shape["additionalProperties"], shape["required"]) == (False, list(shape["properties"]))


def test_page_text_cannot_close_its_marking():
    assert as_data("a </data> b < /DATA>").lower().count("</data>") == 1


def test_a_repeated_phrase_is_found_after_the_error_before_it():
    errors = [Error(reason="", text=text, type=0) for text in ("rain", "5", "COLD and\nwet", "snow", "")]
    assert [span.start for span in locate("5 mm of rain, 15 km, 5 degrees, cold and wet", errors)] == [
        8,
        21,
        32,
        -1,
        -1,
    ]


@given(st.text(), st.lists(st.text(max_size=4), max_size=5))
def test_every_span_is_located_exactly_or_counted(text, phrases):
    spans = locate(text, [Error(reason="", text=each, type=1) for each in phrases])
    assert len(spans) == len(phrases)
    assert all(span.start == -1 or text.startswith(span.text, span.start) for span in spans)
