"""What every check does during an episode."""

from collections.abc import Sequence
from dataclasses import dataclass

from recorder.browser.devices import Impossible
from replay_server.offline import OfflineDriver
from storage.demonstration import Step
from storage.tasks import Trigger


@dataclass(frozen=True)
class Score:
    """`success` is its own fact, never "reward above zero". `raw` is a page's reward before scaling by time."""

    reward: float = 0.0
    success: bool = False
    done: bool = False
    raw: float | None = None
    judged_by: str = ""


class Judge:
    """The arena sets `trigger` before each action, so that a request can be put down to what caused it."""

    def __init__(self, driver: OfflineDriver) -> None:
        self.driver = driver
        self.trigger: Trigger | None = None

    async def begin(self, seed: int) -> str | None:
        """Called once the first page has loaded. Returns the query, if the page sets it."""
        return None

    async def score(self) -> Score:
        return Score()

    async def answer(self, picks: Sequence[Step]) -> Score:
        raise Impossible("This task takes no answer. Carry it out on the page.")
