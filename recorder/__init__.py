"""Watching. Internal: use `wobrec`.

`browser` drives Chromium over DevTools, and is the one way in which anybody observes or acts on a page. `capture`
puts a browser behind the mitmproxy of `proxy`, while `watcher` reads its input as a demonstration. A user's
Playwright script reaches the same browser through `relay`. All of it runs on the one event loop of `loop`.
"""
