"""The streamed browser.

The `hub` joins a worker's `socket` to a `session`, or to a `room` for a dialogue. The session waits for a place in the
`browser_pool`, and opens a `worker_browser` there, whose file chooser offers `sample_files`. `controls` turns the
worker's messages into input, `screen` turns the page and any `trouble` with it into messages, and `picking` finds the
element that the worker gives as the answer. A room follows its two workers' `attendance`, and hands in their `halves`.
"""
