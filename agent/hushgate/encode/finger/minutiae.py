"""From a grey picture to ridges and minutiae, for the agent and the trainer alike.

Nothing here depends on whether ridges are dark or light. Windows and widths are in ridge periods.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from hushgate.encode.runtime import Network
from hushgate.support.arrays import Floats

# Pixels from ridge to ridge once a print has been rescaled.
PERIOD = 6.0
TYPICAL_RIDGES_PER_INCH = 54
# Real fingers lie within this factor of the typical spacing.
SPACING_RANGE = 1.5
# Periods that are searched when no resolution is given: about 220 to 2,000 dpi.
UNKNOWN_PERIODS = (4.0, 40.0)
BINS_PER_E_FOLD = 40
PEAK_WIDTH = 0.08
TREND_WIDTH = 0.4
# Energy per octave favours pixel noise, and energy per frequency the finger's outline.
FREQUENCY_WEIGHT = -0.4

# The enhancer halves its input three times.
ENHANCER_STRIDE = 8
SHADING = (0.5, 2.0)
CONTRAST_WINDOW = 0.9
# Contrast below this share of the print's own is not amplified in full.
FAINT = 0.1
LEVEL_LIMIT = 3.0
# A sixth-order derivative: simpler ones would measure diagonal ridges as closer together.
DERIVATIVE = np.array([[-1, 9, -45, 0, 45, -9, 1]], np.float32) / 60
ORIENTATION_WINDOW = 0.6
FLOW_WINDOW = 1.35
SPACING_WINDOW = 1.0
GABOR_WIDTH = 0.45
CLARITY_WINDOW = 0.9
MIN_CLARITY = 0.15

# In ridge periods.
EDGE_MARGIN = (0.5, 1.8)
CANCEL_DISTANCE = 0.9
CLARITY_RANGE = (0.1, 0.55)
MAX_CANDIDATES = 400
MIN_WEIGHT = 0.05

# About 130 ridges: more than any finger, and a bound on time and memory.
MAX_SIDE = 800


def ridge_period(grey: Floats, dpi: float | None, prominence: float) -> float:
    """Return the strongest spatial period, in pixels. Files rarely state their true resolution."""
    if dpi is None:
        shortest, longest = UNKNOWN_PERIODS
    else:
        typical = dpi / TYPICAL_RIDGES_PER_INCH
        shortest, longest = typical / SPACING_RANGE, typical * SPACING_RANGE
    height, width = (cv2.getOptimalDFTSize(side) for side in grey.shape)
    window = np.outer(
        *(np.sqrt(np.hanning(side + 2)[1:-1], dtype=np.float32) for side in grey.shape)
    )
    power = np.abs(np.fft.rfft2((grey - grey.mean()) * window, (height, width))) ** 2
    down, across = (
        np.fft.fftfreq(height).astype(np.float32),
        np.fft.rfftfreq(width).astype(np.float32),
    )
    # Bin 0 is a period of 1 pixel; the last takes everything too long to matter.
    log_period = -0.5 * np.log(down[:, None] ** 2 + across**2 + (4 * longest) ** -2)
    bins = np.rint(log_period * BINS_PER_E_FOLD).astype(np.intp)
    energy = np.bincount(bins.ravel(), power.ravel())
    periods = np.exp(np.arange(len(energy)) / BINS_PER_E_FOLD)
    weighted = (energy * periods**FREQUENCY_WEIGHT)[None]
    smooth = cv2.GaussianBlur(weighted, (0, 0), PEAK_WIDTH * BINS_PER_E_FOLD)
    # The blotches of a wet print hold more energy than its ridges, but make no peak.
    trend = cv2.GaussianBlur(
        np.log(smooth + 1e-9),
        (0, 0),
        TREND_WIDTH * BINS_PER_E_FOLD,
        borderType=cv2.BORDER_REPLICATE,
    )
    in_range = (periods >= shortest) & (periods <= longest)
    rise = in_range * (smooth + 1e-9) / np.exp(trend)
    peaks = in_range & (rise >= min(prominence, rise.max()))
    return float(periods[np.argmax(peaks * (smooth + 1e-9))])


def rescale(grey: Floats, scale: float) -> Floats:
    size = [max(1, round(side * scale)) for side in grey.shape[::-1]]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(grey, size, interpolation=method), np.float32)


@dataclass(frozen=True, eq=False)
class Ridges:
    normal: Floats = field(repr=False)  # Angle across the ridges, modulo pi.
    flow: Floats = field(repr=False)  # The same over a wider area.
    period: Floats = field(repr=False)  # In pixels.
    wave: NDArray[np.complex64] = field(repr=False)  # Its phase advances along `normal`.
    clarity: Floats = field(repr=False)  # 0 for noise or background, near 1 for clean ridges.
    mask: NDArray[np.bool_] = field(repr=False)


def levels(grey: Floats) -> Floats:
    """Return the enhancer's input, (2, H, W): detail at local contrast and at the print's own."""
    fine, coarse = (grey - blur(grey, width) for width in SHADING)
    strength = np.sqrt(blur(fine**2, CONTRAST_WINDOW))
    contrast = float(np.quantile(strength[::3, ::3], 0.95)) + 0.5
    both = np.stack([fine / np.hypot(strength, FAINT * contrast), coarse / contrast])
    return both.clip(-LEVEL_LIMIT, LEVEL_LIMIT)


def enhancer_input(grey: Floats) -> Floats:
    height, width = grey.shape
    padding = ((0, 0), (0, -height % ENHANCER_STRIDE), (0, -width % ENHANCER_STRIDE))
    return np.pad(levels(grey), padding)[None]


def enhance(enhancer: Network, grey: Floats) -> Floats:
    """Return clean ridges of amplitude 1, fading to 0 where the network is unsure of them."""
    height, width = grey.shape
    clean = enhancer.run(enhancer_input(grey))[0]
    return np.ascontiguousarray(clean[0, 0, :height, :width])


def read_ridges(clean: Floats) -> Ridges:
    x, y = (
        np.asarray(cv2.filter2D(clean, -1, kernel), np.float32)
        for kernel in (DERIVATIVE, DERIVATIVE.T)
    )
    sine, cosine = (blur(part, ORIENTATION_WINDOW) for part in (2 * x * y, x * x - y * y))
    normal = np.arctan2(sine, cosine) / 2
    flow = np.arctan2(blur(sine, FLOW_WINDOW), blur(cosine, FLOW_WINDOW)) / 2
    prior = 0.01  # Pulls the spacing of blank areas to PERIOD.
    slope = blur(x * x + y * y, SPACING_WINDOW) + prior * (2 * np.pi / PERIOD) ** 2
    height = blur(clean**2, SPACING_WINDOW) + prior
    period = np.clip(2 * np.pi * np.sqrt(height / slope), PERIOD / 1.8, PERIOD * 1.8)
    clarity = np.minimum(2 * blur(clean**2, CLARITY_WINDOW), 1)
    return Ridges(normal, flow, period, _gabor(clean, normal, period), clarity, _mask(clarity))


def blur(image: Floats, periods: float) -> Floats:
    sigma = periods * PERIOD
    if sigma < 8:
        return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.float32)
    # Three box filters are a Gaussian at a cost that does not grow with its width.
    side = 2 * round(sigma) + 1
    for _ in range(3):
        image = np.asarray(cv2.blur(image, (side, side)), np.float32)
    return image


def _gabor(image: Floats, normal: Floats, period: Floats) -> NDArray[np.complex64]:
    """Filter across the ridges. Taps a quarter period apart are each real or imaginary."""
    step_x, step_y = np.cos(normal) * period / 4, np.sin(normal) * period / 4
    columns, rows = (np.arange(side, dtype=np.float32) for side in image.shape[::-1])
    taps = np.arange(-4, 5)
    weights = np.exp(-((taps / 4 / GABOR_WIDTH) ** 2) / 2).astype(np.float32)
    weights *= 2 / weights.sum()
    parts = np.zeros((2, *image.shape), np.float32)
    for tap, weight in zip(taps.tolist(), weights, strict=True):
        x, y = columns + tap * step_x, rows[:, None] + tap * step_y
        sign = 1 if tap % 4 in (0, 3) else -1
        parts[tap % 2] += cv2.remap(image, x, y, cv2.INTER_LINEAR) * (sign * weight)
    return (parts[0] + 1j * parts[1]).astype(np.complex64)


def _mask(clarity: Floats) -> NDArray[np.bool_]:
    """Return the main areas of clear ridges, with their holes filled."""
    clear = (clarity > MIN_CLARITY).astype(np.uint8)
    outlines = cv2.findContours(clear, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(outline) for outline in outlines]
    min_area = max(areas, default=0) / 5
    kept = [one for one, area in zip(outlines, areas, strict=True) if area >= min_area]
    return cv2.drawContours(np.zeros_like(clear), kept, -1, (1,), cv2.FILLED).astype(np.bool_)


@dataclass(frozen=True, eq=False)
class Minutiae:
    """Most trusted first."""

    position: Floats = field(repr=False)  # (n, 2): x, y
    direction: Floats = field(repr=False)
    weight: Floats = field(repr=False)  # 0 to 1

    def __len__(self) -> int:
        return len(self.weight)


def find_minutiae(ridges: Ridges) -> Minutiae:
    """Find the points around which the ridge phase makes a full turn. No thinning is needed."""
    amplitude = np.abs(ridges.wave)
    # The wave vanishes at a minutia, so only weak cells need their winding worked out.
    rows, columns = np.nonzero((ridges.mask & (amplitude < 0.5))[:-1, :-1])
    corners = rows + np.array([[0], [0], [1], [1]]), columns + np.array([[0], [1], [1], [0]])
    normal, wave = ridges.normal[corners], ridges.wave[corners]
    # Where the normal flips, the phase runs backwards.
    wave = np.where(np.cos(normal - normal[0]) < 0, wave.conj(), wave)
    winding = np.rint(np.angle(np.roll(wave, -1, axis=0) * wave.conj()).sum(axis=0) / (2 * np.pi))
    found = np.flatnonzero(winding)
    found = found[np.argsort(-ridges.clarity[rows[found], columns[found]])[:MAX_CANDIDATES]]
    at = rows[found], columns[found]
    position = np.stack(at[::-1], axis=1).astype(np.float32) + 0.5
    # Ridges bend at a minutia, so the flow around it gives a steadier direction.
    flow = ridges.flow[at]
    backwards = np.cos(flow - normal[0, found]) < 0
    direction = (flow + (winding[found] / 2 + backwards) * np.pi).astype(np.float32)

    framed = np.pad(ridges.mask, 1).astype(np.uint8)
    inside = cv2.distanceTransform(framed, cv2.DIST_L2, 3)[1:-1, 1:-1]
    weight = np.interp(inside[at].astype(np.float32) / PERIOD, EDGE_MARGIN, (0, 1))
    weight *= np.interp(ridges.clarity[at], CLARITY_RANGE, (0, 1))
    # A break in one ridge makes two minutiae that face each other, and the next touch has neither.
    distance = np.linalg.norm(position[:, None] - position, axis=2) / PERIOD
    opposed = np.cos(direction[:, None] - direction) < 0
    weight *= (1 - opposed * np.exp(-((distance / CANCEL_DISTANCE) ** 2))).prod(axis=1)
    kept = np.argsort(-weight * (1 + ridges.clarity[at]))
    kept = kept[weight[kept] >= MIN_WEIGHT]
    return Minutiae(position[kept], direction[kept], weight[kept].astype(np.float32))


@dataclass(frozen=True, eq=False)
class PrintReading:
    scale: float  # From the picture's pixels to those of the other fields.
    grey: Floats = field(repr=False)
    ridges: Ridges
    minutiae: Minutiae


def read_print(enhancer: Network, grey: Floats, period: float) -> PrintReading:
    scale = min(PERIOD / period, MAX_SIDE / max(grey.shape))
    grey = rescale(grey, scale)
    ridges = read_ridges(enhance(enhancer, grey))
    return PrintReading(scale, grey, ridges, find_minutiae(ridges))
