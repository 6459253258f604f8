"""Writing what a workspace holds for others to use.

`export` verifies tasks, gives each one of the `splits`, and writes a bundle, from which `training_data` and the other
formats are made. `collected` exports dialogues and reports, which need no task. Both leave out what `withdrawal`
says goes with rejected work. `bundles` summarises and merges finished bundles, and `bundle_schema` prints their schema.
"""
