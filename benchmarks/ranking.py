"""Recall at 10 of the two rankers, with each task's query as the only utterance. Needs the extra `encoder`.

python benchmarks/ranking.py BUNDLE
"""

import sys
from collections import defaultdict
from statistics import fmean

from storage.bundle.reading import BundleFiles
from task_builder.dialogues.ranking import encoder, lexical
from task_builder.examples import bundle_examples

TASKS = 3  # of each template, whose demonstrations differ only in their values
rankers = {"lexical": lexical, "encoder": encoder()}
hits = defaultdict(list)
taken = defaultdict(set)
for example in bundle_examples(BundleFiles(sys.argv[1])):
    own = taken[example.task.template]
    if len(own) < TASKS:
        own.add(example.task.id)
    if example.target and example.task.id in own:
        hits["elements on the page"].append(len(example.dom))
        for name, rank in rankers.items():
            hits[name].append(example.target in rank(example.dom, [example.query])[:10])
print(f"{len(hits['lexical'])} steps:", ", ".join(f"{name} {fmean(each):.2f}" for name, each in hits.items()))
