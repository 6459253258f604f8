"""Repeating a demonstration on the live site with other values.

`expansion` runs the whole: it asks for consent, has the rows recorded, and verifies their tasks. `row_recorder` repeats
the steps for each row, while `row_guard` decides which writes may go out, using what `inherited` finds. `variants`
reads what a row's witnesses showed. `derived_tasks` makes a task of the row's visit. `rows` has the settings, and the
records of how each row ended. `positions` warns of a choice that no slot decides.
"""
