"""Finds faces with YuNet, at any size and in a turned or squeezed picture, and aligns them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np

from hushgate.encode.runtime import Network
from hushgate.errors import UnusableSampleError
from hushgate.support.arrays import Floats, Pixels

STRIDES = (8, 16, 32)
OUTPUTS = [f"{kind}_{stride}" for stride in STRIDES for kind in ("cls", "obj", "bbox", "kps")]
CANDIDATE_SCORE = 0.6
FACE_SCORE = 0.8
MAX_OVERLAP = 0.3
MAX_CANDIDATES = 8
# Longest side of each search, coarse to fine.
SEARCH_SIDES = (192, 640, 1920)
# A search that shows a face this large would not have missed one of like size.
SURE_FACE_SIZE = 30
# The smallest face that a search finds reliably.
FOUND_FACE_SIZE = 12
# A first look's size is rough, so a candidate this near the largest gets a second look too.
RIVAL_SIZE = 0.8
# YuNet misses faces that touch the edges, so the coarsest search leaves a margin.
COARSE_MARGIN = 0.125
# The second look sees the face upright and at one scale, so framing cannot move the landmarks.
CLOSE_SIDE = 160
CLOSE_FACE_SIZE = 88
MAX_CLOSE_LOOKS = 3
# YuNet's landmarks show only about a fifth of a face's real tilt.
TILT_GAIN = 3
MAX_TILT = 60
SETTLED_DEGREES = 2

# The crop that SFace and ArcFace were trained on, and where its five landmarks lie.
CROP_SIDE = 112
TEMPLATE = np.array(
    [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
)

# YuNet also finds turned and squeezed faces, with wrong landmarks, but is less sure of them.
SURE_SCORE = 0.91
SURE_ROLL = 30
# A corrected picture must score this, and beat the picture as it is by the margin.
VIEW_SCORE = 0.87
MARGIN = 0.025
# The width of a face's box over its height. Beyond these, the picture may be squeezed.
NARROW, WIDE = 0.62, 0.92
# A corrected picture is searched for faces down to this share of its longer side, to bound time.
SMALLEST_FACE = 1 / 40
ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True, eq=False)
class Face:
    """Positions in the frame's pixels."""

    centre: Floats = field(repr=False)
    extent: Floats = field(repr=False)  # width, height
    landmarks: Floats = field(repr=False)  # (5, 2): eyes, nose, mouth corners
    score: float

    @property
    def size(self) -> float:
        return float(np.sqrt(self.extent.prod()))

    @property
    def proportion(self) -> float:
        """Return the width over the height."""
        return float(self.extent[0] / self.extent[1])

    @property
    def roll(self) -> float:
        """Return the degrees of tilt, from the eyes and the mouth."""
        across, down = self.landmarks[[1, 4]].sum(0) - self.landmarks[[0, 3]].sum(0)
        return float(np.degrees(np.arctan2(down, across)))


