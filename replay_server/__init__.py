"""Serves a recording as if it were the live site. Internal: use `wobrec`.

Each folder imports only from those after it in this list.

- `live` captures and patches. It alone may connect out, which ruff.toml and setup.cfg enforce.
- `learning` finds a site's noise, its tokens, and what each request changes.
- `browser` puts our own Chromium in front of a replay.
- `http` speaks HTTP and WebSocket for an episode.
- `episodes` keeps one client's state, misses and waiting requests.
- `stored` keeps an index in a bundle, and reads it back piece by piece.
- `matching` chooses a recorded response, or explains why there is none.
- `index` files a recording by request key and state.
- `requests` reads one request, and `facts` compares two responses.
"""
