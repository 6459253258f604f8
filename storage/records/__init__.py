"""The frozen records that every package passes around. `codec` gives their JSON form.

A `recording` is visits, each with its `http` exchanges and its `demonstration`. `tasks`, whose checks are among the
`check_kinds`, and `reports` are made from recordings, often by the `crowd`. A bundle lists its files in a `manifest`.
`compression` and `passwords` hold two definitions that all packages share.
"""
