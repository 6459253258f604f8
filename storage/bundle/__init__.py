"""The bundle format, which `layout` and `task_lines` define.

`writing` lays a bundle out, with its traffic in `exchanges` and its descriptions in `card`. `reading` opens one, from
any of the `sources`. `handling` checks, merges and imports whole bundles, and `revising` adds an audit to a card.
`sections` is the container of a stored index.
"""

FORMAT_VERSION = 1
