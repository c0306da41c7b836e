"""What the DPN sees of a minutia: maps of its surroundings, in its own direction and scale."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from hushgate.encode.finger.minutiae import PERIOD, Minutiae, Ridges, blur
from hushgate.support.arrays import Floats

# Orientation (2), log spacing, trust, minutia direction (2) and minutia density.
CHANNELS = 7
MAP_STRIDE = 3
# In ridge periods.
MINUTIA_WIDTH = 0.55
SCALE_WINDOW = 4.0
FULL_TRUST_CLARITY = 0.6
# Brings changes of spacing and minutiae to the size of the other maps.
SPACING_GAIN = 6
MINUTIA_GAIN = 2


@dataclass(frozen=True, eq=False)
class Chart:
    """A print's maps, and a frame on them for each minutia. Points are complex: x + iy."""

    maps: Floats = field(repr=False)  # (H / MAP_STRIDE, W / MAP_STRIDE, CHANNELS)
    origins: NDArray[np.complex64] = field(repr=False)
    # Angle: the minutia's direction. Length: the ridge spacing around it, over PERIOD.
    axes: NDArray[np.complex64] = field(repr=False)


def chart(ridges: Ridges, minutiae: Minutiae) -> Chart:
    trust = np.minimum(ridges.clarity / FULL_TRUST_CLARITY, 1) * ridges.mask
    spacing = np.log(ridges.period / PERIOD) * trust
    x, y = minutiae.position.astype(np.intp).T
    # A local scale stays the same whichever part of the finger the sensor saw.
    scale = np.exp(blur(spacing, SCALE_WINDOW)[y, x] / blur(trust, SCALE_WINDOW)[y, x])
    every = np.s_[::MAP_STRIDE, ::MAP_STRIDE]
    doubled = 2 * ridges.normal[every]
    layers = [np.cos(doubled) * trust[every], np.sin(doubled) * trust[every]]
    layers += [spacing[every], trust[every]]
    across, down = (
        np.exp(
            -(((np.arange(0, side, MAP_STRIDE) - at[:, None]) / (MINUTIA_WIDTH * PERIOD)) ** 2) / 2
        )
        for side, at in zip(trust.shape[::-1], minutiae.position.T, strict=True)
    )
    for part in (np.cos(minutiae.direction), np.sin(minutiae.direction), 1):
        layers.append((down.T * (MINUTIA_GAIN * minutiae.weight * part)) @ across)
    origins = minutiae.position[:, 0] + 1j * minutiae.position[:, 1]
    axes = scale * np.exp(1j * minutiae.direction)
    maps = np.stack(layers, axis=2).astype(np.float32)
    return Chart(maps, origins.astype(np.complex64), axes.astype(np.complex64))


def cut_patches(chart: Chart, grid: NDArray[np.complex64]) -> Floats:
    """Return patches shaped (minutiae, CHANNELS, side, side), sampled at `grid`."""
    axes, side = chart.axes[:, None, None], grid.shape[-1]
    points = ((chart.origins[:, None, None] + axes * grid) / MAP_STRIDE).reshape(-1, side)
    x, y = np.ascontiguousarray(points.real), np.ascontiguousarray(points.imag)
    # OpenCV's fast remap takes at most four channels.
    parts = [cv2.remap(chart.maps[..., at], x, y, cv2.INTER_LINEAR) for at in np.s_[:4, 4:]]
    layers = np.concatenate(parts, axis=2).reshape(len(axes), side, side, CHANNELS)
    flow_x, flow_y, spacing, trust, toward_x, toward_y, density = np.moveaxis(layers, 3, 0)
    unturn = axes.conj() / np.abs(axes)
    flow, toward = (flow_x + 1j * flow_y) * unturn**2, (toward_x + 1j * toward_y) * unturn
    spacing = SPACING_GAIN * (spacing - trust * np.log(np.abs(axes)))
    turned = [flow.real, flow.imag, spacing, trust, toward.real, toward.imag, density]
    return np.stack(turned, axis=1, dtype=np.float32)
