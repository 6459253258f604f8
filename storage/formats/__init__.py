"""Other tools' capture files.

`reading` imports one, with the reader that its content calls for: `har` (and its `attachments`), `warc` or
`mitmproxy_dumps`. Each is a generator of exchanges, and `source` has what they share. `archiving` writes HAR and WACZ,
whose index is made by `cdx`.
"""
