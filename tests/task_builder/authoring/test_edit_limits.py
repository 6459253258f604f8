"""Task files that are too large to be meant."""

import pytest

from storage.errors import WobrecError
from storage.records.tasks import Task
from task_builder.authoring.editing import edited
from task_builder.checks.base import check_of
from task_builder.checks.literal import LiteralCheck

TASK = Task("t", "site", "v", "Ask", "Ask", {}, LiteralCheck("a"))
CONDITION = "{kind: literal, expect: a}"


def doubled(times):
    check = f"&level0 {CONDITION}"
    for level in range(times):
        check = f"&level{level + 1} {{kind: any, of: [{check}, *level{level}]}}"
    return check


def test_aliases_may_repeat_a_condition():
    assert len(list(check_of(edited(TASK, f"template: Ask\ncheck: {doubled(2)}")).conditions())) == 7


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        (doubled(25), "with its aliases written out"),
        ("{kind: all, of: [" * 40 + CONDITION + "]}" * 40, "levels deep"),
        ("[" * 100_000 + "]" * 100_000, "levels deep"),
        ("a" * 5_000_000, "characters"),
    ],
    ids=["aliases", "nesting", "nesting past the stack", "length"],
)
def test_an_enormous_task_is_refused(check, reason):
    with pytest.raises(WobrecError, match=reason):
        edited(TASK, f"template: Ask\ncheck: {check}")
