"""Simulates an impression of a master print on a 500 dpi sensor."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from hushgate.encode.finger.minutiae import PERIOD
from hushgate.support.arrays import Floats, Pixels
from hushgate_trainer.prints.fields import Shape, noise, plane, sigmoid, spots, strokes
from hushgate_trainer.prints.master import SHAPE, Master

SENSOR_PERIOD = 9.2
WINDOWS = ((400, 328), (400, 328), (360, 288), (300, 300), (288, 256), (208, 208))


@dataclass(frozen=True, eq=False)
class Impression:
    pixels: Pixels  # Dark ridges on a light ground.
    ridges: Floats  # What a perfect sensor would show: -1 on a ridge, 0 off the finger.
    source: NDArray[np.complex64]  # Each pixel's place on the master, as x + iy.


def press(
    master: Master, random: Generator, harshness: float | None = None, window: Shape | None = None
) -> Impression:
    """Return one impression. `harshness` runs from 0, a careful touch on a clean sensor, to 1."""
    harshness = random.uniform(0.1, 1) if harshness is None else harshness
    shape = window or WINDOWS[random.integers(len(WINDOWS))]
    skin, depth = _place(random, shape, harshness)
    source = (skin + complex(SHAPE[1], SHAPE[0]) / 2).astype(np.complex64)
    x, y = np.ascontiguousarray(source.real), np.ascontiguousarray(source.imag)
    ridges = np.asarray(cv2.remap(master.ridges, x, y, cv2.INTER_CUBIC), np.float32)
    scars = np.asarray(cv2.remap(master.scars, x, y, cv2.INTER_LINEAR), np.float32)
    depth = np.minimum(
        depth, np.minimum(SHAPE[1] / 2 - abs(skin.real), SHAPE[0] / 2 - abs(skin.imag)) / 60
    )
    touching = sigmoid(depth * np.float32(random.uniform(25, 90)))
    ink = _ink(random, ridges - 2.5 * scars, depth, harshness) * touching
    if random.random() < 0.15:
        ink += (1 - touching) * _residue(random, master, shape)
    return Impression(sense(random, ink, touching, harshness), -ridges * touching, source)


def _residue(random: Generator, master: Master, shape: Shape) -> Floats:
    """Return the faint, patchy trace that an earlier touch left on the glass."""
    turn = np.exp(1j * random.normal(0, 0.5)) * PERIOD / SENSOR_PERIOD
    at = plane(shape) * turn + complex(*random.normal(SHAPE[::-1], 60)) / 2
    x, y = at.real.astype(np.float32), at.imag.astype(np.float32)
    trace = cv2.remap(master.ridges, x, y, cv2.INTER_LINEAR)
    patches = sigmoid(2 * noise(random, shape, 50) + noise(random, shape, 3))
    return np.asarray(random.uniform(0.03, 0.2) * trace.clip(0) * patches, np.float32)


def _place(
    random: Generator, shape: Shape, harshness: float
) -> tuple[NDArray[np.complex64], Floats]:
    """Return each pixel's position on the skin, and its depth inside the contact patch."""

    def scatter(deviation: float) -> complex:
        return complex(*random.normal(0, deviation, 2))

    points = (plane(shape) - scatter(10 + 25 * harshness)) * (PERIOD / SENSOR_PERIOD)
    points *= complex(
        np.exp(random.normal(0, 0.025) + 1j * random.normal(0, 0.15 + 0.2 * harshness))
    )
    half_width = random.uniform(100 - 45 * harshness, 120)
    half_height = half_width * random.uniform(1.15, 1.6)
    radius = np.hypot(points.real / half_width, points.imag / half_height)
    # The middle of the finger sticks, while the skin around it slides and twists.
    slack = sigmoid((radius - random.uniform(0.3, 0.8)) * 7)
    skin = points + points.conj() * scatter(0.01 + 0.02 * harshness)
    skin += slack * (scatter(5 * harshness) + points * 1j * random.normal(0, 0.05 * harshness))
    skin += (0.5 + 1.2 * harshness) * (noise(random, shape, 70) + 1j * noise(random, shape, 70))
    skin += random.uniform(0, 0.5) * (noise(random, shape, 11) + 1j * noise(random, shape, 11))
    # A finger that is dragged bunches its ridges on one side and spreads them on the other.
    drag = scatter(4 * harshness)
    skin += drag * np.tanh(((points - scatter(40)) * np.exp(-1j * np.angle(drag))).real / 35)
    skin += scatter(8 + 20 * harshness) + 1j * random.normal(0, 22 * harshness)
    if random.random() < 0.25 * harshness:  # Only the tip.
        skin -= 1j * random.uniform(30, 70)
    return skin.astype(np.complex64), 1 - radius + 0.035 * noise(random, shape, 45)


