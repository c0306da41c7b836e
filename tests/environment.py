"""A pytest plugin that sets up the process, before any library loads or any worker starts.

Workers, and the programs that tests start, inherit these variables.
"""

import os
import shutil
import sys

MEMORY_FOLDER = "/dev/shm"
MEMORY_FOLDER_BYTES = 2**31

# Each worker has one core.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ.setdefault(variable, "1")

# By default glibc hands each large array back to the kernel, and the next one faults in afresh.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**28))

# Many containers turn the bytecode cache off. Every process would then compile the agent again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


def _can_hold_temporary_files(folder):
    return (
        os.access(folder, os.W_OK)
        and shutil.disk_usage(folder).free >= MEMORY_FOLDER_BYTES
        and not os.statvfs(folder).f_flag & os.ST_NOEXEC  # Tests run hooks that they wrote.
    )


# A site flushes every change to the disk, which costs nothing in memory.
if _can_hold_temporary_files(MEMORY_FOLDER):
    os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY_FOLDER)
