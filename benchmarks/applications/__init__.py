"""Real applications for the benchmarks and the tutorial, each with generated data and a few journeys.

    with running("django") as site:
        site.url, site.reset_command, site.journey("edit"), site.rows("select title from library_book")

Each folder is one application:

    requirements.txt   what is installed from PyPI, into an environment of the application's own
    manage.py          `seed FOLDER` writes the data to FOLDER/site.db, and `serve FOLDER PORT` serves it
    journeys/          scripts for `wobrec capture --script`; the defaults of `run` are the values that they use

Environments are kept in $WOBREC_APPLICATIONS, by default ~/.cache/wobrec/applications. Only installing needs a network.
`python benchmarks/applications --help` shows the command line.
"""

from .sites import NAMES, Site, install, reset, running

__all__ = ["NAMES", "Site", "install", "reset", "running"]
