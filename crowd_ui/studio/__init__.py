"""The long work that a requester starts from the pages.

`jobs` runs each piece in a process of its own, `work` has the pieces, and `reach` says where they may connect.
"""
