"""Showing, offline, that a task can be solved and that wrong attempts fail.

`verifier` decides which tasks need verifying and stores the results, `attempts` plays one task, `evidence` keeps
how a failed attempt ended, and `listing` shows what is stored.
"""
