"""Badges, as a scanner types them and as a camera or a file shows them."""

import io
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image

from benchmarks.fuzz.harness import Case, Fault
from benchmarks.fuzz.mutate import TEXTS, mutate_bytes
from hushgate.credentials.badge_pictures import Caption, badge_png, read_badge
from hushgate.credentials.badges import Badge

BADGE = Badge(bytes(range(16)))
HG1_BADGE = Badge(bytes(range(16)), "0123456789abcdef" * 2)
# Unicode takes these for digits, letters or spaces.
LOOKALIKES = ["\uff11", "\u0661", "\ufb00", "\u212a", "\xa0", "\ud800", "a", "F"]


def badge_texts(folder: Path) -> Case:
    def case(random: Random) -> bool:
        text = random.choice([BADGE, HG1_BADGE]).text()
        at = random.randint(0, len(text))
        if random.random() < 0.5:
            text = mutate_bytes(random, text.encode()).decode(errors="surrogateescape")
        else:
            text = text[:at] + random.choice(LOOKALIKES + TEXTS) + text[at + random.randrange(2) :]
        if (badge := Badge.parse(text)) and badge.text().encode() != text.strip().encode().upper():
            raise Fault("read a badge that the text does not spell")
        return bool(badge)

    return case


def badge_pictures(folder: Path) -> Case:
    cv2.setNumThreads(1)
    png = badge_png(BADGE, Caption("Ana"))
    clean = np.asarray(Image.open(io.BytesIO(png)))[::4, ::4]

    def case(random: Random) -> bool:
        pixels = clean.copy()
        match random.randrange(5):
            case 0:
                return _is_ours(read_badge(mutate_bytes(random, png)))
            case 1:  # A sound code that holds something else, which may be another badge.
                text = mutate_bytes(random, BADGE.text().encode())[:300].decode("latin-1")
                modules = np.asarray(cv2.QRCodeEncoder.create().encode(text or " "), np.uint8)
                return bool(read_badge(modules.repeat(4, 0).repeat(4, 1)))
            case 2:
                size = random.choice([1, 2, 30, 300, 5000]), random.choice([1, 2, 30, 300])
                pixels = np.asarray(cv2.resize(pixels, size), np.uint8)
            case 3:
                side = random.choice([48, 100, len(pixels)])  # The least is one finder square.
                pixels = np.tile(pixels[:side, :side], (random.randint(1, 900 // side),) * 2)
            case _:
                for _ in range(random.choice([1, 4, 16, 64])):
                    top, left = (random.randrange(0, len(pixels), 4) for _ in range(2))
                    pixels[top : top + 8, left : left + 8] ^= 255
        return _is_ours(read_badge(pixels))

    return case


def _is_ours(badge: Badge) -> bool:
    if badge != BADGE:
        raise Fault("read a damaged badge as another")
    return True
