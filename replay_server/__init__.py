"""A recording as a live site. Internal: use `wobrec`.

`fields` parses a request into a call, and `keys` reduces a call to what must match, using the user's `rules` and
what `calibration` and `evidence` have learned. An `index` files a recording's exchanges by key and by `state`, and
`matching` picks one or has `misses` explain why not. None of these touches a socket. An `episode` applies the
decisions, `server` speaks HTTP for it, and `offline` puts a browser in front.
"""
