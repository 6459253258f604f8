"""Storing recordings, tasks and the crowd's work, and reading and writing files of them. Internal: use `wobrec`.

`records` defines the frozen records that every package passes around. A `workspace`, found through `locations`, keeps
them in a `database`, with bodies and pictures in `files`, on disk or on S3. `upkeep` copies a workspace and collects
its garbage. `bundle` reads and writes our own exports, and `formats` other tools' files. `errors` is for all packages.
"""
