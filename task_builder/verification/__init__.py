"""Showing, offline, that a task can be solved and that wrong attempts fail."""
