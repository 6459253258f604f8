"""`python -m wobrec.sample_site [PORT]` serves the sample site until Ctrl-C."""

import sys
import threading
from contextlib import suppress

from wobrec.sample_site import running

port = int(sys.argv[1]) if len(sys.argv) > 1 else 8800
with running(port) as url, suppress(KeyboardInterrupt):
    print(f"The sample site is up at {url}", flush=True)
    threading.Event().wait()
