"""Where an exploration starts: the demonstrations, the states that they pass through, and the pages in each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from replay_server.index.entries import Timeline
from replay_server.index.index import Index
from replay_server.live.exploring.moves import Wanted, words_in
from replay_server.live.exploring.trips import State, pages_of, states_of
from replay_server.live.patching import reaching
from replay_server.requests import roles
from storage.records.demonstration import Step
from storage.records.http import Miss
from storage.records.passwords import is_password_input, is_password_name
from storage.records.tasks import Task

UNATTENDED = ("crawl", "patch", "attempt")
# How likely agents are to set out from a page, beside one that the demonstration passed.
END_CHANCE = 2  # the site's first page, and the demonstration's last
EARLIER_CHANCE = 0.1  # a page from before the last write
MISS_CHANCE = 10  # a page that an agent has asked for already
SOLVED_WEIGHT = 0.3  # of a state in which the task is done
SEARCH_LIMIT = 200  # values, and words, that are searched for in one state


@dataclass(frozen=True)
class Demonstrated:
    """A demonstration, with what its tasks ask for. It has none if the site has none."""

    timeline: Timeline
    steps: Sequence[Step]
    tasks: Sequence[Task]

    @property
    def wanted(self) -> Wanted:
        """A password is never searched for, since that would put it into addresses and the site's logs."""
        typed = (step.value for step in self.steps if step.element and is_password_input(step.element.attributes))
        slots = [(name, value) for task in self.tasks for name, value in task.slots.items()]
        secrets = {*typed, *(value for name, value in slots if is_password_name(name))} - {""}
        queries = [task.query for task in self.tasks]
        for secret in secrets:
            queries = [query.replace(secret, " ") for query in queries]
        values = [value for _, value in slots if value and not any(secret in value for secret in secrets)]
        return Wanted(list(dict.fromkeys(values)), words_in(queries))


@dataclass
class Start:
    """One state, which several demonstrations may share. `seeds` are its pages, each with a chance."""

    state: State
    weight: float = 0
    seeds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    wanted: Wanted = field(default_factory=Wanted)

    @property
    def name(self) -> str:
        return f"{self.state.timeline.visit.id} {self.state.writes}"


def demonstrations(index: Index, tasks: Sequence[Task]) -> list[Demonstrated]:
    """Those of the tasks, or else of all visits that somebody made."""
    by_visit: dict[str, list[Task]] = defaultdict(list)
    for task in (each for each in tasks if each.visit in index.timelines):
        by_visit[task.visit].append(task)
    visits = by_visit or {each.id: [] for each in index.recording.visits if each.kind not in UNATTENDED}
    return [Demonstrated(index.timelines[visit], index.recording.steps[visit], own) for visit, own in visits.items()]


def starts_of(index: Index, demonstrated: Sequence[Demonstrated], missed_pages: Sequence[Miss]) -> list[Start]:
    """The states to explore. Those with earlier misses come first, and then those that most tasks pass through."""
    starts: dict[int, Start] = {}

    def start_at(state: State) -> Start:
        return starts.setdefault(state.timeline.states[state.writes], Start(state))

    for each in demonstrated:
        for state in states_of(each.timeline, each.steps):
            _add_demonstration(start_at(state), state, each, index)
    for miss in missed_pages:
        if timeline := reaching(index, miss):
            start = start_at(State(timeline, len(miss.writes)))
            start.weight += len(demonstrated)
            start.seeds[miss.request.url] += MISS_CHANCE * len(demonstrated)
    return sorted(starts.values(), key=lambda start: -start.weight)


def _add_demonstration(start: Start, state: State, demonstrated: Demonstrated, index: Index) -> None:
    timeline = state.timeline
    has_written = any(not roles.is_about_session(each.call) for each in timeline.writes)
    start.weight += SOLVED_WEIGHT if demonstrated.tasks and state.is_last and has_written else 1
    pages = pages_of(state, index)
    earlier = (url for writes in range(state.writes) for url in pages_of(State(timeline, writes), index))
    chances = dict.fromkeys(earlier, EARLIER_CHANCE) | dict.fromkeys(pages, 1.0)
    chances |= dict.fromkeys([timeline.visit.url, *pages[-1:]], END_CHANCE)
    for url, chance in chances.items():
        start.seeds[url] += chance
    wanted = demonstrated.wanted
    start.wanted.values = list(dict.fromkeys([*start.wanted.values, *wanted.values]))[:SEARCH_LIMIT]
    start.wanted.words = list(dict.fromkeys([*start.wanted.words, *wanted.words]))[:SEARCH_LIMIT]
