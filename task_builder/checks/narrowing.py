"""Telling a search's harmless optional field, such as a note, from one more filter, by what the results show."""

from collections import Counter
from collections.abc import Collection
from urllib.parse import unquote_plus, urlsplit

from storage.records.tasks import Target
from task_builder.checks.fields import value_of
from task_builder.checks.nothing_else import lost_between
from task_builder.checks.shown import Showing, showing_of
from task_builder.checks.view import EpisodeView, Served, Submission


def filled_blanks(target: Target, search: Submission) -> list[str]:
    """The fields that the demonstration's search left empty, and that this one has filled."""
    if search.call.method != "GET" or search.change != "none":
        return []
    blanks = (name for name, values in target.hidden.items() if values == ("",) and name not in target.free)
    return [name for name in blanks if name.startswith("query.") and value_of(search, name)]


def hides_results(search: Submission, filled: Collection[str], view: EpisodeView) -> bool | None:
    """Whether the same search without the `filled` fields shows more. None if the recording cannot tell."""
    url = value_of(search, "url")
    plain_url = _emptied(url, filled)
    narrow, plain = view.witness(url, 0), view.witness(plain_url, 0)
    if narrow is None or plain is None:
        return None
    # The form shows what was entered, so its controls differ in any case.
    lost = [each for each in lost_between(_showing(plain), _showing(narrow)) if each.form != "value"]
    if lost and (again := view.witness(plain_url, 1)):  # what differs by itself, as an advertisement does
        unsteady = Counter(_showing(plain).texts) - Counter(_showing(again).texts)
        lost = [each for each in lost if each not in unsteady]
    return bool(lost)


def _showing(served: Served) -> Showing:
    return showing_of(served.headers, served.body(), ()) if served.status < 300 else Showing()


def _emptied(url: str, names: Collection[str]) -> str:
    """The other parameters keep their spelling, since the site's charset is not known here."""
    parts = urlsplit(url)
    parameters = []
    for parameter in parts.query.split("&"):
        name = parameter.partition("=")[0]
        is_filled = f"query.{unquote_plus(name)}" in {each.replace("\\", "") for each in names}
        parameters.append(f"{name}=" if is_filled else parameter)
    return parts._replace(query="&".join(parameters)).geturl()
