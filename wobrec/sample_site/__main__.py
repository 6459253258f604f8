import sys
import threading
from contextlib import suppress

from wobrec.sample_site import running

with running(int(sys.argv[1]) if sys.argv[1:] else 8800) as url, suppress(KeyboardInterrupt):
    print(f"The sample site is up at {url}", flush=True)
    threading.Event().wait()
