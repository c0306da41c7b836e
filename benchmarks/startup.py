"""Times whole `hushgate verify PHOTO` processes, beside those of an earlier Hushgate.

python -m benchmarks.startup [BASELINE], where BASELINE is a checkout or a git revision.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.common import print_machine, print_table, shared

ROOT = Path(__file__).parents[1]
RELEASED = "fcb2cf988034df51c17f1e13852822dcfb4d5f97"
PROGRAM = "from hushgate.cli import main; main()"  # As the installed command does it.
# The least that any program must do: load the libraries and the two networks, and run nothing.
FLOOR = """import sys, pathlib, cv2, onnxruntime, PIL.Image
for model in pathlib.Path(sys.argv[1]).glob("*.onnx"):
    onnxruntime.InferenceSession(model)"""


class Version:
    """One checkout, with a site of its own making."""

    def __init__(self, checkout: Path, site: Path, bytecode: Path) -> None:
        self._site = site
        self._environment = os.environ | {
            "ORT_DISABLE_TELEMETRY": "1",
            "XDG_STATE_HOME": str(site.with_name("state")),
            "PYTHONPATH": str(checkout.resolve() / "agent"),
            "PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX", str(bytecode)),
        }
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)
        # An earlier Hushgate has no such flag, and always allows walk-up.
        command = [sys.executable, "-c", PROGRAM, "init", "--help"]
        usage = subprocess.check_output(command, env=self._environment, text=True)
        self.walk_up = ["--walk-up"] if "--walk-up" in usage else []

    def run(self, *arguments: object) -> tuple[float, float]:
        """Return the elapsed and the CPU seconds. Anything but success, or a match, raises."""
        return self.python(PROGRAM, "--site", self._site, *arguments)

    def python(self, program: str, *arguments: object) -> tuple[float, float]:
        command = [sys.executable, "-c", program, *map(str, arguments)]
        start, used = time.perf_counter(), cpu_of_children()
        subprocess.run(command, env=self._environment, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start, cpu_of_children() - used


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def checked_out(baseline: str, into: Path) -> Path:
    if Path(baseline, "agent").is_dir():
        return Path(baseline)
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", baseline, "agent"])
    into.mkdir()
    subprocess.run(["tar", "-x", "-C", into], input=archive, check=True)
    return into


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", nargs="?", default=RELEASED)
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--models", default="models/face", help="a folder under HUSHGATE_DATA")
    options = parser.parse_args()
    lfw, models = shared("data/faces/lfw"), shared(options.models)
    person = min((lfw / "enrol").iterdir())
    photo = min((lfw / "probe" / person.name).iterdir())
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        checkouts = {"baseline": checked_out(options.baseline, scratch / "earlier"), "this": ROOT}
        versions = [Version(at, scratch / key, scratch / "pyc") for key, at in checkouts.items()]
        for version in versions:
            version.run("init", "--modality", "face", "--models", models, *version.walk_up)
            version.run("enroll", person.name, person)
            version.run("verify", photo)  # This compiles the last of the bytecode.
        # They take turns, so that the machine's load affects both alike.
        rounds = [
            [*(one.run("verify", photo) for one in versions), versions[1].python(FLOOR, models)]
            for _ in range(options.runs)
        ]
    rows = []
    for column, clock in enumerate(("Elapsed", "CPU")):
        before, *others = (median(times[which][column] for times in rounds) for which in range(3))
        rows.append((clock, f"{before:.2f} s", *(f"{t:.2f} s ({t / before:.2f})" for t in others)))
    print_table(
        (f"Median of {options.runs}", "Baseline", "This checkout", "Libraries and models alone"),
        rows,
    )
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
