"""The environments in which an agent plays a bundle's tasks.

`core` plays one episode after another and states each in Gymnasium's terms, with `actions` to read what the agent
gives, `browsers` to share Chromiums, `observations` to make what it sees and `spaces` to describe both directions.
`branching` extends it to start in the middle of an episode, as `snapshots` describe one. `single` (synchronous and
asyncio) and `batched` (vector) are built on that.

`hosted` is for an agent that brings its own browser, or drives the one in `hosted_browser` within `devtools_limits`.
It reads either's page through `hosted_pages`. Both `core` and `hosted` get their episodes from `live`, which opens
them offline or on the live site.

Users get these from a `Bundle`, or from `wobrec.environment`, `wobrec.vector` and `wobrec.hosting`.
"""
