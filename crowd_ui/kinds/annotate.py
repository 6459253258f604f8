"""Marking the errors in a report."""

from collections.abc import Mapping

from crowd_ui.assignments import Assignment, Board
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import Assessment, Kind
from storage.errors import WobrecError
from storage.records import codec
from storage.records.reports import ERROR_TYPES, Annotation, Span


class Annotate(Kind):
    """The worker marks wrong words in a report. The marks become an annotation unless the requester rejects them."""

    name = "annotate"
    title = "Mark errors in a text"
    page = "annotate"
    advice = "A model wrote this text from the data beside it. Select any wrong words, and say what is wrong."

    def submit(self, board: Board, campaign: Campaign, assignment: Assignment, form: Mapping[str, str]) -> None:
        text = board.workspace.reports.get(assignment.given["report"]).text
        spans = codec.parse(list[Span], form.get("spans") or "[]", "The list of marks")
        if not all(_fits(span, text) for span in spans):
            raise WobrecError("A mark does not fit the text. Remove it, and select the words again.")
        if not spans and not form.get("faultless"):
            raise WobrecError("Mark at least one error, or tick “I found no errors”.")
        latest = {(span.start, span.text): span for span in spans}  # words that are marked again have changed type
        ordered = sorted(latest.values(), key=lambda span: span.start)
        board.submit(assignment, {"spans": [codec.plain(span) for span in ordered]})

    async def assess(self, board: Board, campaign: Campaign, assignment: Assignment) -> Assessment:
        self.review(board, assignment)
        return Assessment()

    def review(self, board: Board, assignment: Assignment) -> None:
        report = assignment.given["report"]
        by = f"worker:{assignment.worker}"
        if assignment.state == "rejected":
            board.workspace.reports.withdraw(report, by)
        elif board.workspace.reports.has(report):
            board.workspace.reports.annotate(
                Annotation(report, by, tuple(codec.build(Span, each) for each in assignment.result["spans"]))
            )


def _fits(span: Span, text: str) -> bool:
    """Whether a mark has a known type, and quotes the words that are at its place."""
    is_quote = span.start >= 0 and bool(span.text.strip()) and text.startswith(span.text, span.start)
    return is_quote and span.type in range(len(ERROR_TYPES))
