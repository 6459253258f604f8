"""The bundle format: `layout` and `rows` define it, `writing` lays one out, and `reading` opens it."""

FORMAT_VERSION = 1
