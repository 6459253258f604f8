"""Driving Chromium, and recording what it does on a live site. Internal: use `wobrec`.

`browser` drives Chromium over DevTools, and is the one way in which anybody observes or acts on a page. `capture`
records a visit: it opens a window with the starting `conditions`, behind the mitmproxy of `proxy`, while
`demonstration` reads the input as steps. `trust` says how the site is reached. `scripting` lends that window to a
user's Playwright script. All of it runs on the event loop of `loop`, and `heap` keeps a long run's memory flat.
"""
