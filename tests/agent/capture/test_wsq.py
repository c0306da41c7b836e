import io
import struct
import time

import numpy as np
import pytest
import wsq  # noqa: F401 - registers NIST's codec with Pillow
from PIL import Image

from benchmarks.fuzz.wsq import joined
from hushgate import UnusableSampleError
from hushgate.capture import read_frames
from hushgate.capture.wsq import BLOCK, CODES, FILTERS, _segments
from tests.support import FINGERS, saved, shared

PRINT = Image.open(FINGERS / "probe/loop-1.png")


def difference_from_nist(content):
    ours = next(read_frames(content)).pixels.astype(int)
    return np.abs(ours - np.asarray(Image.open(io.BytesIO(content)))).max()


@pytest.mark.parametrize("size", [(288, 360), (257, 283), (290, 271), (303, 334), (800, 750)])
def test_pixels_equal_nists_decoder_at_odd_and_even_sizes(size):
    assert difference_from_nist(saved(PRINT.resize(size), "WSQ")) <= 1


@pytest.mark.outside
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


def one_bit_codes(first, second):
    return CODES, bytes([0, 2, *[0] * 15, first, second]), b""


SEGMENTS = list(_segments(saved(PRINT, "WSQ")))
TABLES = [one for one in SEGMENTS if one[0] not in (CODES, BLOCK)]
TAPS = next(body for marker, body, _ in SEGMENTS if marker == FILTERS)
SLOW = {
    "runs of nothing": [*TABLES, one_bit_codes(0, 0), (BLOCK, b"\0", bytes(2_000_000))],
    "codes past the end": [*TABLES, one_bit_codes(106, 106), (BLOCK, b"\0", b"\1")],
    "endless tables": [(CODES, one_bit_codes(1, 1)[1] * 3400, b"")] * 60,
    "more taps than stated": [*SEGMENTS, (FILTERS, TAPS + TAPS[2:8] * 10_000, b"")],
    "long filters": [*SEGMENTS, (FILTERS, b"\xff\xff" + TAPS[2:8] * 256, b"")],
}


@pytest.mark.parametrize("name", SLOW)
def test_a_small_file_cannot_ask_for_much_work(name):
    start = time.process_time()
    with pytest.raises(UnusableSampleError, match="damaged"):
        next(read_frames(joined(SLOW[name])))
    assert time.process_time() - start < 1


def test_overflowing_filters_are_damage_and_print_no_warning(recwarn):
    huge = FILTERS, TAPS[:2] + b"\0\0\xff\xff\xff\xff" * 9, b""
    with pytest.raises(UnusableSampleError, match="damaged"):
        next(read_frames(joined([*SEGMENTS, huge])))
    assert not recwarn
