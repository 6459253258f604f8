"""The layer for people: pages in which workers and requesters author tasks. Internal: use `wobrec`.

It holds no code yet; the import rules already keep its place between `wobrec` and `task_builder`.
"""
