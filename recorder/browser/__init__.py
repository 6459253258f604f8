"""Driving Chromium, for capture and replay alike.

`chromium` finds the program, `launch` starts it, and `devtools` talks to it. A `window` is one isolated
browser context, with its `tab`s (prepared by `tab_setup`), its `pending_requests`, its `downloads` and the
`stored_state` that it begins with. `recycling` wipes one for the next episode.

A `driver` works a window in three parts:

- `act` performs steps, which `action_text` reads from text. It finds their targets with `locate`, and sends input
  through `devices` and `keys`; `scrolling` and `uploads` do the steps that send none. `action_errors` says why one
  failed, and `retrying` what to try then.
- `settle` waits for the page to finish reacting.
- `observe` reads the page, `closed_roots` included, and `renderings` gives other forms of that. `overlay` draws the
  `widgets` that no screenshot would show.

`page_scripts` loads the page-side halves from `scripts/`. All but the clock, the timers and the MiniWoB protocol run
in an isolated world that the page cannot see.
"""