class Detector:
    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph, any_size=True)

    def find(
        self,
        rgb: Pixels,
        *,
        at_most: int = 1,
        min_size: float = 0,
        wanted: Callable[[Face], bool] = lambda face: True,
    ) -> list[Face]:
        """Return the largest of the wanted faces, largest first."""
        longest = max(rgb.shape[:2])
        faces: list[Face] = []
        for side in SEARCH_SIDES:
            margin = round(side * COARSE_MARGIN) if side == SEARCH_SIDES[0] else 0
            scale = (side - 2 * margin) / longest
            candidates = self._search(rgb, scale if margin else min(scale, 1), margin)
            candidates = [
                one for one in candidates if one.size >= RIVAL_SIZE * min_size and wanted(one)
            ]
            for candidate in sorted(candidates, key=lambda face: -face.size)[:MAX_CANDIDATES]:
                if len(faces) >= at_most and candidate.size < RIVAL_SIZE * faces[at_most - 1].size:
                    break
                if not any(_same_place(candidate, face) for face in faces):
                    face = self._refine(rgb, candidate)
                    if face and not any(_same_place(face, other) for other in faces):
                        faces = sorted([*faces, face], key=lambda face: -face.size)
            if (faces and faces[0].size * scale >= SURE_FACE_SIZE) or (scale >= 1 and not margin):
                break
            if min_size * scale >= FOUND_FACE_SIZE:
                break
        return [face for face in faces if face.size >= min_size][:at_most]

    def _search(self, rgb: Pixels, scale: float, margin: int) -> list[Face]:
        size = [max(1, round(side * scale)) for side in rgb.shape[1::-1]]
        small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        width, height = (-(-(side + 2 * margin) // STRIDES[-1]) * STRIDES[-1] for side in size)
        canvas = np.zeros((height, width, 3), np.uint8)
        canvas[margin : margin + size[1], margin : margin + size[0]] = small
        return [
            Face(
                (face.centre - margin) / scale,
                face.extent / scale,
                (face.landmarks - margin) / scale,
                face.score,
            )
            for face in self._detect(canvas)
        ]

    def _refine(self, rgb: Pixels, face: Face) -> Face | None:
        """Look again, turning the picture until YuNet sees no tilt left."""
        turn = 0.0
        for _ in range(MAX_CLOSE_LOOKS):
            if abs(face.roll - turn) >= SETTLED_DEGREES:
                turn = float(np.clip(turn + TILT_GAIN * (face.roll - turn), -MAX_TILT, MAX_TILT))
            seen = self._look_closely(rgb, face, turn)
            if seen is None:
                return None
            face = seen
            if abs(face.roll - turn) < SETTLED_DEGREES:
                break
        return face if face.score >= FACE_SCORE else None

    def _look_closely(self, rgb: Pixels, face: Face, turn: float) -> Face | None:
        scale = CLOSE_FACE_SIZE / face.size
        centre = (float(face.centre[0]), float(face.centre[1]))
        forward = np.asarray(cv2.getRotationMatrix2D(centre, turn, scale), np.float64)
        forward[:, 2] += CLOSE_SIDE / 2 - face.centre
        seen = self._detect(_warp(rgb, forward, CLOSE_SIDE))
        seen = [one for one in seen if np.abs(one.centre - CLOSE_SIDE / 2).max() < one.size / 2]
        if not seen:
            return None
        back = cv2.invertAffineTransform(forward).astype(np.float32)
        points = np.vstack([seen[0].centre, seen[0].landmarks]) @ back[:, :2].T + back[:, 2]
        return Face(points[0], seen[0].extent / scale, points[1:], seen[0].score)

    def _detect(self, rgb: Pixels) -> list[Face]:
        """Run YuNet once. Faces come best first."""
        bgr = rgb.transpose(2, 0, 1)[None, ::-1].astype(np.float32, order="C")
        outputs = self._network.run(bgr, OUTPUTS)
        found = []
        for level, stride in enumerate(STRIDES):
            kind, presence, box, marks = (part[0] for part in outputs[4 * level : 4 * level + 4])
            score = np.sqrt(kind.clip(0, 1) * presence.clip(0, 1))[:, 0]
            cells = np.flatnonzero(score >= CANDIDATE_SCORE)
            corner = np.stack(np.divmod(cells, rgb.shape[1] // stride)[::-1], axis=1)
            points = np.hstack([box[cells, :2], marks[cells]]) + np.tile(corner, 6)
            extent = np.exp(box[cells, 2:])
            found.append(np.hstack([score[cells, None], extent * stride, points * stride]))
        return _merge(np.vstack(found).astype(np.float32))


def _merge(rows: Floats) -> list[Face]:
    """Average the cells that see one face; that is steadier than keeping only the best."""
    faces = []
    rows = rows[np.argsort(-rows[:, 0])]  # score, extent (2), centre (2), landmarks (10)
    while len(rows):
        low, high = rows[:, 3:5] - rows[:, 1:3] / 2, rows[:, 3:5] + rows[:, 1:3] / 2
        shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(axis=1)
        area = rows[:, 1:3].prod(axis=1)
        same = shared >= MAX_OVERLAP * (area + area[0] - shared)
        same[0] = True
        weights = rows[same, 0] - CANDIDATE_SCORE + 1e-3
        mean = weights @ rows[same] / weights.sum()
        faces.append(Face(mean[3:5], mean[1:3], mean[5:].reshape(5, 2), float(rows[0, 0])))
        rows = rows[~same]
    return faces


def _same_place(one: Face, other: Face) -> bool:
    return bool(np.abs(one.centre - other.centre).max() < min(one.size, other.size) / 2)


def _warp(rgb: Pixels, matrix: cv2.typing.MatLike, side: int) -> Pixels:
    """Warp into a square, averaging first where plain bilinear sampling would alias."""
    factor = int(1 / np.hypot(matrix[0, 0], matrix[0, 1]))
    if factor > 1:
        large = np.array(matrix, np.float64) * factor
        large[:, 2] += (factor - 1) / 2
        picture = cv2.warpAffine(rgb, large, (side * factor, side * factor))
        return np.asarray(cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
    return np.asarray(cv2.warpAffine(rgb, matrix, (side, side)), np.uint8)


def align(rgb: Pixels, landmarks: Floats) -> Pixels:
    """Fit a similarity transform by least squares: in the complex plane it is a straight line."""
    points = landmarks[:, 0].astype(np.float64) + 1j * landmarks[:, 1]
    centred = points - points.mean()
    turn = np.vdot(centred, TEMPLATE - TEMPLATE.mean()) / np.vdot(centred, centred).real
    shift = TEMPLATE.mean() - turn * points.mean()
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return _warp(rgb, matrix, CROP_SIDE)


@dataclass(frozen=True)
class Correction:
    """A turn or a stretch that may put a picture right."""

    quarter_turns: int = 0  # Anticlockwise.
    widening: float = 1

    def of(self, rgb: Pixels) -> Pixels:
        if self.quarter_turns:
            return np.asarray(cv2.rotate(rgb, ROTATIONS[self.quarter_turns]), np.uint8)
        across, down = max(self.widening, 1), max(1 / self.widening, 1)
        return np.asarray(cv2.resize(rgb, None, fx=across, fy=down), np.uint8)

    def place(self, point: Floats, rgb: Pixels) -> Floats:
        """Return where a point of the picture lies once corrected, as shares of the sides."""
        across, down = point / rgb.shape[1::-1]
        for _ in range(self.quarter_turns):
            across, down = down, 1 - across
        return np.array([across, down], np.float32)

    def fault(self) -> UnusableSampleError:
        if not self.quarter_turns:
            shape = "narrow" if self.widening > 1 else "wide"
            return UnusableSampleError(
                "squeezed",
                f"The picture is squeezed, so the face is too {shape}.",
                "Set the camera's aspect, or use a picture in its true proportions.",
            )
        reason = "upside_down" if self.quarter_turns == 2 else "on_its_side"
        return UnusableSampleError(
            reason,
            f"The face is {reason.replace('_', ' ')}.",
            "Set the camera's rotation, or turn the picture.",
        )


TURNS = (Correction(2), Correction(1), Correction(3))
WIDER, TALLER = Correction(widening=2), Correction(widening=1 / 2)


def better_correction(detector: Detector, rgb: Pixels, face: Face | None) -> Correction | None:
    """Return what shows this face clearly better. With no face, return what shows one."""
    if face and _is_sure(face):
        return None
    needed = max(VIEW_SCORE, face.score + MARGIN) if face else VIEW_SCORE
    best = None
    for correction in _worth_trying(face):
        seen = _look(detector, rgb, correction, face)
        if seen and seen.score >= needed and NARROW < seen.proportion < WIDE:
            best, needed = correction, seen.score
            if _is_sure(seen):
                break
    return best


def _is_sure(face: Face) -> bool:
    is_level = abs(face.roll) <= SURE_ROLL
    return face.score >= SURE_SCORE and is_level and NARROW < face.proportion < WIDE


def _worth_trying(face: Face | None) -> tuple[Correction, ...]:
    if face is None:
        return *TURNS, WIDER, TALLER
    if face.proportion <= NARROW:
        return WIDER, *TURNS
    return (*TURNS, TALLER) if face.proportion >= WIDE else TURNS


def _look(
    detector: Detector, rgb: Pixels, correction: Correction, face: Face | None
) -> Face | None:
    picture = correction.of(rgb)
    if face is None:
        faces = detector.find(picture, min_size=SMALLEST_FACE * max(picture.shape[:2]))
    else:
        place = correction.place(face.centre, rgb) * picture.shape[1::-1]
        faces = detector.find(
            picture,
            min_size=face.size / 2,
            wanted=lambda seen: bool(abs(seen.centre - place).max() < seen.size / 2),
        )
    return faces[0] if faces else None
