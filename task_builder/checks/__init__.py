"""Checks turn an episode into a reward.

A kind of check is one file, with a subclass of `base.Check`, and one line below. It judges an `EpisodeView`, so it
never knows whether the episode ran in our browser, in an agent's own, or in front of a crowd worker.
"""

from storage.records import check_kinds

check_kinds.register(
    "task_builder.checks.form:FormCheck",
    "task_builder.checks.answer:AnswerCheck",
    "task_builder.checks.page:PageCheck",
    "task_builder.checks.report:ReportCheck",
)
