"""The database: its `connection`, its `tables`, their `migrations`, and the repositories that hold the SQL.

`repositories` has those for tasks, misses and reports, `assignments` the one for assignments, and `crowd` those for
campaigns, workers, drafts and payments. The SQL for sites and visits is in `storage.workspace`.
"""
