"""The whole report path with a real model, and how well it finds one planted error. Set WOBREC_MODEL_URL first.

python benchmarks/reports.py
"""

import json
import tempfile
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from commands import wobrec_in

from storage.workspace import Workspace
from task_builder.models.client import Model, Unreadable
from task_builder.models.error_marking import mark_errors
from wobrec.sample_site import journey, running

CITIES = ("Lima", "Cairo", "Paris", "Seoul", "Delhi", "Athens", "Denver")
with tempfile.TemporaryDirectory() as scratch, running() as url, Workspace(Path(scratch, "wobrec-data")) as workspace:
    wobrec = wobrec_in(scratch)
    trip = wobrec("capture", url, "--name", "flights", "--script", journey.__file__)["result"]
    slots = [f"--slot={name}={trip[name]}" for name in ("origin", "destination", "day")]
    template = "Describe the flights from {origin} to {destination} on {day:date}."
    task = wobrec("task", "add", "flights", "--template", template, *slots, "--answer", "table")["task"]
    day = date.today() + timedelta(9)
    Path(scratch, "a.csv").write_text("origin,destination,day\n" + "".join(f"Oslo,{each},{day}\n" for each in CITIES))
    wobrec("task", "expand", task, "--values", "a.csv")
    for words in (("write", "flights"), ("annotate",), ("stats",)):
        print(wobrec("report", *words), flush=True)
    for planted in (False, True):
        outcomes = []
        for report in workspace.reports.all():
            first = json.loads(report.data)[0]
            text = (
                f"Flight {first['Flight']} leaves at {first['Leaves']} and costs {'$99' if planted else first['Fare']}."
            )
            try:
                marks = mark_errors(Model(), replace(report, text=text))[0]
                outcomes.append("marked" if marks.spans or marks.unlocated else "passed")
            except Unreadable:
                outcomes.append("unreadable")
        print(
            "a wrong fare:" if planted else "a true sentence:", {each: outcomes.count(each) for each in set(outcomes)}
        )
