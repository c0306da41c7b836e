"""Replaces the encoder and Argon2id, so that the time goes into the code that writes."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from nacl.pwhash import argon2id
from numpy.typing import NDArray

from hushgate.capture import Frame
from hushgate.encode import Sample
from hushgate.matching import matcher
from hushgate.support.arrays import Floats

NOTE = "Synthetic codes stand in for fingers, and BLAKE2b for Argon2id."


def sample(code: int) -> NDArray[np.uint8]:
    return np.frombuffer(code.to_bytes(4), np.uint8).reshape(2, 2)


class SyntheticEncoder:
    """A picture's pixels seed twenty synthetic minutiae, enough to reach the threshold."""

    def encode(self, frame: Frame, *, enrolling: bool) -> Sample:
        chance = np.random.default_rng(int.from_bytes(frame.pixels.tobytes()))
        return Sample(chance.standard_normal((20, 1024), np.float32))

    def separate(self, samples: Sequence[Sample], named: int) -> list[list[Sample]]:
        return [list(samples)]

    def group(self, samples: Sequence[Sample]) -> list[list[Sample]]:
        return [list(samples)]

    def enrolment_code(self, samples: Sequence[Sample]) -> Floats:
        return samples[0].features

    def probe_codes(self, samples: Sequence[Sample]) -> list[Floats]:
        return [samples[0].features]

    def check(self) -> None:
        return


def _quick_kdf(size: int, *rest: object) -> bytes:
    return hashlib.blake2b(repr(rest).encode(), digest_size=size).digest()


@contextmanager
def standing_in() -> Iterator[None]:
    with (
        patch.object(matcher, "load_encoder", lambda *_: SyntheticEncoder()),
        patch.object(argon2id, "kdf", _quick_kdf),
    ):
        yield
