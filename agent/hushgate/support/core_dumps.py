"""Keeps a process's memory off the disk when it crashes."""

import ctypes
import os
import resource
import sys

from hushgate.errors import SiteError

PR_SET_DUMPABLE = 4


def forbid_core_dumps() -> None:
    """Keep this process's memory, which holds the key and samples, out of core dumps."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform != "linux":
        return
    # Linux ignores the limit when dumps are piped to a collector. This also stops the same
    # user's other processes from attaching a debugger.
    arguments = map(ctypes.c_ulong, (0, 0, 0, 0))
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_DUMPABLE, *arguments) != 0:
        problem = f"Cannot turn off core dumps: {os.strerror(ctypes.get_errno())}."
        raise SiteError("core_dumps", problem, "Allow the prctl system call.")
