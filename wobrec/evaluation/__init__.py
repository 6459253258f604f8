"""Evaluating agents.

`running` has `playing` play each episode into a run's folder, which `trajectories` reads and writes and
`default_folder` chooses. `acted_on` names each action's element. `summary` states the results, with `intervals` and
`causes`, and `comparing` sets two runs side by side. `report` writes either from the templates in `pages/`. `harvest`
takes a run's misses and successes into a workspace. `turns` is apart from these: it scores dialogues turn by turn, with
no browser.
"""
