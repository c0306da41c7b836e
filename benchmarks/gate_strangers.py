"""Strangers who keep trying at the real gate, on simulated time, with liveness off.

Each try is judged four times: as the gate does; with the whole stranger rate, as the gate did
before it kept a budget; and both again at a hundred times the rate, where strangers do get in.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

import click
import cv2
import numpy as np

from benchmarks import common
from benchmarks.faces import lfw
from benchmarks.gate import EMPTY, FRAME_SECONDS, Rows, Visit, acted, recorded, with_grain
from hushgate import Clock, Site
from hushgate.capture import Frame, read_frames
from hushgate.capture.frames import Sensor
from hushgate.config.site import editing_settings
from hushgate.credentials.claims import Claim
from hushgate.encode import Sample
from hushgate.gate.face_handler import LOST
from hushgate.gate.failures import SECONDS_KEPT
from hushgate.gate.visit import FRAMES_PER_ATTEMPT
from hushgate.matching.authenticator import Failed, Outcome
from hushgate.matching.hands_free import HandsFree
from hushgate.matching.matcher import Matcher
from hushgate.policy.throttle import share_of_rate
from hushgate.support.arrays import Pixels
from hushgate.support.paths import throw_away_folder

LOOSER = 100
# The quickest that someone can leave the camera and come back, and the most that the default
# cap allows at a reader.
VISITS_A_MINUTE, TOUCHES_A_MINUTE = 50, 45
# A badge counts again only after three seconds out of view.
VISITS_PER_BADGE = 3
BADGE_SIDE = 130
OWN_FAILURES = (0, 2, 6, TOUCHES_A_MINUTE)


class SimulatedClock(Clock):
    seconds = 0.0

    def monotonic(self) -> float:
        return self.seconds


@dataclass(frozen=True)
class Try:
    has_claim: bool
    share: float
    # By the share of the rate that it was judged with.
    matches: dict[float, bool]


@dataclass
class Door:
    """A source for the site's gate, which notes every comparison that the gate makes."""

    site: Site
    sensor: Sensor
    label: str = "simulated"
    tries: list[Try] = field(default_factory=list)
    other_shares: Sequence[float] = ()
    _pictures: Iterator[Pixels] = field(default_factory=lambda: iter(()))

    def run(self, pictures: Iterator[Pixels]) -> None:
        authenticator = self.site.device.authenticator
        present = authenticator.present_at_gate

        def noted(
            matcher: Matcher,
            samples: Sequence[Sample],
            claim: Claim | None,
            memory: HandsFree,
            share: float = 1,
        ) -> Outcome:
            shares = {share, *(self.other_shares or (1, LOOSER, LOOSER * share))}
            found = {one: present(matcher, samples, claim, memory, one) for one in shares}
            matches = {one: not isinstance(outcome, Failed) for one, outcome in found.items()}
            self.tries.append(Try(claim is not None, share, matches))
            return found[share]

        authenticator.present_at_gate = noted  # type: ignore[method-assign]
        # It only words advice, and would take most of the time.
        self.site.matcher().encoder.diagnose = lambda *_: None  # type: ignore[attr-defined]
        self._pictures = pictures
        self.site.gate([self])

    def next_frame(self, timeout: float) -> Frame | None:
        if (picture := next(self._pictures, None)) is None:
            raise EOFError
        return Frame(picture, taken=self.site.device.clock.monotonic())

    def close(self) -> None:
        """Do nothing: there is no device."""

    def wait(self, seconds: float) -> None:
        clock = self.site.device.clock
        assert isinstance(clock, SimulatedClock)
        clock.seconds += seconds

    def present(self, visits: Iterable[Visit], into: list[list[Try]]) -> Iterator[Pixels]:
        """Show one person's visits or touches, as fast as can be, and add their tries to `into`."""
        self.tries = []
        into.append(self.tries)
        for visit in visits:
            for picture in visit:
                yield picture
                self.wait(FRAME_SECONDS)
            if self.sensor is Sensor.CAMERA:
                self.wait(LOST + 0.1)
                yield EMPTY
            else:
                self.wait(60 / TOUCHES_A_MINUTE - FRAME_SECONDS)


