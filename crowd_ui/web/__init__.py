"""The Flask application: `worker_pages` and `requester_pages`, behind `security`."""
