import io
import struct

import numpy as np
import pytest
import wsq  # noqa: F401 - registers NIST's codec with Pillow
from PIL import Image

from hushgate import UnusableSampleError
from hushgate.capture import read_frames
from tests.support import FINGERS, saved, shared

PRINT = Image.open(FINGERS / "probe/loop-1.png")


def difference_from_nist(content):
    ours = next(read_frames(content)).pixels.astype(int)
    return np.abs(ours - np.asarray(Image.open(io.BytesIO(content)))).max()


@pytest.mark.parametrize("size", [(288, 360), (257, 283), (290, 271), (303, 334), (800, 750)])
def test_pixels_equal_nists_decoder_at_odd_and_even_sizes(size):
    assert difference_from_nist(saved(PRINT.resize(size), "WSQ")) <= 1


def test_a_real_file():
    assert (
        difference_from_nist(next(shared("data/fingers/formats").glob("*.wsq")).read_bytes()) <= 1
    )


def test_a_file_cut_anywhere_is_unreadable():
    content = saved(PRINT, "WSQ")
    for length in np.random.default_rng(0).integers(2, len(content), 30):
        with pytest.raises(UnusableSampleError, match="damaged"):
            next(read_frames(content[:length]))


def test_a_huge_stated_size_is_refused_before_decoding():
    content = saved(PRINT, "WSQ").replace(struct.pack(">HH", 360, 288), b"\xf0\x00" * 2, 1)
    with pytest.raises(UnusableSampleError, match="far larger"):
        next(read_frames(content))
