"""Makes the site, and knows what each person can present."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from hushgate import Site
from hushgate.config.site import editing_settings
from hushgate.support.arrays import Pixels

WIDTH, HEIGHT, DPI = 256, 288, 500
CODE, WRONG_CODE, PIN = "40718263", "58203947", "739104"
# NUAA's 0011 is left out: there is a second face in the picture.
SUBJECTS = ("0001", "0003", "0005", "0007", "0009", "0013", "0015")
FACE_STRANGERS, FINGER_STRANGERS = 1, 2
ENROLLED_PRINTS = 4
FIRST_CARD = 1_000_000


@dataclass
class Member:
    """`id` is None for a stranger. `samples` are folders of frames, or prints."""

    name: str
    id: str | None = None
    number: int = 0
    card: str = ""
    samples: Sequence[Path] = ()
    enrol_from: Sequence[Path] = ()


@dataclass
class Population:
    """Revoked people stay in these lists, and go on trying."""

    cards: list[Member] = field(default_factory=list)
    codes: list[Member] = field(default_factory=list)
    faces: list[Member] = field(default_factory=list)
    fingers: list[Member] = field(default_factory=list)
    # The first types a PIN and gives a finger. The second types one and walks away.
    pins: list[Member] = field(default_factory=list)
    # They enrol a finger during the soak.
    newcomers: list[Member] = field(default_factory=list)
    imported: list[Member] = field(default_factory=list)


def reader_window(path: Path, shift: tuple[int, int] = (0, 0)) -> Pixels:
    """Cut out what a serial reader would see, around the middle of the print."""
    pixels = np.pad(np.asarray(Image.open(path).convert("L")), HEIGHT, constant_values=255)
    middle = np.argwhere(pixels < 128).mean(axis=0).astype(int)
    top, left = middle + shift - (HEIGHT // 2, WIDTH // 2)
    return pixels[top : top + HEIGHT, left : left + WIDTH]


def make_site(
    folder: Path, data: Path, face_models: str, door: dict[str, object], failures_per_minute: int
) -> None:
    models, liveness = data / "models" / face_models, data / "models/minivision"
    Site.init(folder, modality="face", walk_up=True, models=models, liveness=liveness).close()
    Site.init(folder, modality="finger", walk_up=True).close()
    with editing_settings(folder) as document:
        document["door"] = {"relay": {"pin": 17, "pulse_seconds": 0.05}, **door}
        document["gate"] = {"failures_per_minute": failures_per_minute}


def populate(site: Site, data: Path, scratch: Path, size: int) -> Population:
    """Enrol `size` people for each way in, and five times as many with cards."""
    people = Population()
    for index in range(5 * size):
        card = str(FIRST_CARD + index)
        person = site.set_person(f"Card {index}", add=True, card=card, card_alone=True)
        people.cards.append(Member(person.name, person.id, card=card))
    for index in range(size):
        person = site.set_person(f"Code {index}", add=True, code=CODE)
        people.codes.append(Member(person.name, person.id, person.number))

    for index, subject in enumerate(SUBJECTS[: size + FACE_STRANGERS]):
        first, *others = sorted((data / "data/faces/nuaa/live" / subject).iterdir())
        people.faces.append(member := Member(f"Face {index}", samples=others))
        if index < size:
            site.enroll(member.name, face=sorted(first.iterdir())[::4])
            member.id = site.person(member.name).id

    fingers = _fingers(data, scratch, size + FINGER_STRANGERS + 2 + size // 2)
    people.fingers, rest = fingers[: size + FINGER_STRANGERS], fingers[size + FINGER_STRANGERS :]
    people.pins, people.newcomers = rest[:2], rest[2:]
    for members, pin in ((people.fingers[:size], None), (people.pins, PIN)):
        for member in members:
            site.enroll(member.name, finger=member.enrol_from, dpi=DPI, pin=pin)
            person = site.person(member.name)
            member.id, member.number = person.id, person.number
    return people


def _fingers(data: Path, scratch: Path, count: int) -> list[Member]:
    members = []
    for first in sorted((data / "data/fingers/CrossMatch").glob("*_1.tif"))[:count]:
        finger = first.stem.removesuffix("_1")
        prints = sorted(first.parent.glob(f"{finger}_*.tif"))
        windows = [scratch / f"{one.stem}.png" for one in prints[:ENROLLED_PRINTS]]
        for path, window in zip(prints, windows, strict=False):
            Image.fromarray(reader_window(path)).save(window)
        members.append(
            Member(f"Finger {finger}", samples=prints[ENROLLED_PRINTS:], enrol_from=windows)
        )
    return members
