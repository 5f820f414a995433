"""Run a command and print its CPU seconds, clock seconds and peak megabytes.

A child's peak memory starts at its parent's, so the parent has to be a small process like this.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    clock = time.perf_counter() - started
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(usage.ru_utime + usage.ru_stime, clock, megabytes)
    sys.exit(status)
