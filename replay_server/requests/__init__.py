"""Reading one request: its fields, its key and its role. Nothing here knows an episode.

`fields` parses a request into a call, with `multipart` and `graphql_documents` for those bodies. `keys` reduces a
call to what must match, using the user's `rules` and `timestamps`. `roles` says whether it reads or writes, from the
words in `vocabulary` and from `cache_control`. `password_fields` finds passwords by the inputs that `forms` reads.
`cookies`, `fragments`, `sites` and `typed_values` each answer one question about a request or its steps.
"""
