"""Giving each task its split."""

from storage.records.tasks import Task
from task_builder.checks.form import FormCheck
from task_builder.export.splits import Splitter


def test_splits_are_seeded_and_keep_groups_together():
    def task(template, city):
        return Task("t", "site", "v", f"{template} {city}", template, {"city": city}, FormCheck(()))

    cities = [f"city {n}" for n in range(500)]
    splits = [Splitter().split_of(task("Go to", city)) for city in cities]
    assert splits == [Splitter().split_of(task("Fly to", city.upper())) for city in cities]
    assert splits != [Splitter(seed=1).split_of(task("Go to", city)) for city in cities]
    assert 360 < splits.count("train") < 440
    assert len({Splitter("template").split_of(task("Go to", city)) for city in cities}) == 1
