"""Showing, offline, that a task can be solved and that wrong attempts fail.

`verifier` decides which tasks need verifying and stores the results, `attempts` plays one task, `evidence` keeps
how a failed attempt ended, and `listing` shows what is stored. `traces` notes what each attempt asked of the recording,
and with those `proofs` tells whether a change to the site can affect a result.
"""
