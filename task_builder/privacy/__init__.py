"""Keeping secrets out of what leaves the workspace.

`secrets` finds them in a recording, with `stored_keys` for a visit's starting storage and `credentials` for the secret
parts of what a page decodes. `stand_ins` makes a substitute for each in all its `spellings`, and `redaction` puts those
in their place throughout a site. `personal_data` only lists addresses and phone numbers, for the author to decide on.
For a live episode, `exported_site` finds a bundle's stand-ins again, and `live_secrets` turns them back.
"""
