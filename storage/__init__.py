"""Keeping. Internal: use `wobrec`.

`traffic`, `demonstration`, `recording` and `tasks` define the frozen records that every layer passes around.
A `workspace` keeps them in a `database`, with bodies and pictures as content-addressed `blobs` in one of the
`stores`. `formats` reads and writes other tools' files, and `bundle` our own; `delivery` puts an export in place,
by `uploading` on S3, and only over what `ownership` finds to be an export too.
"""
