"""Makes tasks from demonstrations, verifies them and exports them. Internal: use `wobrec`.

A task's way through the package:

- `authoring/` makes it from a visit and a template, and `miniwob_import` from a page that scores itself.
- `expansion/` repeats its demonstration on the live site, for each row that `value_files/` reads.
- `running/` plays an episode of it, which a judge scores by one of the `checks/`.
- `verification/` plays right and wrong attempts, on the site as `privacy/` would publish it.
- `export/` writes the tasks that passed, and `examples` turns their steps into training examples.

`dialogues/` and `reports/` handle the two other kinds of collected data. `models/` asks language models, `text/` reads
templates, dates and numbers, and `parallel` shares work among browsers or machines.
"""

from task_builder import checks as checks  # registers the kinds of check, without which no task can be read
