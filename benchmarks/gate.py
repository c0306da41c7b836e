"""Visits to the real gate, with a simulated camera and a mock relay, on the default models."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import cv2
import numpy as np
from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPin

from benchmarks import common
from benchmarks.faces import lfw
from hushgate import Clock, Event, HushgateError, Site
from hushgate.capture import Frame, read_frames
from hushgate.capture.frames import Sensor
from hushgate.config.site import editing_settings
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.gate.face_handler import LOST
from hushgate.gate.visit import FRAMES_PER_ATTEMPT
from hushgate.support.arrays import Pixels

EMPTY = np.full((480, 640, 3), 120, np.uint8)
RANDOM = np.random.default_rng(0)
GRAIN = RANDOM.integers(3, size=(EMPTY.size + 2**20), dtype=np.uint8)
FRAME_SECONDS = 1 / 30
VISIT_FRAMES = 12
IDLE_SECONDS = 10
TIMING_ROUNDS = 4

Rows = list[list[object]]
Visit = list[Pixels]


class SkippingClock(Clock):
    """Real time, less the waits between visits."""

    skipped = 0.0

    def monotonic(self) -> float:
        return super().monotonic() + self.skipped


class Camera:
    """Gives at most 30 frames a second, drops none, and ends after the last."""

    label, sensor = "camera", Sensor.CAMERA

    def __init__(self, pictures: Iterable[Pixels], clock: Clock) -> None:
        self._pictures, self._clock, self.taken = iter(pictures), clock, 0.0

    def next_frame(self, timeout: float) -> Frame | None:
        if (picture := next(self._pictures, None)) is None:
            raise EOFError
        time.sleep(max(0, self.taken + FRAME_SECONDS - self._clock.monotonic()))
        self.taken = self._clock.monotonic()
        return Frame(picture, taken=self.taken)

    def close(self) -> None:
        """Do nothing: there is no device."""


class RelayPin(MockPin):  # type: ignore[misc]
    energised_at = 0.0

    def _change_state(self, value: bool) -> bool:
        self._state = value
        if value:
            RelayPin.energised_at = time.monotonic()
        return True


def recorded(folder: Path) -> Visit:
    return [next(read_frames(path)).pixels for path in sorted(folder.iterdir())]


def with_grain(picture: Pixels) -> Pixels:
    grain = GRAIN[RANDOM.integers(2**20) :][: EMPTY.size].reshape(EMPTY.shape)
    return np.asarray(cv2.add(picture, grain), np.uint8)


def acted(photo: Path) -> Visit:
    """Make a visit of one photo, which sways a little under a sensor's noise."""
    frame = EMPTY.copy()
    frame[:, 80:560] = cv2.resize(next(read_frames(photo)).pixels, (480, 480))
    shifts = RANDOM.integers(-8, 9, (VISIT_FRAMES, 2))
    return [with_grain(np.roll(frame, shift, (0, 1))) for shift in shifts]


def play(site: Site, visits: Iterable[Visit]) -> list[tuple[list[Event], float]]:
    """Return each visit's decisions, and the seconds from its first frame to the relay."""
    clock = site.device.clock
    results: list[tuple[list[Event], float]] = []
    decisions: list[Event] = []
    assert isinstance(clock, SkippingClock)

    def pictures() -> Iterator[Pixels]:
        for first, *others in visits:
            yield first
            began = camera.taken - clock.skipped
            for picture in others:
                # A real camera would go on for longer than these recordings do.
                clock.skipped += 0.1 * (camera.taken - clock.skipped - began > 0.4)
                yield picture
            clock.skipped += LOST + 0.1
            yield EMPTY
            results.append((decisions.copy(), RelayPin.energised_at - began))
            decisions.clear()

    def hear(event: Event, words: str) -> None:
        decisions.extend([event] * (event.kind in ("granted", "denied")))

    camera = Camera(pictures(), clock)
    site.gate([camera], listener=hear)
    return results


def enrol(site: Site, visits: dict[str, Path]) -> None:
    for name, folder in visits.items():
        try:
            site.enroll(name, folder, replace=True)
        except HushgateError as error:
            print(f"Not enrolled: {name}: {error.reason}")


def tally(results: list[tuple[list[Event], float]]) -> str:
    reasons = Counter("+".join(one.reason for one in found) or "none" for found, _ in results)
    return ", ".join(f"{reason}: {count}" for reason, count in reasons.most_common())


def admitted(results: list[tuple[list[Event], float]]) -> int:
    return sum(any(one.kind == "granted" for one in found) for found, _ in results)


def nuaa(site: Site, live: list[Path]) -> Rows:
    """Each subject enrols from their first visit, and for that visit itself from their last."""
    first = {one.parent.name: one for one in reversed(live)}
    last = {one.parent.name: one for one in live}
    enrol(site, last)
    visits = [*first.values(), *(one for one in live if one not in first.values())]
    results = play(site, map(recorded, first.values()))
    enrol(site, first)
    results += play(site, map(recorded, visits[len(first) :]))
    names = {one.person.id: one.person.name for one in site.list()}
    right = sum(
        [(one.kind, names.get(one.person_id or "")) for one in found]
        == [("granted", visit.parent.name)]
        for visit, (found, _) in zip(visits, results, strict=True)
    )
    prints = play(site, map(recorded, sorted(common.shared("data/faces/nuaa/print").glob("*/*"))))
    return [
        ["NUAA live visits admitted", common.share(right, len(live)), tally(results)],
        ["NUAA prints admitted", f"{admitted(prints)} of {len(prints)}", tally(prints)],
    ]


