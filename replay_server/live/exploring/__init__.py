"""Recording what lies around a demonstration. `explore`, `capture --crawl` and `patch` share this code.

`trips` brings a live session into one state of a demonstration, and `crawler` records what lies around that state.

`survey` decides what comes next, and sends nothing itself. It finds the links and forms of `pages`, weighs them as
`moves`, and keeps the likeliest first in its `frontier`. Most pages need no browser, and `reader` fetches them. The
rest are `errands`, which `browsing` runs.

`caution` names the requests that are left alone. `keeping` stores the answers, once `sentinel` has seen that none of
them changed the site. `samples` finds the noise in what the browser met, and `account` has what was reached and
what was skipped.
"""
