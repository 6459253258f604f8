"""Reading one request: its fields, its key and its role. Nothing here knows an episode."""
