"""Running scored episodes.

A `task_runner` plays an agent's actions in our own browser, and its `judge` shows the task's check a view of the
episode, made from its `traffic`. `triggers` tells what caused a request. The `instructor` speaks a dialogue's lines,
and the `oracle` solves a task from its demonstration.
"""
