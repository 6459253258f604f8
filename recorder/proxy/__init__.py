"""The capture proxy, which stands between a browser and the live site and stores each exchange.

`server` runs mitmproxy, with a port for each visit. Its `hooks` admit each request, send it through the `upstream`
proxy if there is one, and ask the `address_filter` where a stranger's browser may connect. `flow_recorder` turns
the flows into exchanges. `interim` reads past 1xx responses, and `unsent` adds the requests that never arrived.
`fetching` sends a request with no browser, and `politeness` keeps to a rate and to robots.txt.
"""
