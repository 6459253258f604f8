"""Evaluating agents: `running` plays episodes into a folder of `trajectories`, `summary` and `report` read that,
`harvest` takes its misses and successes into a workspace, and `turns` scores dialogues turn by turn."""
