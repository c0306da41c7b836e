"""Shows NUAA's visits to a gate that is slowed eightfold. This process is its camera. For Linux."""

import os
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import IO

import click
import msgspec
import numpy as np

from benchmarks import common
from benchmarks.gate import EMPTY, FRAME_SECONDS, recorded, with_grain
from benchmarks.slow_gate import gate_process
from benchmarks.slow_gate.gate_process import BUFFERS, NOTICE, Job, Report
from benchmarks.slow_gate.machine import CORES, measured_slowing, slowed
from hushgate import throw_away_folder
from hushgate.support.arrays import Pixels

ROOT = Path(__file__).resolve().parents[2]
# In seconds. A visitor leaves as the door opens, or when they have waited this long.
LIVE_STAY, PRINT_STAY = 4.0, 2.0
BETWEEN_VISITS = 1.6
# A card is typed this long into each print's visit, when the gate is at its busiest.
CARD_AFTER = 0.25


@dataclass
class Result:
    subject: str
    began: float
    reports: list[Report]

    def first(self, kind: str, reason: str = "") -> Report | None:
        return next((one for one in self.reports if (one.kind, one.reason) == (kind, reason)), None)

    @property
    def decisions(self) -> list[Report]:
        decisions = (one for one in self.reports if one.kind in ("granted", "denied"))
        return [one for one in decisions if one.reason != "unknown_card"]


class Doorway:
    """The camera and the keypad of a running gate, and all that it has reported."""

    def __init__(self, gate: subprocess.Popen[bytes], buffers: Pixels, notices: IO[bytes]) -> None:
        self._gate, self._buffers, self._notices = gate, buffers, notices
        self._reports: list[Report] = []
        self._count, self._due = 0, 0.0
        threading.Thread(target=self._listen, daemon=True).start()
        while not any(one.reason == "started" for one in self._reports):
            self._check_running()
            time.sleep(FRAME_SECONDS)

    def visit(self, folder: Path, stay: float, *, with_card: bool) -> Result:
        """Play the recording back and forth, under fresh noise, and then the empty doorway."""
        frames, first = [one[..., ::-1].copy() for one in recorded(folder)], len(self._reports)
        film = cycle(frames + frames[-2:0:-1])
        began = self._show(next(film))
        if with_card:
            self.play(film, CARD_AFTER)
            self._type_card()
        self.play(
            film,
            began + stay - time.monotonic(),
            until=lambda: any(one.kind == "relay" for one in self._reports[first:]),
        )
        self.play(cycle([EMPTY]), BETWEEN_VISITS)

        def result() -> Result:
            return Result(folder.parent.name, began, self._reports[first:])

        # A visit that is still open would take in the next one's frames.
        self.play(cycle([EMPTY]), LIVE_STAY, until=lambda: bool(result().decisions))
        return result()

    def play(
        self, film: Iterator[Pixels], seconds: float, until: Callable[[], bool] = lambda: False
    ) -> None:
        for picture in islice(film, max(0, round(seconds / FRAME_SECONDS))):
            if until():
                return
            self._show(picture)

    def _show(self, bgr: Pixels) -> float:
        self._check_running()
        self._count += 1
        buffer = self._count % len(self._buffers)
        self._buffers[buffer] = with_grain(bgr)
        self._due = max(self._due + FRAME_SECONDS, time.monotonic())
        time.sleep(max(0, self._due - time.monotonic()))
        self._notices.write(NOTICE.pack(buffer, taken := time.monotonic()))
        return taken

    def _type_card(self) -> None:
        assert self._gate.stdin
        self._reports.append(Report("typed"))
        self._gate.stdin.write(b"%d\n" % (10**7 + self._count))

    def _listen(self) -> None:
        assert self._gate.stdout
        for line in iter(self._gate.stdout.readline, b""):
            self._reports.append(msgspec.json.decode(line, type=Report))

    def _check_running(self) -> None:
        if self._gate.poll() is not None:
            sys.exit("The gate has stopped.")


