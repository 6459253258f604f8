"""Run in the readers' environment: the `weblinx` package's own scores for guesses.json on the export in wl/."""

import json
from pathlib import Path

import pandas
import weblinx
from weblinx.eval import compute_overall_score, process_model_results, run_evaluation

demos = weblinx.list_demonstrations("wl/demonstrations")
replays = {demo.name: weblinx.Replay.from_demonstration(demo) for demo in demos}
assert len(replays) == 2
for turn in (turn for replay in replays.values() for turn in replay if turn.type == "browser" and turn.element):
    uid = turn.element["attributes"]["data-webtasks-id"]
    assert f'data-webtasks-id="{uid}"' in turn.html
    assert uid in turn.bboxes
    assert turn.has_screenshot()
measures = ["intent-match", "chrf", "iou", "urlf"]
results = process_model_results(replays, json.loads(Path("guesses.json").read_text()))
table = pandas.DataFrame(run_evaluation(results, measures)).astype(dict.fromkeys(measures, float)).round(2)
table["overall"] = table.apply(compute_overall_score, axis=1)
table.loc[table["intent-match"] == 0, [*measures, "overall"]] = 0
text = table[["chrf", "urlf"]].max(axis=1)
columns = {"intent_match": table["intent-match"], "element_iou": table.iou, "text_f1": text, "overall": table.overall}
print(json.dumps({name: column.mean() for name, column in columns.items()}))
