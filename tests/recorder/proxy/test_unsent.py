from collections import Counter

from recorder.proxy.unsent import Unsent


def test_a_request_that_chromium_dropped_is_recorded_as_unanswered():
    unsent = Unsent()
    for body in ("first", "second"):
        unsent.note(
            {
                "type": "XHR",
                "wallTime": 1,
                "request": {"method": "POST", "url": "http://a.test/", "headers": {}, "postData": body},
            }
        )
    (dropped,) = unsent.exchanges(Counter({("POST", "http://a.test/"): 1}))
    assert (dropped.request.body, dropped.fault) == (b"second", "no response")
