"""A site's index as a file, so that a large recording opens as quickly as a small one.

`writing` builds an index and works out all its findings. `reading` opens the file, and unpacks an entry, a visit or a
table's row when an episode first needs it. `records` has what the file holds, all of it plain data, and `labels` says
which recording and which code a file belongs to. It is only ever a short cut: a site replays alike without it.
"""
