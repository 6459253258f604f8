"""The environments in which an agent plays a bundle's tasks.

`core` plays one episode after another and states each in Gymnasium's terms, with `actions` to read what the agent
gives, `browsers` to share Chromiums and `spaces` to describe both directions. `single` (synchronous and asyncio) and
`batched` (vector) are built on it. `hosted` is for an agent that brings its own browser. Both get their
episodes from `live`, which opens them offline or on the live site.

Users get these from a `Bundle`, or from `wobrec.environment`, `wobrec.vector` and `wobrec.hosting`.
"""
