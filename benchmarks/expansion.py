"""One demonstration and 100 rows on the sample site, timed. Leaves OUT/flights.wob.

python benchmarks/expansion.py OUT
"""

import random
import sys
import time
from datetime import date, timedelta
from pathlib import Path

from commands import wobrec_in

from wobrec.cli.demo import FORM, QUESTION
from wobrec.sample_site import journey, running
from wobrec.sample_site.app import AIRPORTS

out = Path(sys.argv[1])
out.mkdir()


wobrec = wobrec_in(out)


def traffic_bytes():
    wobrec("export", "flights.wob", "--overwrite")
    return sum(path.stat().st_size for path in out.glob("flights.wob/sites/*/*"))


draw = random.Random(0)
one = hundred = 0  # bytes of traffic before and after the first expansion
with running() as url:
    trip = wobrec("capture", url, "--name", "flights", "--script", journey.__file__)["result"]
    slots = [f"--slot={name}={trip[name]}" for name in ("origin", "destination", "day")]
    for template, answer, count in ((FORM, [], 100), (QUESTION, ["--answer", ".cheapest .fare"], 20)):
        rows = [
            (*draw.sample(sorted(AIRPORTS.values()), 2), date.today() + timedelta(draw.randint(2, 90)))
            for _ in range(count)
        ]
        (out / "trips.csv").write_text(
            "origin,destination,day\n" + "".join(f"{a},{b},{day}\n" for a, b, day in rows), "utf-8"
        )
        task = wobrec("task", "add", "flights", "--template", template, *slots, *answer)["task"]
        began = time.monotonic()
        one = one or traffic_bytes()
        made = wobrec("task", "expand", task, "--values", "trips.csv")["tasks"]
        print(
            f"{template}: {len(made)} verified tasks from {count} rows in {time.monotonic() - began:.0f} s", flush=True
        )
        hundred = hundred or traffic_bytes()
wobrec("export", "flights.wob", "--overwrite")
print(f"traffic: {one:,} bytes for one task, {hundred:,} for 101; ratio {hundred / one:.1f}")
