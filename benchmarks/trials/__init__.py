"""The tasks of off_route.py, each with scripted right and wrong attempts. There is a file for each application."""

from . import datasette, django, trac

TRIALS = [*datasette.TRIALS, *django.TRIALS, *trac.TRIALS]
