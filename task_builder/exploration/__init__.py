"""`wobrec explore`: recording around a site's tasks, so that agents can leave the demonstrated path.

`exploration` divides the time. It fills earlier misses, has each state of `starts` crawled by the code in
`replay_server/live/exploring`, and takes the `routes` that vary a demonstration. A route is a list of `route_moves`,
and `route_recorder` takes it on the live site. `ledger` keeps what lets the next run resume.
"""
