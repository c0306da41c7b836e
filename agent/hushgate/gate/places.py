"""Says which of a frame's faces are tried, and whose visit each continues."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hushgate.encode.face.detect import Face
from hushgate.gate.visit import Visit
from hushgate.support.arrays import Floats

MAX_FACES = 3
# Between centres, in face sizes. The liveness models see a face's surroundings, so a live face
# that is any nearer lifts a photo's score.
LEAST_DISTANCE = 2


@dataclass(eq=False)
class Place:
    """Where one person stands at the camera. In a queue, each takes the place of the last."""

    centre: Floats
    visit: Visit | None = None
    # The last decided visit, until the place is empty. A turned head can hide it for a while.
    previous: Visit | None = None

    def holds(self, face: Face) -> bool:
        return bool(np.linalg.norm(face.centre - self.centre) < face.size / 2)


def faces_to_try(faces: Sequence[Face]) -> list[Face]:
    """Of faces that come largest first, return the first and those that stand clear of all others.

    The largest is always tried, so that nobody can keep them out by standing close behind.
    """

    def stands_clear(face: Face) -> bool:
        distances = (np.linalg.norm(face.centre - one.centre) for one in faces if one is not face)
        return all(distance >= LEAST_DISTANCE * face.size for distance in distances)

    return [*faces[:1], *filter(stands_clear, faces[1:MAX_FACES])]


def places_of(
    faces: Sequence[Face], places: Sequence[Place], is_like: Callable[[Face, Place], bool]
) -> dict[Face, Place]:
    """Give each face a place: one whose visit it is like, else the nearest, else a new one."""

    def unlikeness(pair: tuple[Face, Place]) -> tuple[bool, float]:
        face, place = pair
        return not is_like(face, place), float(np.linalg.norm(face.centre - place.centre))

    given: dict[Face, Place] = {}
    for face, place in sorted(((one, at) for one in faces for at in places), key=unlikeness):
        if face not in given and place not in given.values():
            given[face] = place
    return {face: given.get(face) or Place(face.centre) for face in faces}
