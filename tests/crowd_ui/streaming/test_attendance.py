"""Who is paid when a dialogue ends early. Each story is a list of (second, role, what they do)."""

import pytest

from crowd_ui.streaming.attendance import GONE, SILENT, Attendance

ASKS = (0, "instruct", "speaks")
REPLIES = (1, "navigate", "speaks")


def attendance_after(story):
    attendance = Attendance()
    for second, role, deed in story:
        getattr(attendance, deed)(*((role,) if deed in ("arrives", "acts") else (role, second)))
    return attendance


@pytest.mark.parametrize(
    ("story", "ended_by", "second", "unpaid"),
    [
        pytest.param([ASKS, REPLIES], "navigate", 10, "navigate", id="who walks out"),
        pytest.param([ASKS, (5, "instruct", "leaves")], "navigate", 10, "instruct", id="who closed the tab"),
        pytest.param([ASKS, (5, "instruct", "leaves"), (6, "instruct", "arrives")], "navigate", 10, "navigate", id="not who reloaded"),
        pytest.param([ASKS, (5, "navigate", "leaves"), (20, "instruct", "leaves")], "instruct", 90, "navigate", id="who went first"),
        pytest.param([ASKS, (5, "navigate", "leaves"), (6, "instruct", "leaves")], "navigate", 70, "", id="neither of two cut off"),
        pytest.param([ASKS], "instruct", 100, "navigate", id="who never stirred"),
        pytest.param([ASKS, REPLIES], "navigate", 100, "", id="neither, if one fell silent"),
        pytest.param([ASKS, (80, "navigate", "acts")], "instruct", 100, "instruct", id="not who works in silence"),
    ],
)  # fmt: skip
def test_the_one_who_is_not_paid_is(story, ended_by, second, unpaid):
    assert attendance_after(story).unpaid_if_ended_by(ended_by, second) == unpaid


def test_a_worker_is_told_of_a_partner_only_while_it_is_true():
    attendance = attendance_after([ASKS, (5, "navigate", "leaves")])
    assert [attendance.news_for("instruct", second) for second in (6, 9)] == ["", GONE]
    attendance.arrives("navigate")
    assert [attendance.news_for("instruct", second) for second in (10, 100)] == ["", SILENT]
    attendance.acts("navigate")
    assert attendance.news_for("instruct", 101) == ""
