"""The process that runs a command: who started it, and how it starts and ends quickly."""

import atexit
import gc
import os
import pwd


def login_name() -> str:
    """Return who runs this command, looking through sudo."""
    try:
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container's user may have only a number.
        return f"user {os.getuid()}"


def pause_collector() -> None:
    """Save time: keep the garbage collector from searching modules as they load, and at exit."""
    gc.disable()
    atexit.register(gc.freeze)


def resume_collector() -> None:
    """Call this before any sample is read, so that none lingers in a cycle."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
