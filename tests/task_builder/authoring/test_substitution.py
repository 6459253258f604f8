"""Steps that are rewritten to enter another value."""

import pytest

from storage.records.demonstration import Edit, Element, Step, Upload
from task_builder.authoring.binding import bind
from task_builder.authoring.slots import Slot
from task_builder.authoring.substitution import substitute


def rewritten(steps, old, new, kind="text"):
    slot = Slot("it", old, kind)
    return substitute(steps, [slot], bind([slot], steps), {"it": new})


def test_text_that_was_appended_to_an_empty_field_is_still_appended():
    appended = Step("text_input", element=Element("textarea"), value="Oslo", edit=Edit(0, 4))
    [step] = rewritten([appended], "Oslo", "Bergen")
    assert (step.value, step.edit) == ("Bergen", Edit(0, 6))


def test_text_that_replaced_a_fields_own_replaces_another_rows_too():
    replacing = Step("text_input", element=Element("textarea"), value="Oslo", edit=Edit(0, 4, "Rome"))
    [step] = rewritten([replacing], "Oslo", "Bergen")
    assert (step.value, step.edit) == ("Bergen", None)


@pytest.mark.parametrize(
    ("old", "new", "kind", "name"),
    [
        ("lease 12.txt", "deed.md", "text", "deed.md"),
        ("lease", "deed", "text", "deed 12.txt"),
        ("12", "7", "number", "lease 7.txt"),
    ],
)
def test_only_the_named_file_is_renamed(old, new, kind, name):
    files = (Upload("lease 12.txt", "text/plain", "YQ=="), Upload("map.png", "image/png", "Yg=="))
    [step] = rewritten([Step("upload", uploads=files)], old, new, kind)
    assert step.uploads == (Upload(name, "text/plain", "YQ=="), files[1])


def test_a_file_that_only_mentions_a_typed_value_keeps_its_name():
    upload = Step("upload", uploads=(Upload("Oslo.png", "image/png", "Yg=="),))
    typing = Step("text_input", element=Element("input"), value="A week in Oslo")
    assert rewritten([typing, upload], "Oslo", "Bergen")[1] == upload
