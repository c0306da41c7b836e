"""Ways to spoil a 250x250 LFW photo, in which the face is always in about the same place."""

import io
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

Damage = Callable[[Image.Image], Image.Image]
Colour = tuple[int, int, int]

MASK = [(80, 138), (125, 126), (170, 138), (162, 172), (140, 190), (110, 190), (88, 172)]
SCARF = [(60, 142), (125, 134), (190, 142), (195, 235), (55, 235)]


def painted(outline: list[tuple[int, int]], colour: Colour) -> Damage:
    def damage(photo: Image.Image) -> Image.Image:
        photo = photo.copy()
        ImageDraw.Draw(photo).polygon(outline, colour)
        return photo

    return damage


def sunglasses(photo: Image.Image) -> Image.Image:
    photo = photo.copy()
    pen = ImageDraw.Draw(photo)
    for left in (85, 128):
        pen.ellipse((left, 100, left + 38, 128), (18, 16, 20))
    pen.line((76, 109, 175, 109), (18, 16, 20), 4)
    return photo


def checked_scarf(photo: Image.Image) -> Image.Image:
    rows, columns = np.indices((250, 250)) // 7 % 2
    cloth = np.array([(150, 30, 40), (90, 60, 60), (210, 200, 180)], np.uint8)[rows + columns]
    where = painted(SCARF, (255, 255, 255))(Image.new("RGB", photo.size)).convert("L")
    return Image.composite(Image.fromarray(cloth), photo, where)


def hand(photo: Image.Image) -> Image.Image:
    """Four fingers across the mouth, in the colour of the person's own skin."""
    skin = np.median(np.asarray(photo)[122:140, 100:150], axis=(0, 1))
    photo = photo.copy()
    fill, edge = (tuple(int(level * shade) for level in skin) for shade in (1, 0.6))
    for top in range(134, 186, 13):
        ImageDraw.Draw(photo).rounded_rectangle((88, top, 200, top + 13), 6, fill, edge)
    return photo


def resampled(side: int, method: Image.Resampling) -> Damage:
    return lambda photo: photo.resize((side, side), Image.Resampling.BOX).resize(photo.size, method)


def jpeg(quality: int, side: int = 250) -> Damage:
    def damage(photo: Image.Image) -> Image.Image:
        stream = io.BytesIO()
        photo.resize((side, side)).save(stream, "JPEG", quality=quality)
        return Image.open(stream).convert("RGB")

    return damage


def noise(deviation: float) -> Damage:
    def damage(photo: Image.Image) -> Image.Image:
        pixels = np.asarray(photo)
        grain = np.random.default_rng(int(pixels.sum())).normal(0, deviation, pixels.shape)
        return Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8))

    return damage


def speckled(photo: Image.Image) -> Image.Image:
    pixels = np.array(photo)
    chance = np.random.default_rng(int(pixels.sum())).random(pixels.shape[:2])
    pixels[chance < 0.06], pixels[chance > 0.94] = 0, 255
    return Image.fromarray(pixels)


def exposed(gain: float) -> Damage:
    return lambda photo: photo.point(lambda level: min(255, round(level * gain)))


def window_light(photo: Image.Image) -> Image.Image:
    """Blow out one side of the face."""
    gain = np.interp(np.arange(250), [110, 135], [1, 3.2])[:, None]
    return Image.fromarray((np.asarray(photo) * gain).clip(0, 255).astype(np.uint8))


def moving(photo: Image.Image) -> Image.Image:
    return Image.fromarray(cv2.blur(np.asarray(photo), (19, 1)))


def from_the_side(photo: Image.Image) -> Image.Image:
    """Wrap the photo round a cylinder, and turn that by 45 degrees."""
    rows, columns = np.indices((250, 250), np.float32)
    angle = np.arcsin(((columns - 125) / 55).clip(-1, 1)) - np.float32(np.pi / 4)
    across = np.where(abs(columns - 125) < 55, 125 + 55 * angle, columns).astype(np.float32)
    return Image.fromarray(cv2.remap(np.asarray(photo), across, rows, cv2.INTER_LINEAR))


# The check's limits were chosen on these kinds.
FITTED: dict[str, Damage] = {
    "upside down": lambda photo: photo.rotate(180),
    "blue mask": painted(MASK, (150, 190, 225)),
    "black mask": painted(MASK, (20, 20, 22)),
    "sunglasses": sunglasses,
    "blindfold": painted([(72, 98), (178, 98), (178, 128), (72, 128)], (225, 225, 220)),
    "pixelated": resampled(42, Image.Resampling.NEAREST),
    "low resolution": resampled(40, Image.Resampling.BICUBIC),
    "blur": lambda photo: photo.filter(ImageFilter.GaussianBlur(2.5)),
    "noise": noise(35),
    "negative": ImageOps.invert,
    "JPEG quality 4": jpeg(4),
    "overexposed": exposed(2.6),
    "window light": window_light,
    "from the side": from_the_side,
    "half width": lambda photo: photo.resize((125, 250)),
    "three-quarter width": lambda photo: photo.resize((187, 250)),
    "motion blur": moving,
    "solarised": ImageOps.solarize,
    "small JPEG": jpeg(12, 110),
}
# These played no part in that choice.
HELD_OUT: dict[str, Damage] = {
    "on its side": lambda photo: photo.rotate(90),
    "tilted 60 degrees": lambda photo: photo.rotate(60, Image.Resampling.BICUBIC),
    "skin-coloured mask": painted(MASK, (205, 160, 135)),
    "checked scarf": checked_scarf,
    "hand": hand,
    "speckle": speckled,
    "posterised": lambda photo: ImageOps.posterize(photo, 2),
    "underexposed": lambda photo: noise(5)(exposed(0.2)(photo)),
}
