"""One browser for everyone.

`chromium` finds the program, `launch` starts it and `devtools` talks to it. A `window` is one isolated browser
context with its `tab`s and their `traffic`. On a window, `act` performs events and steps, `settle` waits for the
page to finish reacting, and `observe` reads it. Their page-side halves are in `scripts/`, and all but the clock
run in an isolated world that the page cannot see.
"""
