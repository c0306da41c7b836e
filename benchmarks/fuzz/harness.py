"""Runs a target's cases in a child process, which is replaced whenever it dies."""

import multiprocessing
import os
import resource
import signal
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random

from hushgate.errors import HushgateError

# A case returns whether its input was accepted; a HushgateError is a refusal too.
Case = Callable[[Random], bool]
# A target makes its valid seeds in an empty folder. It may patch its process, which is a child.
Target = Callable[[Path], Case]

# The cap counts CPU time, so that a busy machine causes no faults. This catches a case that waits.
WALL_FACTOR = 5
# The kernel caps what is reserved, which is more than is resident.
RESERVE_FACTOR = 2
SETUP_SECONDS = 120
# Sites flush every change, which on a disk would take most of the time.
RAM_DISK = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
MEMORY, TIME = "passed the memory cap", "passed the time cap"


class Fault(Exception):
    """A target saw something wrong that raised nothing itself."""


@dataclass(frozen=True)
class Caps:
    seconds: float = 5
    mebibytes: int = 512


@dataclass
class Tally:
    accepted: int = 0
    refused: int = 0
    faults: dict[str, list[int]] = field(default_factory=dict)  # Case numbers, by description.
    slowest: float = 0
    peak_mebibytes: int = 0


def fuzz(target: Target, seed: int, numbers: range, caps: Caps) -> Tally:
    context, tally = multiprocessing.get_context("forkserver"), Tally()
    context.set_forkserver_preload(["hushgate.cli"])
    while numbers:
        with tempfile.TemporaryDirectory(prefix="hushgate-fuzz-", dir=RAM_DISK) as folder:
            results, sender = context.Pipe(duplex=False)
            arguments = target, Path(folder), seed, numbers, caps, sender
            child = context.Process(target=_work, args=arguments, daemon=True)
            child.start()
            sender.close()
            is_ready, outcome = False, None
            with results, suppress(EOFError):
                is_ready = results.recv()
                while numbers and outcome != MEMORY:
                    outcome, seconds, peak = results.recv()
                    _count(tally, numbers[0], outcome, seconds, peak)
                    numbers = numbers[1:]
            child.join()
        if not is_ready:
            raise RuntimeError("The target could not make its seeds.")
        if numbers and outcome != MEMORY:
            is_late = child.exitcode in (-signal.SIGPROF, -signal.SIGALRM)
            fault = TIME if is_late else f"crashed with status {child.exitcode}"
            _count(tally, numbers[0], fault, caps.seconds * is_late, 0)
            numbers = numbers[1:]
    return tally


def _count(tally: Tally, number: int, outcome: bool | str, seconds: float, peak: int) -> None:
    if isinstance(outcome, str):
        tally.faults.setdefault(outcome, []).append(number)
    tally.accepted += outcome is True
    tally.refused += outcome is False
    tally.slowest = max(tally.slowest, seconds)
    tally.peak_mebibytes = max(tally.peak_mebibytes, peak)


def _work(
    target: Target, folder: Path, seed: int, numbers: range, caps: Caps, results: Connection
) -> None:
    # These timers' signals kill, so they also stop a loop in native code.
    signal.setitimer(signal.ITIMER_REAL, SETUP_SECONDS)
    os.chdir(folder)
    case = target(folder)
    reserved = _mebibytes("VmData") + RESERVE_FACTOR * caps.mebibytes
    resource.setrlimit(resource.RLIMIT_DATA, (reserved << 20, reserved << 20))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    results.send(True)
    for number in numbers:
        signal.setitimer(signal.ITIMER_PROF, caps.seconds)
        signal.setitimer(signal.ITIMER_REAL, caps.seconds * WALL_FACTOR)
        start = time.process_time()
        outcome = _attempt(case, Random(f"{seed} {number}"))
        signal.setitimer(signal.ITIMER_PROF, 0)
        peak = _mebibytes("VmHWM")
        outcome = MEMORY if peak > caps.mebibytes else outcome
        results.send((outcome, time.process_time() - start, peak))
        if outcome == MEMORY:  # The peak would count against every later case.
            return


def _attempt(case: Case, random: Random) -> bool | str:
    try:
        return case(random)
    except Exception as error:
        cause: BaseException | None = error
        while cause:  # A parser may report it as a damaged file.
            if isinstance(cause, MemoryError):
                return MEMORY
            cause = cause.__context__
        if isinstance(error, HushgateError):
            return False
        if isinstance(error, Fault):
            return str(error)
        frames = traceback.extract_tb(error.__traceback__)
        last = ([one for one in frames if "/hushgate/" in one.filename] or frames)[-1]
        place = "/".join(Path(last.filename).parts[-2:])
        return f"{type(error).__name__} in {last.name} ({place}:{last.lineno})"


def _mebibytes(figure: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{figure}:")[1].split()[0]) >> 10
