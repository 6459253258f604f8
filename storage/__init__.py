"""Keeping. Internal: use `wobrec`.

`traffic`, `demonstration`, `recording` and `tasks` define the frozen records that every layer passes around.
A `workspace` keeps them in a database, with bodies and pictures in content-addressed `blobs`. `formats` reads
other tools' capture files, and `bundle` writes and reads our own.
"""
