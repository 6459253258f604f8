"""Keeping secrets out of what leaves the workspace.

`secrets` finds them in a recording, `stand_ins` makes a substitute for each, and `redaction` puts those in their place
throughout a site. `personal_data` only lists addresses and phone numbers, for the author to decide on.
"""