def strangers_row(name: str, matcher: Matcher, people: list[list[Try]]) -> list[object]:
    """A chance is the sum of the rates that one stranger's tries were allowed."""
    claims = 1 / matcher.scheme.claim_comparisons

    def chances(is_budgeted: bool) -> str:
        found = [
            matcher.stranger_rate
            * sum(
                (one.share if is_budgeted else 1) * (claims if one.has_claim else 1)
                for one in tries
            )
            for tries in people
        ]
        return f"{fmean(found):.3%}, {max(found):.3%}"

    def let_in(factor: int) -> str:
        now = sum(any(one.matches[factor * one.share] for one in tries) for tries in people)
        return f"{now}, {sum(any(one.matches[factor] for one in tries) for tries in people)}"

    each = f"{fmean(map(len, people)):.0f}"
    return [name, len(people), each, chances(True), chances(False), let_in(1), let_in(LOOSER)]


def report(rows: Rows, following: list[list[Try]], own: list[list[Try]]) -> None:
    header = ["Strangers", "People", "Tries each", "Chance: mean, worst", "With no budget"]
    common.print_table([*header, "Let in: budget, none", f"At {LOOSER} times the rate"], rows)
    first = [tries[0] for tries in following if tries]
    judged = [tries[0] for tries in own if tries]
    counts = {
        "Next after a stranger: compared at once": (len(first), len(following)),
        "... with the whole rate": (sum(one.share == 1 for one in first), len(first)),
        "... recognised": (sum(one.matches[one.share] for one in first), len(first)),
        "... recognised with no budget": (sum(one.matches[1] for one in first), len(first)),
    } | {
        f"Recognised after {failures} failures": (
            sum(one.matches[share_of_rate(failures)] for one in judged),
            len(judged),
        )
        for failures in OWN_FAILURES
    }
    table = [[name, common.share(*pair)] for name, pair in counts.items() if pair[1]]
    common.print_table(["Enrolled people", "Measured"], table)


def play(
    door: Door,
    strangers: dict[str, Iterable[Iterable[Visit]]],
    members: Iterator[Visit],
    own_visits: Iterable[Visit],
    opening: Iterable[Visit] = (),
) -> None:
    """An enrolled person follows each stranger at once, and then a minute passes."""
    tries: dict[str, list[list[Try]]] = defaultdict(list)
    following: list[list[Try]] = []
    own: list[list[Try]] = []

    def pictures() -> Iterator[Pixels]:
        yield from door.present(opening, [])
        for name, people in strangers.items():
            for visits in people:
                door.wait(SECONDS_KEPT + 1)
                yield from door.present(visits, tries[name])
                yield from door.present([next(members)], following)
        door.other_shares = list(map(share_of_rate, OWN_FAILURES))
        for visit in own_visits:
            door.wait(SECONDS_KEPT + 1)
            yield from door.present([visit], own)

    door.run(pictures())
    matcher = door.site.matcher()
    report([strangers_row(name, matcher, people) for name, people in tries.items()], following, own)


def glimpse(photo: Path) -> Visit:
    return acted(photo)[:FRAMES_PER_ATTEMPT]


def for_a_minute(frames: Visit) -> Iterator[Visit]:
    """Each visit has three successive frames from a new place in the recordings."""
    for start in np.linspace(0, len(frames) - FRAMES_PER_ATTEMPT, VISITS_A_MINUTE).astype(int):
        yield [with_grain(one) for one in frames[start : start + FRAMES_PER_ATTEMPT]]


def filmed(clip: Path) -> Visit:
    video, frames = cv2.VideoCapture(str(clip)), []
    while (read := video.read())[0]:
        frames.append(np.asarray(cv2.resize(read[1][..., ::-1], EMPTY.shape[1::-1]), np.uint8))
    return frames


