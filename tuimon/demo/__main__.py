"""`python -m tuimon.demo JOB NOW` prints the job's later lines as they fall due, until its input closes."""

import select
import sys
import time

from tuimon.demo.jobs import JOBS

name, now = sys.argv[1], float(sys.argv[2])
for moment, text in JOBS[name](now):
    if moment > now:
        if select.select([sys.stdin], [], [], max(moment - time.time(), 0))[0]:
            break
        print(text, end="", flush=True)
