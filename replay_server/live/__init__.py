"""All that talks to a live site. No other folder of this package may connect out.

`capturing` records a visit, and `patching` fills misses. `consent` decides which requests may be sent unasked, from
what `witnessing` saw them do. `write_guards` applies that to unattended visits.
"""
