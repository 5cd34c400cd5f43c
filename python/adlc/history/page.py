"""A history as one self-contained page, in the frame and the style of the other reports."""

import os

from adlc import __version__
from adlc.history import wording
from adlc.history.shown import History
from adlc.report import excerpts
from adlc.report.html import templates_of


def render(history: History) -> str:
    templates = templates_of("adlc.history")
    templates.globals |= {"excerpts": excerpts, "wording": wording}
    intervals = history.intervals
    statuses = {it.status for it in intervals} | {"fail" if history.earlier_failed else None}
    status = next((it for it in ("fail", "inconclusive", "pass") if it in statuses), "accepted")
    outcomes = {"fail": "breached", "pass": "no breach seen", "accepted": "no call judged"}
    summary = "No call has been recorded yet."
    if intervals:
        first, last = wording.when(intervals[0].began), wording.when(intervals[-1].ended)
        summary = f"From {first} to {last}. {wording.earlier(history)}"
    return templates.get_template("history.html").render(
        name=os.path.basename(history.root),
        root=history.root,
        intervals=intervals[::-1],
        result={"status": status, "summary": summary},
        outcome=outcomes.get(status, status),
        doubts=(),
        version=__version__,
    )
