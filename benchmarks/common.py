"""What every benchmark needs: the data, a table, time and memory."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import TypeVar

import msgspec
from scipy.stats import beta

from hushgate.matching.thresholds import SHIPPED_CALIBRATIONS
from hushgate.policy.threshold import Calibration, fit
from hushgate.support.paths import RESERVE_FILE
from hushgate_trainer.markdown import table

T = TypeVar("T")

DATA = Path(os.environ.get("HUSHGATE_DATA", Path(__file__).parents[2] / "shared"))
# A child's peak starts at its parent's size, so a small process does the measuring.
PEAK_OF_CHILD = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code > 1)
"""


def shared(relative: str) -> Path:
    if not (DATA / relative).exists():
        sys.exit(f"{DATA / relative} is missing. Set HUSHGATE_DATA; see docs/benchmarks.md.")
    return DATA / relative


def print_machine() -> None:
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(table(header, rows), end="\n\n", flush=True)


def share(count: int, total: int) -> str:
    return f"{count / total:.1%} ({count:,} of {total:,})"


def upper_bound(events: int, trials: int) -> float:
    """The one-sided 95% Clopper-Pearson bound on a rate, if trials are independent."""
    return float(beta.ppf(0.95, events + 1, trials - events))


def median_milliseconds(jobs: Sequence[Callable[[T], object]], inputs: Sequence[T]) -> list[float]:
    """Jobs take turns on each input, so that the machine's load affects all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for one in inputs:
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job(one)
            taken.append(time.perf_counter() - start)
    return [1000 * median(taken) for taken in times]


def hushgate_command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "hushgate", *map(str, arguments)]


def peak_megabytes(*arguments: object) -> float:
    """Peak resident memory of one `hushgate` process, on Linux."""
    command = [sys.executable, "-c", PEAK_OF_CHILD, *hushgate_command(*arguments)]
    return int(subprocess.check_output(command)) * 1024 / 1e6


def peak_anonymous_megabytes(*arguments: object) -> float:
    """Leaves out file cache, which the kernel can reclaim. Linux keeps no peak, so this polls."""
    peak = 0
    with subprocess.Popen(hushgate_command(*arguments), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.0005)
    if process.returncode not in (0, 1):
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return peak * 1024 / 1e6


def folder_kilobytes(folder: Path) -> float:
    """Without the space that is reserved for a full disk."""
    files = (path for path in folder.iterdir() if path.name != RESERVE_FILE)
    return sum(path.stat().st_size for path in files) / 1000


def record_calibration(
    scheme: str, encoder_hash: str, strangers: list[int], genuine: list[int]
) -> None:
    shipped = json.loads(SHIPPED_CALIBRATIONS.read_text())
    calibration = fit(strangers, genuine, Calibration(**shipped[scheme]["unknown"]))
    shipped[scheme][encoder_hash] = msgspec.to_builtins(calibration)
    SHIPPED_CALIBRATIONS.write_text(json.dumps(shipped, indent=2) + "\n")
    print(calibration, "\nStrangers by hits:", sorted(Counter(strangers).items()))
