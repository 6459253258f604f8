"""The bundle format: `writing` lays one out, `reading` opens it, and `rows` has the form of `tasks.jsonl`."""

FORMAT_VERSION = 1
