"""Crowdsourcing: people write, demonstrate and check tasks in their browsers. Internal: use `wobrec`.

`planning` makes one of the `campaigns` and its first `assignments`, and each of the `kinds` says what a result means.
`recruiters` bring `workers`, who pass the `qualification` and work in the `web` pages and the `streaming` browser;
`autofill` puts a model in their place. Submitting only stores a result: `assessing` decides on it afterwards, and
opens the work that follows. `choosing` picks a worker's next assignment among those with no `obstacles`, and `votes`
counts the checks of a task. `payments` works out what is owed, and `forgetting` deletes a worker's work. `serving` runs
all this in one process, and the `studio` runs the requester's long work in others.
"""
