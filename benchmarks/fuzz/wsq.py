"""WSQ images: damaged anywhere, or with one segment changed and its length put right."""

import importlib
import io
import struct
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image

from benchmarks.fuzz.harness import Case
from benchmarks.fuzz.mutate import mutate_bytes, mutate_list
from hushgate.capture import read_frames
from hushgate.capture.wsq import END, FRAME, MAGIC, _segments

Segment = tuple[int, bytes, bytes]

SIDES = [0, 1, 2, 31, 255, 257, 2449, 65535]
LONGEST_BODY = 2**16 - 3


def wsq_images(folder: Path) -> Case:
    cv2.setNumThreads(1)
    importlib.import_module("wsq")  # Registers NIST's encoder with Pillow.
    ridges = 128 + 100 * np.sin(np.hypot(*(np.indices((256, 256)) - 128)) / 1.5)
    Image.fromarray(ridges.astype(np.uint8)).save(file := io.BytesIO(), "WSQ")
    seed = list(_segments(whole := file.getvalue()))

    def case(random: Random) -> bool:
        if random.random() < 0.3:
            return bool(list(read_frames(mutate_bytes(random, whole))))
        segments = mutate_list(random, seed) if random.random() < 0.1 else list(seed)
        for at in random.sample(range(len(segments)), random.choice([1, 1, 2])):
            segments[at] = _mutated(random, *segments[at])
        return bool(list(read_frames(joined(segments))))

    return case


def joined(segments: list[Segment]) -> bytes:
    parts = (
        struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + coded
        for marker, body, coded in segments
    )
    return MAGIC + b"".join(parts) + bytes([0xFF, END])


def _mutated(random: Random, marker: int, body: bytes, coded: bytes) -> Segment:
    if coded and random.random() < 0.8:
        return marker, body, mutate_bytes(random, coded)
    if marker == FRAME and random.random() < 0.5:
        return marker, body[:2] + struct.pack(">HH", *random.choices(SIDES, k=2)) + body[6:], coded
    return marker, mutate_bytes(random, body)[:LONGEST_BODY], coded
