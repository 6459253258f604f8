"""Making a task from a demonstration and a template.

`drafts` runs the whole. `binding` finds the values of the `slots` in the steps, `candidates` finds them in the
requests, and `targets` chooses the requests that solve the task. `demonstrated` holds those results.
`forms` drafts the check of a task that is done by acting, from `target_fields`, `states` and `destinations`.
`descriptions` and `editing` show a check to its author. `answer_elements` reads an answer off the last page.
`suggestion` proposes a template, reading pages through `outline`, and `substitution` rewrites the steps for other
values.
"""
