"""Times the `JOBS` of the file that it is given, on request. Any checkout can run it.

A job makes a function to time, which may return how many nodes or steps it took.
"""

import json
import runpy
import sys
import time
from functools import lru_cache
from pathlib import Path

import plyground

JOBS = runpy.run_path(sys.argv[1])["JOBS"]


@lru_cache(maxsize=1)
def made(name):
    return JOBS[name]()


def time_job(name):
    started = time.process_time()
    try:
        count = made(name)()
    except (plyground.PlygroundError, ImportError) as error:
        print(f"{name}, in {Path.cwd()}: {error}", file=sys.stderr)
        return None
    return time.process_time() - started, count if isinstance(count, int) else 0


for line in sys.stdin:
    print(json.dumps(time_job(line.strip())), flush=True)
