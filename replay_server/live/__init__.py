"""All that talks to a live site. No other folder of this package may connect out.

`capturing` records a visit, `suggestions` adds what else could have been typed there, `exploring` records what lies
around it, and `patching` fills misses. `consent` decides which requests may be sent unasked, from what `witnessing` saw
them do. `write_guards` applies that to unattended visits.

Live episodes are `live_only` and `filling`. Both are `relays`, which send with `site_client` and take turns at a site
through `resetting`. For a fill, `shadowing` brings a `shadow_session` into the episode's state, with `counterparts` for
its tokens and `site_state` to check the site. `keeping` stores what was filled.
"""
