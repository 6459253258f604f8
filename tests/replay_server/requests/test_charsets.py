"""Fields that a page sent in a charset other than UTF-8."""

from urllib.parse import quote

import pytest

from replay_server.requests.charsets import readable, readings
from replay_server.requests.fields import parse
from replay_server.requests.typed_values import values_entered
from storage.records.demonstration import Step
from storage.records.http import Request


def field(text, codec):
    return parse(Request("GET", f"http://a.test/?q={quote(text, encoding=codec, errors='xmlcharrefreplace')}")).fields[
        "query.q"
    ]


@pytest.mark.parametrize(
    ("text", "codec"), [("東京①", "cp932"), ("Plzeň", "cp1250"), ("Plzeň", "cp1252"), ("Москва", "koi8-r")]
)
def test_a_field_is_known_as_what_was_typed(text, codec):
    value = field(text, codec)
    assert value in values_entered([Step("text_input", value=text)])
    assert text in readings(value)
    assert readable(value, [text]) == text


def test_the_stored_value_stays_its_bytes():
    assert field("東京", "cp932") == "\ufffd\x93\x8c\x8b\x9e"


def test_a_neighbour_tells_the_charset_and_without_one_nothing_is_guessed():
    assert readable(field("大阪", "cp932"), ["東京"], [field("東京", "cp932")]) == "大阪"
    assert readable(field("Plzeň", "cp1250"), ["Brno"]) == "Plze%F2"
