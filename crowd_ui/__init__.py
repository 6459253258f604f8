"""People. Internal: use `wobrec`.

A campaign's assignments lie on the `board`, and each of the `kinds` says what its result means. Workers reach them
through the `web` pages and the `streaming` browser, brought by `recruiters`. Submitting only stores a result: the
`clerk` judges it afterwards, and opens the next stage. `serving` runs all this in one process.
"""
