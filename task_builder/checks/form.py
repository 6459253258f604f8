"""The form check: the request is enough, whether or not its response was recorded."""

from replay_server.matching import Asked
from replay_server.offline import OfflineDriver
from storage.tasks import FormCheck
from task_builder.checks.judge import Judge, Score
from task_builder.checks.submissions import Submission, aims_at, score_submissions


class FormJudge(Judge):
    def __init__(self, driver: OfflineDriver, check: FormCheck) -> None:
        super().__init__(driver)
        self._check = check
        self.sent: list[Submission] = []
        driver.episode.listeners.append(self._hear)

    def _hear(self, asked: Asked) -> None:
        if self.trigger:
            submission = Submission(asked.call, self.trigger, self.driver.episode.ticks)
            if any(aims_at(submission, target, self._check.allow_url) for target in self._check.targets):
                self.sent.append(submission)

    async def score(self) -> Score:
        check = self._check
        return score_submissions(
            check.targets, self.sent, check.allow_url, self.driver.episode.progress.left is not None
        )
