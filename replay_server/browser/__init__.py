"""Putting our own browser in front of a replay.

`session` opens a window on one episode, and `reusable_window` keeps one for successive episodes. `replaying` is what
`wobrec replay` and `wobrec serve` run.
"""
