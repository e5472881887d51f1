import pytest

from activities.connectors.base import Call
from activities.connectors.messages.payloads import read_publish
from headrace.errors import HeadraceError


def body(payload):
    return read_publish(Call("EXECUTE_ACTION", action="publishMessage", payload=payload), "topic").data


def test_a_body_is_in_the_charset_that_its_type_declares():
    assert body({"message": "4 €"}) == "4 €".encode()
    assert body({"message": "4 €", "contentType": "text/plain; charset=windows-1252"}) == b"4 \x80"
    assert body({"messageBytes": "AP8="}) == b"\x00\xff"


@pytest.mark.parametrize(
    ("payload", "words"),
    [
        ({"message": "4 €", "contentType": "text/plain; charset=latin1"}, "latin1 lacks"),
        ({"messageBytes": "%"}, "not Base64"),
        ({"message": "a", "messageBytes": "AP8="}, "or else messageBytes"),
    ],
)
def test_a_body_that_cannot_be_sent_as_given(payload, words):
    with pytest.raises(HeadraceError, match=words):
        body(payload)
