"""Checks turn an episode into a reward.

A kind of check is one file, with a subclass of `base.Check`, and one line below. It judges an `EpisodeView`, so it
never knows whether the episode ran in our browser, in an agent's own, or in front of a crowd worker. `seen`
says whether an answer was shown to the agent, and `stated` makes the check for an answer that the author wrote down.
"""

from storage.records import check_kinds

check_kinds.register(
    "task_builder.checks.form:FormCheck",
    "task_builder.checks.answer:AnswerCheck",
    "task_builder.checks.literal:LiteralCheck",
    "task_builder.checks.infeasible:InfeasibleCheck",
    "task_builder.checks.page:PageCheck",
    "task_builder.checks.report:ReportCheck",
)
