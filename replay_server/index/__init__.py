"""A recording filed for matching: each visit as a timeline of entries and states."""
