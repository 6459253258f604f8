"""Checks turn an episode into a reward.

A check is a tree of conditions. A kind of condition is one file, with a subclass of `base.Check`, and one line below.
It judges an `EpisodeView`, so it never knows whether the episode ran in our browser, in an agent's own, on the live
site, or in front of a crowd worker.

The other files serve the conditions. `submissions`, `fields`, `controls` and `writes` compare requests with a form's
targets. `shown` reads a page as the texts of its rows, and `seen` says whether an answer was shown to the agent.
`stated` makes the check for an answer that the author wrote down.
"""

from storage.records import check_kinds

check_kinds.register(
    "task_builder.checks.form:FormCheck",
    "task_builder.checks.at:AtCheck",
    "task_builder.checks.state:StateCheck",
    "task_builder.checks.nothing_else:NothingElseCheck",
    "task_builder.checks.joined:AllCheck",
    "task_builder.checks.joined:AnyCheck",
    "task_builder.checks.joined:NotCheck",
    "task_builder.checks.answer:AnswerCheck",
    "task_builder.checks.literal:LiteralCheck",
    "task_builder.checks.infeasible:InfeasibleCheck",
    "task_builder.checks.page:PageCheck",
    "task_builder.checks.report:ReportCheck",
)
