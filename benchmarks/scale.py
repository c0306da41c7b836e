"""What a process, an enrolment, an update and a backup cost as a site grows.

The sites are those of `scheme_faces`, which measures recognition in them.
"""

import argparse
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import common, keep_key_files
from benchmarks.crowd import REAL, SIZES, Population
from benchmarks.faces import Cosine, Protocol, orl
from hushgate import Site

PROCESSES = 7
UPDATES = 9
MAX_BACKED_UP = 10_000
DOOR = "benchmark"
PASSPHRASE = "a passphrase for a benchmark"

Rows = list[list[str]]


@dataclass(frozen=True)
class Trial:
    size: int
    site: Site
    cosine: Cosine

    @property
    def heading(self) -> str:
        return f"{self.size:,}" + "*" * (self.size > REAL)


class Stopwatch:
    def __init__(self) -> None:
        self._seconds: dict[tuple[str, int], list[float]] = defaultdict(list)

    @contextmanager
    def timing(self, label: str, trial: Trial) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[label, trial.size].append(time.perf_counter() - start)

    def milliseconds(self, label: str, trials: Sequence[Trial]) -> list[float]:
        return [1000 * median(self._seconds[label, trial.size]) for trial in trials]

    def row(self, label: str, trials: Sequence[Trial]) -> list[str]:
        """For what ran once, or not at all."""
        runs = (self._seconds[label, trial.size] for trial in trials)
        return [label, *(f"{run[0]:.1f} s" if run else "not run" for run in runs)]


def growth(label: str, times: Sequence[float]) -> list[str]:
    return [label, *(f"{one:.0f} ms ({one / times[0]:.2f}x)" for one in times)]


def processes(trials: Sequence[Trial], photo: Path) -> Rows:
    def run(site: Site, photo: Path) -> None:
        command = common.hushgate_command("--site", site.folder, "verify", photo)
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

    sites = [trial.site for trial in trials]
    times = common.median_milliseconds([partial(run, site) for site in sites], [photo] * PROCESSES)

    def peaks(measure: Callable[..., float]) -> list[str]:
        return [f"{measure('--site', site.folder, 'verify', photo):.0f} MB" for site in sites]

    return [
        growth("One `verify` process", times),
        ["Its peak memory", *peaks(common.peak_anonymous_megabytes)],
        ["With file cache", *peaks(common.peak_megabytes)],
    ]


def enrolments(trials: Sequence[Trial], newcomers: dict[str, list[Path]]) -> Rows:
    watch = Stopwatch()
    for name, photos in newcomers.items():
        for trial in trials:
            with watch.timing("ours", trial):
                person = trial.site.enroll(name, photos, allow_similar=True).person
            trial.site.store.drop_person(person.id)
            with watch.timing("cosine", trial):
                for photo in photos:
                    trial.cosine.best(photo)
    return [
        growth("Enrol one more", watch.milliseconds("ours", trials)),
        growth("Cosine's embedding and duplicate check", watch.milliseconds("cosine", trials)),
    ]


def updates(trials: Sequence[Trial], protocol: Protocol, scratch: Path) -> Rows:
    """Each kiosk pairs a gate that holds everyone. Times are of a whole `sync` through a folder."""
    watch, ends, sizes = Stopwatch(), [], {}
    for trial in trials:
        kiosk, stick, folder = trial.site, scratch / f"s{trial.size}", scratch / f"g{trial.size}"
        stick.mkdir()
        if kiosk.gates():  # From an earlier run on a kept site.
            kiosk.unpair(DOOR, destroyed=True)
        kiosk.invite(DOOR, stick)
        code = Site.join(folder, stick).code
        with watch.timing("First update, at the kiosk", trial):
            kiosk.pair(stick, code)
        gate = Site(folder)
        gate.confirm_pairing(kiosk.confirmation_code(DOOR))
        with watch.timing("First update, at the gate", trial):
            assert all(gate.sync(stick))
        assert gate.matcher().searchable() == trial.size
        assert all(kiosk.sync(stick) + gate.sync(stick))
        ends.append((trial, gate, stick))
    for name, photos in list(protocol.enrol.items())[:UPDATES]:
        for trial, gate, stick in ends:
            trial.site.enroll(name, photos, replace=True, allow_similar=True)
            with watch.timing("kiosk", trial):
                written = trial.site.sync(stick)[-1]
            sizes[trial.size] = Path(str(written.file)).stat().st_size
            with watch.timing("gate", trial):
                applied = gate.sync(stick)[0]
            assert (applied.outcome, applied.people) == ("applied", 1)
    return [
        ["Update for one re-enrolment", *(f"{size:,} B" for size in sizes.values())],
        growth("Writing it at the kiosk", watch.milliseconds("kiosk", trials)),
        growth("Applying it at the gate", watch.milliseconds("gate", trials)),
        watch.row("First update, at the kiosk", trials),
        watch.row("First update, at the gate", trials),
    ]


def backups(trials: Sequence[Trial], scratch: Path) -> Rows:
    watch = Stopwatch()
    for trial in (one for one in trials if one.size <= MAX_BACKED_UP):
        file = scratch / f"{trial.size}.backup"
        with watch.timing("Backup", trial):
            trial.site.backup(file, PASSPHRASE)
        with watch.timing("Restore", trial):
            Site.restore(file, scratch / f"restored{trial.size}", PASSPHRASE)
    return [watch.row("Backup", trials), watch.row("Restore", trials)]


def measure(folder: Path, sizes: Sequence[int]) -> None:
    people = Population.of(common.shared("models/sface"), max(sizes))
    protocol, newcomers = people.protocol, dict(list(orl().enrol.items())[:UPDATES])
    trials = [Trial(size, people.site(folder, size, 2), people.cosine(size)) for size in sizes]
    print(f"* Extrapolated: all but {REAL:,} people are synthetic.")
    print("Ratios are to the first column.\n")
    rows = processes(trials, next(iter(protocol.probes))) + enrolments(trials, newcomers)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        rows += updates(trials, protocol, Path(scratch)) + backups(trials, Path(scratch))
    common.print_table(["People", *(trial.heading for trial in trials)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, metavar="PEOPLE")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse the filled sites")
    options = parser.parse_args()
    if min(options.sizes) < REAL:
        parser.error(f"sizes start at {REAL}")
    common.print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        keep_key_files(options.keep)
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        measure(folder, sorted(set(options.sizes)))


if __name__ == "__main__":
    main()
