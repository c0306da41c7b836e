"""Simulates a machine whose four cores each have at most an eighth of one of this machine's.

The gate's process is pinned to one core, beside seven processes that never rest. Linux shares a
core equally, so one busy thread gets 1/8 of it, and each of n at most 1/(7 + n). That slows Python,
libraries and system calls alike. Up to seven busy threads together get no more than four such
cores would give, and each is slower than it would be there.
"""

import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

SLOWING, CORES = 8, 4
# It ends with its parent, however that ends.
RIVAL = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(100_000))"
WORK = bytes(2**20)
WORK_SECONDS = 0.2


@contextmanager
def slowed(core: int) -> Iterator[None]:
    with ExitStack() as rivals:
        for _ in range(SLOWING - 1):
            rival = rivals.enter_context(subprocess.Popen([sys.executable, "-S", "-c", RIVAL]))
            rivals.callback(rival.kill)
            os.sched_setaffinity(rival.pid, {core})
        yield


def measured_slowing(core: int, threads: int) -> float:
    """Return how many times slower each of so many busy threads runs on the slowed core."""

    def work(_: int) -> float:
        os.sched_setaffinity(0, {core})  # This thread alone.
        began, used = time.monotonic(), time.thread_time()
        while time.thread_time() - used < WORK_SECONDS:
            hashlib.sha256(WORK)  # It lets go of the GIL, as the models do.
        return (time.monotonic() - began) / (time.thread_time() - used)

    with slowed(core), ThreadPoolExecutor(threads) as pool:
        return min(pool.map(work, range(threads)))