def with_badge(visit: Visit, picture: Path) -> Visit:
    badge = next(read_frames(picture)).pixels
    code = cv2.resize(badge[: badge.shape[1]], (BADGE_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    for frame in visit:
        frame[-BADGE_SIDE:, :BADGE_SIDE] = np.atleast_3d(code)
    return visit


@click.group(help=__doc__)
def main() -> None:
    common.print_machine()


@main.command()
@click.option("--badges", is_flag=True, help="A hands-free gate; strangers hold someone's badge.")
def faces(badges: bool) -> None:
    """Every second LFW person is enrolled. The others try once with each of their photos."""
    protocol, models = lfw(), common.shared("models/sface")
    members, others = list(protocol.enrol)[::2], list(protocol.enrol)[1::2]
    probes = {
        name: [one for one, of in protocol.probes.items() if of == name] for name in protocol.enrol
    }
    with throw_away_folder() as place:
        with Site.init(place / "site", modality="face", walk_up=not badges, models=models) as site:
            site.enroll_from_dir(
                common.shared("data/faces/lfw/enrol"), badges=place / "badges" if badges else None
            )
            members = [one.person.name for one in site.list() if one.person.name in members]
            for name in {one.person.name for one in site.list()} - set(members):
                site.revoke(name)
        with editing_settings(place / "site") as document:
            document["allow_photos"] = True
            document["gate"] = {"hands_free_hours": 24 * badges}

        def badge_of(name: str) -> Path:
            return place / "badges" / f"{name}.png"

        def armed(visits: Iterable[Visit]) -> Iterator[Visit]:
            for number, visit in enumerate(visits):
                has_badge = badges and number % VISITS_PER_BADGE == 0
                yield with_badge(visit, badge_of(members[0])) if has_badge else visit

        step = 8 if badges else 2  # Through the filmed people, who each take a whole minute.
        nuaa = sorted(common.shared("data/faces/nuaa/live").iterdir())
        strangers: dict[str, Iterable[Iterable[Visit]]] = {
            "NUAA": (
                armed(
                    for_a_minute(
                        [one for visit in sorted(who.iterdir()) for one in recorded(visit)]
                    )
                )
                for who in nuaa[::step]
            ),
            "GRID": (
                armed(for_a_minute(filmed(clip)))
                for clip in sorted(common.shared("data/faces/grid").iterdir())[::step]
            ),
            "LFW": (
                armed(map(glimpse, protocol.enrol[name] + probes[name]))
                for name in others[:: step // 2]
            ),
        }
        own = [photo for name in members for photo in probes[name]]
        arrivals = (with_badge(glimpse(protocol.enrol[one][0]), badge_of(one)) for one in members)
        with Site(place / "site", clock=SimulatedClock()) as site:
            door, following = Door(site, Sensor.CAMERA), map(glimpse, cycle(own[::3]))
            if badges:
                play(door, strangers, following, (), arrivals)
            else:
                play(door, strangers, following, map(glimpse, own[::2]))


@main.command()
def fingers() -> None:
    """Every second CrossMatch person enrols their fingers. The others try all of theirs in turn."""
    prints: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(common.shared("data/fingers/CrossMatch").glob("*.tif")):
        prints[path.stem.split("_")[0]].append(path)
    members, others = list(prints.values())[::2], list(prints.values())[1::2]
    random = np.random.default_rng(0)

    def touch(path: Path) -> Visit:
        pixels = next(read_frames(path)).pixels
        return [
            np.asarray(
                cv2.add(pixels, random.integers(2, size=pixels.shape, dtype=np.uint8)), np.uint8
            )
        ]

    with throw_away_folder() as place:
        with Site.init(place / "site", modality="finger", walk_up=True) as site:
            for paths in members:
                for first in range(0, len(paths), 8):
                    site.enroll(paths[first].stem, paths[first : first + 4])
        # The cap waits in real time, so the simulated reader keeps to its pace in its place.
        with editing_settings(place / "site") as document:
            document["gate"] = {"failures_per_minute": 6000}
        own = [path for paths in members for path in paths if path.stem[-1] in "5678"]
        strangers = (map(touch, islice(cycle(paths), TOUCHES_A_MINUTE)) for paths in others)
        with Site(place / "site", clock=SimulatedClock()) as site:
            door = Door(site, Sensor.FINGER_READER)
            play(door, {"CrossMatch": strangers}, map(touch, own[::25]), map(touch, own))


if __name__ == "__main__":
    main()
