"""A scripted agent for the sample site, which reaches the demonstration's result by another route.

The demonstration types three letters of each city, picks the day in the calendar and clicks the button. This agent
starts with the destination, types each city whole, types the day and presses Enter. It reads only its observations.
"""

from collections.abc import Generator
from typing import Any

Observation = dict[str, Any]


class Typist:
    """An agent for `wobrec eval`. `reasoning` says why it took its last action, and appears in the report."""

    label = "script:typist"

    def __init__(self) -> None:
        self.reasoning = ""
        self._route: Generator[str, Observation, None] | None = None

    def act(self, observation: Observation) -> str:
        if self._route is None:
            self._route = self._take_route(observation)
            return next(self._route)
        return self._route.send(observation)

    def _take_route(self, page: Observation) -> Generator[str, Observation, None]:
        """Yields each action, and is sent the observation that follows it."""
        trip = page["slots"]
        for field, city in (("to", trip["destination"]), ("from", trip["origin"])):
            self.reasoning = f"Type all of {city}, and pick it from the suggestions."
            page = yield f"text_input(text={city!r}, uid={_uid(page, id=field)!r})"
            page = yield f"click(uid={_uid(page, role='option')!r})"
        self.reasoning = "Type the day instead of using the calendar, and send the form with Enter."
        page = yield f"text_input(text={trip['day']!r}, uid={_uid(page, id='day')!r})"
        page = yield "press('Enter')"
        if not page["query"].endswith("?"):
            self.reasoning = "The flights are on the screen."
            yield "done()"
            return
        fares = [node["text"] for node in page["dom"] if node["classes"] == "fare"]
        cheapest = min(fares, key=lambda fare: int(fare.removeprefix("$").replace(",", "")))
        self.reasoning = f"The fares are {', '.join(fares)}."
        yield f"answer(text='The cheapest flight costs {cheapest}.')"


def _uid(page: Observation, **wanted: str) -> str:
    """The uid of the first element that has these values."""
    for node in page["dom"]:
        if wanted.items() <= node.items():
            return str(node["uid"])
    raise LookupError(f"The page has no element with {wanted}.")
