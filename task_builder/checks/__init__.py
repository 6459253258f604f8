"""Checks turn an episode into a reward. Each kind has a judge, in a file of its own and a line of `judge_for`."""

from replay_server.offline import OfflineDriver
from storage.tasks import AnswerCheck, FormCheck, ReportCheck, Task
from task_builder.checks.answer import AnswerJudge
from task_builder.checks.form import FormJudge
from task_builder.checks.judge import Judge
from task_builder.checks.page import PageJudge
from task_builder.checks.report import ReportJudge


def judge_for(task: Task, driver: OfflineDriver) -> Judge:
    if isinstance(task.check, FormCheck):
        return FormJudge(driver, task.check)
    if isinstance(task.check, AnswerCheck):
        return AnswerJudge(driver, task.check)
    if isinstance(task.check, ReportCheck):
        return ReportJudge(driver, task.check, task.query)
    return PageJudge(driver, task.check)
