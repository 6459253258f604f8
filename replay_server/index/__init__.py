"""A recording filed for matching: each visit as a timeline of entries and states.

`entries` has the records, and `timelines` builds them for a visit. `write_history` turns the writes made so far into
a state. `index` files all entries by key and state.
"""
