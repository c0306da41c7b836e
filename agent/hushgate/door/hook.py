"""Runs a command for each event, with the event in its environment."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from hushgate.config.door import HookSettings
from hushgate.door.faults import Fault, OnEvent
from hushgate.door.worker import Worker
from hushgate.errors import SiteError

QUEUED_EVENTS = 64
KILL_SECONDS = 0.5
# The rest of the gate's environment may hold secrets, and systemd's notification socket.
INHERITED = ("PATH", "HOME", "LANG", "TZ")


class Hook:
    def __init__(self, settings: HookSettings, folder: Path, report: OnEvent) -> None:
        program, *arguments = settings.command
        found = shutil.which(folder.absolute() / program if "/" in program else program)
        if not found:
            raise SiteError(
                "bad_settings",
                "The first word of `door.hook.command` is not a program that this user can run.",
                'Give its full path, and each argument apart: ["/usr/bin/logger", "door"].',
            )
        self._command = [os.path.abspath(found), *arguments]
        self._timeout = settings.timeout_seconds
        self._folder = folder
        self._failed = Fault("hook_failed", report)
        self._backlog = Fault("hook_backlog", report)
        self._running: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._worker = Worker("The hook", self._run, QUEUED_EVENTS)

    def publish(self, event: Mapping[str, object]) -> None:
        had_room = self._worker.put(event)
        if not _about_the_hook(event):
            self._backlog.set(not had_room)

    def close(self) -> None:
        self._worker.close()
        self._closed = True
        if process := self._running:
            _kill(process)

    def _run(self, event: Mapping[str, object]) -> None:
        environment = {key: os.environ[key] for key in INHERITED if key in os.environ}
        for key, value in event.items():
            environment[f"HUSHGATE_{key.upper()}"] = "" if value is None else str(value)
        try:
            self._running = process = subprocess.Popen(
                self._command,
                cwd=self._folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            if self._closed:  # It started too late for `close` to see it.
                _kill(process)
            failed = process.wait(self._timeout) != 0
        except subprocess.TimeoutExpired:
            _kill(process)
            failed = True
        except (OSError, ValueError):
            failed = True
        self._running = None
        if not _about_the_hook(event):
            self._failed.set(failed)


def _about_the_hook(event: Mapping[str, object]) -> bool:
    """Return True for a hook's own fault, which must not cause another in an endless loop."""
    return event.get("reason") in ("hook_failed", "hook_backlog")


def _kill(process: subprocess.Popen[bytes]) -> None:
    # A process that is stuck on a dead disk or mount outlives even SIGKILL.
    with suppress(OSError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGKILL)
        process.wait(KILL_SECONDS)
