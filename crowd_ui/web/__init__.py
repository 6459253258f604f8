"""The Flask `app`: `worker_pages`, `requester_pages` and `authoring_pages`, all behind `security`."""
