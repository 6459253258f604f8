"""Marking the errors in a report."""

from collections.abc import Mapping

from crowd_ui.assignments import Assignment, Board
from crowd_ui.campaigns import Campaign
from crowd_ui.kinds.base import Kind, Verdict
from storage.errors import WobrecError
from storage.records import codec
from storage.records.reports import ERROR_TYPES, Annotation, Span


class Annotate(Kind):
    name, title, page = "annotate", "Mark errors in a text", "annotate"
    advice = "A model wrote this text from the data beside it. Select any wrong words, and say what is wrong."

    def submit(self, board: Board, campaign: Campaign, assignment: Assignment, form: Mapping[str, str]) -> None:
        text = board.workspace.reports.get(assignment.given["report"]).text
        spans = codec.parse(list[Span], form.get("spans") or "[]", "The list of marks")
        for span in spans:
            if (
                span.start < 0
                or not span.text.strip()
                or not text.startswith(span.text, span.start)
                or span.type not in range(len(ERROR_TYPES))
            ):
                raise WobrecError("A mark does not fit the text. Remove it, and select the words again.")
        if not spans and not form.get("faultless"):
            raise WobrecError("Mark at least one error, or tick “I found no errors”.")
        board.submit(
            assignment, {"spans": [codec.plain(each) for each in sorted(set(spans), key=lambda each: each.start)]}
        )

    async def judge(self, board: Board, campaign: Campaign, assignment: Assignment) -> Verdict:
        self.review(board, campaign, assignment, "")
        return Verdict()

    def review(self, board: Board, campaign: Campaign, assignment: Assignment, rejection: str) -> None:
        report, by = assignment.given["report"], f"worker:{assignment.worker}"
        if rejection:
            board.workspace.reports.withdraw(report, by)
        else:
            board.workspace.reports.annotate(
                Annotation(report, by, tuple(codec.build(Span, each) for each in assignment.result["spans"]))
            )
