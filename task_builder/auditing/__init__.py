"""Measuring how well a recording stands in for its site.

`choices` lists what an agent could click on a page. `coverage` finds how many of those are served along a task's
solution, and whether misses give the route away. `agreement` plays the same attempts offline and live.
"""
