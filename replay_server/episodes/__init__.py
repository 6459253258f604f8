"""One client's pass through a replay.

`episode` matches each request and moves the state on. It keeps misses in a `miss_log`, holds streams back with
`pacing`, and asks `page_clock` which times are "now" and `cache_policy` whether the browser's cache can be kept.
`echoes` puts the episode's own noise into recorded responses. `served` is what judges read of it, with a `cookie_jar`
for its session. `relaying` is what a live episode adds, and `live_tokens` matches the tokens of its live pages.
"""