def pairs(site: Site, live: list[Path]) -> Rows:
    """Put each visit beside another subject's larger, live face, whom the site does not hold."""
    encoder = site.matcher().encoder
    assert isinstance(encoder, FaceEncoder)

    def half(folder: Path, size: int) -> Visit:
        frames = recorded(folder)
        face = encoder.detector.find(frames[0])[0]
        scale = size / face.size
        move = np.column_stack([scale * np.eye(2), (160, 240) - scale * face.centre])
        edges = cv2.BORDER_REPLICATE
        return [
            np.asarray(cv2.warpAffine(one, move, (320, 480), borderMode=edges), np.uint8)
            for one in frames
        ]

    stranger = live[-1].parent.name
    site.revoke(stranger)
    visitor = half(live[-1], 150)

    def row(name: str, visits: list[Path]) -> list[object]:
        halves = (half(one, 130) for one in visits if one.parent.name != stranger)
        both = (
            [with_grain(np.hstack(two)) for two in zip(own, visitor, strict=True)] for own in halves
        )
        results = play(site, both)
        return [name, f"{admitted(results)} of {len(results)}", tally(results)]

    prints = sorted(common.shared("data/faces/nuaa/print").glob("*/*"))
    return [
        row("Hosts admitted beside a larger stranger", live),
        row("Prints admitted beside a larger stranger", prints[::2]),
    ]


def delays(site: Site, live: list[Path]) -> Rows:
    encoder, liveness = site.matcher().encoder, site.device.config.liveness()
    assert isinstance(encoder, FaceEncoder) and liveness
    own: list[float] = []

    def timed_visits() -> Iterator[Visit]:
        for visit in map(recorded, live * TIMING_ROUNDS):
            frames = [with_grain(one) for one in visit[:FRAMES_PER_ATTEMPT]]
            start = time.monotonic()
            for frame in frames:
                face = encoder.detector.find(frame)[0]
                encoder.encode_face(frame, face)
                liveness.score(frame, face)
            own.append(time.monotonic() - start)
            yield frames + [with_grain(one) for one in visit[FRAMES_PER_ATTEMPT:]]

    results = play(site, timed_visits())
    opened = [
        (one[1], seconds) for one, seconds in zip(results, own, strict=True) if admitted([one])
    ]
    ours, theirs = 1000 * np.quantile(opened, 0.95, axis=0, method="higher")
    beside = f"{theirs:.0f} ms for the models on three frames; {len(opened)} admissions"
    return [
        ["First frame to relay, 95th percentile", f"{ours:.0f} ms ({ours / theirs:.2f}x)", beside]
    ]


def idle_load(site: Site) -> Rows:
    loads = []

    def pictures() -> Iterator[Pixels]:
        start, used = time.monotonic(), time.process_time()
        yield from (with_grain(EMPTY) for _ in range(round(IDLE_SECONDS / FRAME_SECONDS)))
        loads.append((time.process_time() - used) / (time.monotonic() - start))

    site.gate([Camera(pictures(), site.device.clock)])
    return [["Empty scene at 30 frames a second", f"{loads[0]:.0%} of one core", ""]]


def strangers(site: Site, live: list[Path], photos: list[Path]) -> Rows:
    """Liveness is off here, so that every stranger reaches the matcher."""
    for name in {one.parent.name for one in live} & {one.person.name for one in site.list()}:
        site.revoke(name)
    with editing_settings(site.folder) as document:
        document["allow_photos"] = True
        del document["liveness"]
    filmed = play(site, map(recorded, live))
    photographed = play(site, map(acted, photos))
    return [
        ["Strangers let in, NUAA visits", f"{admitted(filmed)} of {len(filmed)}", tally(filmed)],
        [
            "Strangers let in, LFW photos as visits",
            f"{admitted(photographed)} of {len(photos)}",
            tally(photographed),
        ],
    ]


@click.command(help=__doc__)
@click.option("--strangers", "count", default=200, show_default=True, help="LFW photos to show.")
@click.option("--only-times", is_flag=True, help="Measure the delay and the idle load alone.")
def main(count: int, only_times: bool) -> None:
    common.print_machine()
    Device.pin_factory = MockFactory(pin_class=RelayPin)
    live, protocol = sorted(common.shared("data/faces/nuaa/live").glob("*/*")), lfw()
    models = {
        "models": common.shared("models/sface"),
        "liveness": common.shared("models/minivision"),
    }
    with tempfile.TemporaryDirectory() as folder:
        Site.init(folder, modality="face", walk_up=True, **models).close()  # type: ignore[arg-type]
        with editing_settings(Path(folder)) as document:
            document["gate"] = {"failures_per_minute": 6000}
            document["door"] = {"relay": {"pin": 17, "pulse_seconds": 0.05}}
        with Site(folder, clock=SkippingClock()) as site:
            if only_times:
                enrol(site, {one.parent.name: one for one in reversed(live)})
                rows = delays(site, live) + idle_load(site)
            else:
                site.enroll_from_dir(common.shared("data/faces/lfw/enrol"))
                rows = nuaa(site, live) + delays(site, live) + idle_load(site)
                rows += pairs(site, live)
                rows += strangers(site, live, protocol.strangers[:count])
    common.print_table(["Gate", "Measured", "Beside it"], rows)


if __name__ == "__main__":
    main()
