"""Installs, serves or resets one of the real applications that the benchmarks and the tutorial use."""

import argparse
import signal
import sys
from contextlib import suppress

from sites import NAMES, ApplicationError, install, reset, running


def serve(name, port, folder):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `kill` stops the server too
    with suppress(KeyboardInterrupt), running(name, port, folder) as site:
        print(f"Serving {name} at {site.url}\nReset it with: {site.reset_command}", flush=True)
        signal.pause()


parser = argparse.ArgumentParser("python benchmarks/applications", description=__doc__)
commands = parser.add_subparsers(dest="command", required=True)
installing = commands.add_parser("install", help="install applications now, for later use without a network")
installing.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(NAMES)}")
serving = commands.add_parser("serve", help="serve freshly seeded data on loopback, until Ctrl-C")
serving.add_argument("name", choices=NAMES)
serving.add_argument("--port", type=int, default=0, help="by default a free one")
serving.add_argument("--folder", help="where the site keeps its data; by default a temporary folder")
resetting = commands.add_parser("reset", help="put the seeded data back while the site runs")
resetting.add_argument("folder")
options = parser.parse_args()
try:
    if options.command == "install":
        for each in options.names or NAMES:
            install(each)
    elif options.command == "serve":
        serve(options.name, options.port, options.folder)
    else:
        reset(options.folder)
except ApplicationError as error:
    sys.exit(str(error))
