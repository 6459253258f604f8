import json
import os
import threading
import time
from pathlib import Path

import pytest
from flask import Flask, request
from hypothesis import given
from hypothesis import strategies as st

from task_builder.models.client import Model, ModelFailed, Unreadable, as_data
from task_builder.models.error_marking import Error, Marks, locate
from task_builder.models.prompts import Acted, Pilot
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
    for shape in (Acted.model_json_schema(), schema := Marks.model_json_schema(), *schema["$defs"].values()):
        assert (shape["additionalProperties"], shape["required"]) == (False, list(shape["properties"]))


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}


@pytest.fixture
def endpoint(serve, monkeypatch):
    def start(reply):
        mock = Endpoint(reply)
        monkeypatch.setenv("WOBREC_MODEL_URL", f"{serve(mock.app).url}v1")
        return mock.requests

    return start


def thinking_model(needs):
    """Refuses what OpenAI's reasoning models refuse, and writes nothing until it has thought for `needs` tokens."""

    def reply(request):
        for name in ("max_tokens", "temperature"):
            if name in request:
                return {"error": {"message": f"Unsupported parameter: '{name}'", "param": name}}, 400
        if request["max_completion_tokens"] < needs:
            return completion("", "length")
        return completion(json.dumps({"action": "back()", "reason": "Wrong page."}), reasoning_content="Hm.")

    return reply


def test_a_reasoning_model_gets_room_to_think_and_what_was_learned_is_kept(endpoint):
    requests = endpoint(thinking_model(needs=3000))
    pilot = Pilot(Model(), "action")
    assert pilot.next("Go back", "", [], "") == "back()"
    assert (pilot.reasoning, pilot.tokens) == ("Hm.\nWrong page.", {"prompt": 20, "completion": 10})
    requests.clear()
    assert Pilot(Model(), "action").next("Go back again", "", [], "") == "back()"
    assert len(requests) == 1


def test_thinking_past_the_cap_is_an_error_that_names_the_setting_which_raises_it(endpoint, monkeypatch):
    endpoint(thinking_model(needs=90_000))
    with pytest.raises(Unreadable, match="WOBREC_MODEL_MAX_TOKENS"):
        Pilot(Model(), "action").next("Go back", "", [], "")
    monkeypatch.setenv("WOBREC_MODEL_MAX_TOKENS", "100000")
    assert Pilot(Model(), "action").next("Go back", "", [], "") == "back()"


def test_room_to_think_that_the_model_does_not_have_is_left_to_its_own_limit(endpoint):
    def reply(request):
        cap = request.get("max_tokens") or request.get("max_completion_tokens")
        if cap and cap > 8192:
            return {"error": {"message": "'max_tokens' or 'max_completion_tokens' is too large"}}, 400
        return completion("<think>Hm", "length") if cap else "<think>Hm.</think>Hi"

    endpoint(reply)
    assert Model().write(ASK) == "Hi"


def test_a_refused_prompt_costs_only_itself(endpoint):
    def reply(request):
        asked = request["messages"][0]["content"]
        refusals = {"Long": {"code": "context_length_exceeded"}, "Rude": {"message": "Blocked for its temperature"}}
        return ({"error": refusals[asked]}, 400) if asked in refusals else "Hi"

    requests = endpoint(reply)
    client = Model()
    for asked, cause in (("Long", "context_length_exceeded"), ("Rude", "Blocked")):
        with pytest.raises(Unreadable, match=cause):
            client.write([{"role": "user", "content": asked}])
    assert client.write(ASK) == "Hi"
    assert requests[-1]["temperature"] == 0, "leaving it out did not help, so that is not remembered"


def test_an_endpoint_that_refuses_every_prompt_stops_the_work(endpoint):
    endpoint(lambda _: ({"error": {"message": "Your credit is used up"}}, 400))
    with pytest.raises(ModelFailed, match="credit"):
        Model().write(ASK)


def test_a_rate_limit_with_no_header_is_waited_out_for_minutes(endpoint, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    endpoint(lambda _: "Hi" if sum(waits) > 120 else ({}, 429))
    assert Model().write(ASK) == "Hi"


def test_a_filtered_reply_is_neither_accepted_nor_cached(model):
    client, _ = model(completion("The first half", "content_filter"), "Whole")
    with pytest.raises(Unreadable, match="filter"):
        client.write(ASK)
    assert client.write(ASK) == "Whole"


@pytest.mark.parametrize(
    "reply",
    [
        completion('<think>Not {"action": "reload()"}.</think>\n{"action": "back()"}'),
        completion('Not {"action": "reload()"}.\n</think>\n{"action": "back()"}'),
        completion('{"action": "back()"}', reasoning='Not {"action": "reload()"}.'),
        completion(
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": 'Not {"action": "reload()"}.'}]},
                {"type": "text", "text": '{"action": '},
                {"type": "text", "text": '"back()"}'},
            ]
        ),
    ],
)
def test_thinking_is_kept_apart_from_the_answer_and_cached_with_it(model, reply):
    client, _ = model(reply)
    for pilot in (Pilot(client, "action"), Pilot(client, "action")):
        assert (pilot.next("Go", "", [], ""), pilot.reasoning) == ("back()", 'Not {"action": "reload()"}.')


@pytest.mark.parametrize("text", ['{"action": "type(\'</think>\')"}', "Half \ud83d"])
def test_odd_text_in_a_reply_stays_text(model, text):
    assert model(text)[0].write(ASK) == text.replace("\ud83d", "?")


def test_an_error_in_a_200_counts_as_its_own_status(model):
    client, _ = model(({"error": {"code": 429}}, 200, NOW), "Hi", {"error": {"code": 402, "message": "No credit"}})
    assert client.write(ASK) == "Hi"
    with pytest.raises(ModelFailed, match="402 No credit"):
        client.write([{"role": "user", "content": "Again"}])


def test_a_base_url_keeps_its_query_and_errors_do_not_show_it(serve, monkeypatch):
    app = Flask(__name__)
    app.get("/v1/models", endpoint="models")(lambda: {"data": None})
    app.post("/v1/chat/completions")(lambda: completion(request.args["code"]))
    monkeypatch.setenv("WOBREC_MODEL_URL", f"{serve(app).url}v1/chat/completions?code=planted")
    assert Model("named").write(ASK) == "planted"
    with pytest.raises(ModelFailed, match=r"Name a model.*/v1 has: none"):
        Model()


@pytest.mark.parametrize(
    ("name", "value"),
    [("WOBREC_MODEL_MAX_TOKENS", "many"), ("WOBREC_MODEL_TIMEOUT", "-1"), ("WOBREC_MODEL_URL", "localhost:8080")],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv("WOBREC_MODEL_URL", "http://model.localhost/v1")
    monkeypatch.setenv(name, value)
    with pytest.raises(ModelFailed, match=name):
        Model("named")


def test_the_prompt_names_files_as_data(model):
    client, requests = model('{"action": "done()"}')
    Pilot(client, "action").next("Attach it", "", [], "", files={"To upload": ["cv.pdf"], "Downloaded": []})
    asked = requests[0]["messages"][-1]["content"]
    assert asked.endswith(f"To upload:\n{as_data('cv.pdf')}")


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