def _ink(random: Generator, ridges: Floats, depth: Floats, harshness: float) -> Floats:
    """Return how firmly each point touches the sensor, from 0 to 1."""
    shape = ridges.shape

    def up_to(maximum: float) -> float:
        return random.uniform(0, maximum)

    pressure = random.normal(0, 0.15 + 0.45 * harshness) + up_to(1.2) * (depth.clip(0, 0.7) - 0.4)
    pressure += up_to(0.1 + 0.4 * harshness) * noise(random, shape, random.uniform(20, 70))
    # Dry ridges break into beads; sweat joins neighbours.
    height = ridges + (0.08 + up_to(0.6 * harshness)) * noise(random, shape, random.uniform(3, 7))
    height += (0.05 + up_to(0.35 * harshness)) * noise(random, shape, 2)
    pores = noise(random, shape, 3) > random.uniform(1, 2.2)
    height -= up_to(2) * pores * ridges.clip(0) ** 2
    if random.random() < 0.15:  # Thin, broken ridges that some people have in their valleys.
        height += up_to(3) * (-ridges - 0.6).clip(0) * (1 + noise(random, shape, 8))
    if random.random() < 0.55 * harshness:
        height += _wet(random, ridges, depth) if random.random() < 0.5 else _dry(random, ridges)
        pressure /= 3  # Or no ridge would be left to find.
    creases = int(random.exponential(20 * harshness**2))
    height -= random.uniform(1, 3) * strokes(random, shape, creases, int(random.integers(1, 6)))
    for sign in (-1, 1):
        blots = spots(random, shape, random.poisson(3 * harshness), random.uniform(5, 32))
        height += sign * random.uniform(0.7, 2.2) * blots
    return sigmoid((height + np.tanh(pressure)) * np.float32(np.exp(random.uniform(0.6, 2.3))))


def _wet(random: Generator, ridges: Floats, depth: Floats) -> Floats:
    """Sweat floods the valleys where the finger presses hardest, and beads at the pores."""
    shape = ridges.shape
    flooded = sigmoid(5 * depth - random.uniform(0, 3) + 1.5 * noise(random, shape, 55))
    grain = random.uniform(0.1, 0.45) * noise(random, shape, random.uniform(2.5, 7))
    drops = sigmoid(6 * (noise(random, shape, random.uniform(4, 9)) + ridges / 2 - 1.3))
    return flooded * (random.uniform(0.5, 1.2) + grain) + random.uniform(0, 2) * drops


def _dry(random: Generator, ridges: Floats) -> Floats:
    """Dry skin touches only in specks, and in some patches hardly at all."""
    shape = ridges.shape
    parched = sigmoid(random.uniform(-1, 3) + 1.5 * noise(random, shape, random.uniform(25, 70)))
    specks = random.uniform(0.3, 0.9) * noise(random, shape, random.uniform(2.5, 6))
    return parched * (specks * (ridges + 1.2) / 2 - random.uniform(0.4, 1.2))


def sense(random: Generator, ink: Floats, touching: Floats, harshness: float) -> Pixels:
    """Apply the sensor's contrast, shading, dirt, blur, noise, frame and limited grey levels."""
    shape = ink.shape
    contrast = np.exp(random.uniform(0, 0.5) * harshness * noise(random, shape, 60))
    dark = ink * contrast + random.uniform(0, 0.8) * touching * (random.random() < 0.5)
    dark += random.uniform(0, 0.25) * harshness * noise(random, shape, random.uniform(25, 200))
    if random.random() < 0.3:
        dark += random.uniform(0, 0.6) * spots(random, shape, int(random.integers(30)), 3)
    if random.random() < 0.4:
        dark += random.uniform(0, 0.16) * noise(random, shape, random.uniform(2, 10))
    dark = cv2.GaussianBlur(dark, (0, 0), random.uniform(0.4, 0.8 + 1.1 * harshness))
    if random.random() < 0.2:  # Grease on the glass, or a part of it out of focus.
        smeared = sigmoid(3 * noise(random, shape, 70) - 1)
        dark += smeared * (cv2.GaussianBlur(dark, (0, 0), 1 + 2.2 * harshness) - dark)
    if random.random() < 0.2:  # Some sensors sharpen, and a thermal one sees only changes.
        dark -= random.uniform(0.4, 1) * cv2.GaussianBlur(dark, (0, 0), random.uniform(2, 6))
    dark += random.uniform(0, 0.15) * harshness * noise(random, shape, random.uniform(1, 2))
    if random.random() < 0.2:
        dark += random.uniform(0, 0.06) * random.standard_normal(shape[1], np.float32)
    if random.random() < 0.25:
        side = np.rot90(dark, int(random.integers(4)))
        side[: random.integers(2, 30)] = random.uniform(-0.2, 1.2)
    dark = dark - min(0, float(np.quantile(dark[::4, ::4], 0.05)))
    grey = random.uniform(170, 290) - dark * (random.uniform(70, 300) / max(1, float(dark.max())))
    step = 17 if random.random() < 0.2 else 1
    return (np.rint(grey.clip(0, 255) / step) * step).astype(np.uint8)
