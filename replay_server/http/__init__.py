"""The replay proxy's wire protocol. It accepts connections, and never opens one.

`server` listens and reads requests, decrypting them with `tls` and `certificates`. A router, such as `episode_router`,
picks the episode. `replies` makes the answer to a request, and `websockets` replays a socket's messages. In a
live episode, `socket_relay` passes them on to the episode's relay.
"""
