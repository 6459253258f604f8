"""Evaluating agents.

`running` plays episodes into a run's folder, which `trajectories` reads and writes and `default_folder` chooses.
`summary` and `report` state the results, and `harvest` takes a run's misses and successes into a workspace. `turns` is
apart from these: it scores dialogues turn by turn, with no browser.
"""
