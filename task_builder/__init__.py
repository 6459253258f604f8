"""Tasks. Internal: use `wobrec`.

`authoring` makes a task from a visit: `templates` reads its sentence, `binding` finds its slots in the steps, and
`targets` picks the requests that solve it. `checks/` turn an episode into a reward, and an `runner` runs scored
episodes for agents and for `verification` alike. `expansion` repeats a demonstration with other `values`, and
`export` writes the tasks that passed.
"""

from task_builder import checks as checks  # registers the kinds of check, without which no task can be read