@contextmanager
def doorway(checkout: Path, core: int, enrol: Sequence[Path]) -> Iterator[Doorway]:
    """Start a gate at full speed, and then slow it."""
    reading, writing = os.pipe()
    with throw_away_folder() as place, open(writing, "wb", buffering=0) as notices:
        buffers = np.memmap(place / "frames", np.uint8, "w+", shape=BUFFERS)
        job = Job(
            checkout=str(checkout),
            folder=str(place / "site"),
            models=str(common.shared("models/sface")),
            liveness=str(common.shared("models/minivision")),
            enrol={one.parent.name: str(one) for one in enrol},
            core=core,
            cores=CORES,
            buffers=str(place / "frames"),
            notices=reading,
        )
        with subprocess.Popen(
            [sys.executable, gate_process.__file__, msgspec.json.encode(job)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[reading],
            env=os.environ | {"PYTHONPATH": str(checkout / "agent")},
        ) as gate:
            os.close(reading)
            try:
                door = Doorway(gate, buffers, notices)
                with slowed(core):
                    door.play(cycle([EMPTY]), BETWEEN_VISITS)
                    yield door
            finally:
                gate.kill()


def play(
    checkout: Path, core: int, live: list[Path], prints: list[Path]
) -> tuple[list[Result], list[Result]]:
    """Each subject enrols from their first visit, and for that visit itself from their last."""
    first = list({one.parent.name: one for one in reversed(live)}.values())
    last = list({one.parent.name: one for one in live}.values())
    with doorway(checkout, core, last) as door:
        people = [door.visit(one, LIVE_STAY, with_card=False) for one in first]
    with doorway(checkout, core, first) as door:
        people += [door.visit(one, LIVE_STAY, with_card=False) for one in live if one not in first]
        return people, [door.visit(one, PRINT_STAY, with_card=True) for one in prints]


def quantiles(seconds: Sequence[float]) -> list[float]:
    return list(1000 * np.quantile(seconds or [np.nan], [0.5, 0.95], method="higher"))


def delays(results: list[Result]) -> list[float]:
    return [relay.at - one.began for one in results if (relay := one.first("relay"))]


def column(people: list[Result], prints: list[Result]) -> dict[str, str]:
    def times(seconds: Sequence[float]) -> str:
        return "{:.0f} ms, {:.0f} ms".format(*quantiles(seconds)) if seconds else ""

    right = sum(
        [one.name for one in visit.decisions if one.kind == "granted"] == [visit.subject]
        for visit in people
    )
    reasons = Counter(one.reason for visit in people + prints for one in visit.decisions)
    frames = [
        one.waited
        for visit in people
        if (relay := visit.first("relay"))
        for one in visit.reports
        if one.kind == "frame" and one.at < relay.at
    ]
    cards = [
        answer.at - typed.at
        for one in prints
        if (typed := one.first("typed")) and (answer := one.first("denied", "unknown_card"))
    ]
    return {
        "Live visits admitted": common.share(right, len(people)),
        "First frame to relay: median, 95th percentile": times(delays(people)),
        "A frame's wait for the camera's thread, meanwhile": times(frames),
        "Prints admitted": f"{len(delays(prints))} of {len(prints)}" if prints else "",
        "Cards answered, meanwhile": f"{len(cards)} of {len(prints)}" if prints else "",
        "Card to its logged refusal": times(cards),
        "Decisions": ", ".join(f"{reason}: {count}" for reason, count in reasons.most_common()),
    }


@click.command(help=__doc__)
@click.option(
    "--released",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A checkout of the release, whose gate gets the same live visits.",
)
@click.option("--prints", default=20, type=click.IntRange(0, 60), help="Of 60, evenly spread.")
def main(released: Path | None, prints: int) -> None:
    common.print_machine()
    *others, core = sorted(os.sched_getaffinity(0))
    if not others:
        sys.exit("This needs two cores: one for the gate, and one for its camera.")
    os.sched_setaffinity(0, others)
    alone, together = (measured_slowing(core, threads) for threads in (1, CORES))
    print(f"One thread is slowed {alone:.1f} times, and each of {CORES} {together:.1f} times.\n")
    live = sorted(common.shared("data/faces/nuaa/live").glob("*/*"))
    photos = sorted(common.shared("data/faces/nuaa/print").glob("*/*"))
    photos = [photos[len(photos) * one // prints] for one in range(prints)]
    results = {"This gate": play(ROOT, core, live, photos)}
    if released:
        results["Released"] = play(released, core, live, [])
    columns = [column(*one) for one in results.values()]
    rows = [[label, *(one[label] for one in columns)] for label in columns[0]]
    common.print_table(["Slowed eightfold", *results], rows)
    if released:
        ours, theirs = (quantiles(delays(people)) for people, _ in results.values())
        ratios = np.divide(ours, theirs)
        print("Over the release: median {:.2f}x, 95th percentile {:.2f}x".format(*ratios))


if __name__ == "__main__":
    main()
