"""Refuses pictures with no usable print, and says what to change."""

import numpy as np

from hushgate.encode.base import Measurements
from hushgate.encode.finger.minutiae import PERIOD, PrintReading
from hushgate.errors import UnusableSampleError
from hushgate.support.arrays import Pixels

MIN_SIDE = 64
MIN_GREY_RANGE = 6
# Areas are in square ridge periods. A whole print has about 800.
MIN_AREA = 90
SMALL_AREA = 250
MIN_CLARITY = 0.4
# Summed weights, at verification and at enrolment. Four make too few pairs ever to match.
MIN_MINUTIAE = (3, 5)
# 1 means that every ridge runs the same way.
MAX_STRAIGHTNESS = 0.985
OFF_CENTRE = 0.2
# The share of the print that is as dark as its ridges should be, above which valleys have filled.
SMUDGED = 0.6
MEASUREMENTS = ("area", "clarity", "detail", "contrast", "darkness", "offset")

FAULTS = {
    "blank": ("The picture is blank.", "Put the finger on the sensor and press harder."),
    "too_small": ("Too little of the finger shows.", "Lay it flat and press harder."),
    "off_centre": ("The print is at the edge of the sensor.", "Centre the finger."),
    "no_print": ("No fingerprint was found.", "Wipe the sensor, and press the finger on it."),
    "smudged": ("The print is smudged.", "Wipe the sensor, dry the finger and press gently."),
    "faint": ("The ridges are faint or broken.", "Press harder; breathe on a dry finger."),
    "too_plain": ("The lines have too few endings and forks.", "Centre the pad of the finger."),
}


def check_picture(pixels: Pixels) -> None:
    if min(pixels.shape) < MIN_SIDE:
        raise _fault("too_small")
    if np.ptp(pixels) < MIN_GREY_RANGE:
        raise _fault("blank")


def check_print(reading: PrintReading, *, enrolling: bool) -> None:
    ridges = reading.ridges
    mask, area = ridges.mask, ridges.mask.sum() / PERIOD**2
    if area < MIN_AREA / 3:
        raise _fault("no_print")
    if ridges.clarity[mask].mean() < MIN_CLARITY:
        raise _fault("smudged" if _darkness(reading) > SMUDGED else "faint")
    straightness = abs(np.exp(2j * ridges.flow[mask]).mean())
    has_detail = reading.minutiae.weight.sum() >= MIN_MINUTIAE[enrolling]
    if area >= MIN_AREA and has_detail and straightness <= MAX_STRAIGHTNESS:
        return
    if _offset(reading) > OFF_CENTRE:
        raise _fault("off_centre")
    raise _fault("too_small" if area < SMALL_AREA else "too_plain")


def measure(reading: PrintReading) -> Measurements:
    """Measure a print. Raises if it gives no code, whatever a capture check would decide."""
    mask = reading.ridges.mask
    area, grey = mask.sum() / PERIOD**2, reading.grey[mask]
    if area < MIN_AREA / 3:
        raise _fault("no_print")
    if not len(reading.minutiae.weight):
        raise _fault("too_plain")
    values = (
        *(area, reading.ridges.clarity[mask].mean(), reading.minutiae.weight.sum()),
        *(grey.std(), _darkness(reading), _offset(reading)),
    )
    return dict(zip(MEASUREMENTS, map(float, values), strict=True))


def _darkness(reading: PrintReading) -> float:
    grey = reading.grey[reading.ridges.mask]
    return float((grey < np.mean(np.quantile(grey, (0.05, 0.95)))).mean())


def _offset(reading: PrintReading) -> float:
    mask = reading.ridges.mask
    return float(np.abs(np.argwhere(mask).mean(axis=0) / mask.shape - 0.5).max())


def _fault(reason: str) -> UnusableSampleError:
    return UnusableSampleError(reason, *FAULTS[reason])
