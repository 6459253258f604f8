"""The streamed browser.

The `hub` joins a worker's `socket` to a `session`, or to a `room` for a dialogue. The session waits for a place in the
`browser_pool`, and opens a `worker_browser` there, on the live site or in one of the `task_episodes`. `controls` turns
the worker's messages into input, `screen` turns the page and any `trouble` with it into messages, `picking` finds the
element that the worker gives as the answer, and the file chooser offers `sample_files`. A room follows its two
workers' `attendance`, and hands in their `halves`.
"""
