"""A recording filed for matching: each visit as a timeline of entries and states.

`entries` has the records, and `timelines` builds them for a visit. `write_history` turns the writes made so far into
a state. `index` joins the parts, and `filing` says what its tables hold. All that takes a pass over the recording goes
through `findings`, so that it can be stored in a bundle. `by_visit` and `likeness` choose the visits to try for a
request, and `lending` says whether one of them may answer it.
"""
