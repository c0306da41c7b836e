"""Runs each operation on a disk that fills up part of the way through."""

import itertools
import os
import resource
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.faults.swaps import OPERATIONS
from benchmarks.faults.tally import Broken, Tally, attempt, require
from benchmarks.faults.trials import Trial
from benchmarks.faults.world import World

FAILED = "failed for lack of space"


@contextmanager
def small_disk(folder: Path) -> Iterator[bool]:
    """Whether a tmpfs could be mounted on `folder`, which takes root."""
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", str(folder)]
    may_try = os.geteuid() == 0 and shutil.which("mount")
    if not may_try or subprocess.run(command, capture_output=True).returncode:
        yield False
        return
    try:
        yield True
    finally:
        subprocess.run(["umount", "--lazy", str(folder)], check=True)


def trials(count: int, tally: Tally, *, mounted: bool) -> Iterator[Trial]:
    for number, name in enumerate(itertools.islice(itertools.cycle(OPERATIONS), count)):
        is_real = mounted and number // len(OPERATIONS) % 3 != 2
        yield f"full disk in {name}", partial(_trial, name, tally, is_real)


def _trial(name: str, tally: Tally, is_real: bool, world: World) -> None:
    operation, room = OPERATIONS[name](world), int(2 ** world.chance.uniform(10, 19))
    with _filled(world.root.parent, room) if is_real else _limited(room):
        acknowledged = attempt(operation.run)
    tally.done[name, "on a nearly full tmpfs" if is_real else "under RLIMIT_FSIZE"] += 1
    tally.done[name, FAILED] += not acknowledged
    if name != "restore, new disk":
        is_there = (operation.folder / "site.toml").exists()
        require(is_there, Broken.UNUSABLE, "a failure took the site away")
    operation.settle(acknowledged)
    world.check_whole(operation.folder)


@contextmanager
def _filled(disk: Path, room: int) -> Iterator[None]:
    ballast = disk / "ballast"
    with ballast.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free - room)
    try:
        yield
    finally:
        ballast.unlink()


@contextmanager
def _limited(size: int) -> Iterator[None]:
    """Python ignores SIGXFSZ, so a write past the limit fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
