"""Draws a name in any script. Pillow shapes it, in the packaged font or one of the system's."""

from __future__ import annotations

import math
import re
import subprocess
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from io import BytesIO
from typing import TYPE_CHECKING

from hushgate.records.results import Notice

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFont import FreeTypeFont

# FiraGO: Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari, Thai and Georgian.
PACKAGED_FONT = "figo"
FONTCONFIG_SECONDS = 20
NO_CHARACTER = "\U0010ffff"
LEFT_OUT = "\u2026"
TRIAL_PIXELS = 24
MIN_PIXELS = 8
SHRINK = 0.9
# A long word is broken once the letters have shrunk to this share of their full size.
BREAK_BELOW = 0.55
LINE_HEIGHT = 1.4
DETAIL_SIZE = 0.7
CJK = re.compile("[\u1100-\u11ff\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")
# Only these scripts come out right with no shaping: their letters neither join nor change places.
NEEDS_NO_SHAPING = re.compile(f"[ -\u02ff\u0370-\u058f\u10a0-\u10ff\u1e00-\u206f]|{CJK.pattern}")


@dataclass(frozen=True)
class Font:
    """A system font's file and its place in that file. With no file, it is the packaged font."""

    file: str = ""
    index: int = 0


def unprintable_notice(name: str) -> Notice | None:
    """Say what to install, if some of the name would be left out."""
    missing = "".join(text for text, font in _runs(name) if font is None)
    if not missing:
        return None
    packages = ["fontconfig", "fonts-noto-cjk" if CJK.search(missing) else "fonts-noto-core"]
    if not all(map(_can_shape, missing)):
        packages.append("libfribidi0")
    message = (
        f"This machine cannot print all of the name {name}, so the badge bears their ID or number. "
        f"For such names, first run `apt install {' '.join(packages)}`."
    )
    return Notice("name_not_printed", message)


def draw_name(name: str, detail: str, size: tuple[int, int], max_pixels: int) -> Image:
    """Return the name above the detail, black on white, centred and as large as fits."""
    from PIL import Image, ImageDraw

    width, height = size
    pixels = float(max_pixels)
    while True:
        may_break = pixels < BREAK_BELOW * max_pixels
        lines = _lines(name, pixels, width, may_break=may_break)
        lines += _lines(detail, DETAIL_SIZE * pixels, width, may_break=may_break)
        needed = LINE_HEIGHT * sum(face.size for _, face in lines)
        fits = needed <= height and all(face.getlength(text) <= width for text, face in lines)
        if fits or pixels * SHRINK < MIN_PIXELS:
            break
        pixels *= SHRINK
    picture, top = Image.new("L", size, 255), (height - needed) / 2
    for text, face in lines:
        ImageDraw.Draw(picture).text((width / 2, top + face.size), text, 0, face, "ms")
        top += LINE_HEIGHT * face.size
    return picture


def _lines(
    text: str, pixels: float, width: int, *, may_break: bool
) -> list[tuple[str, FreeTypeFont]]:
    """Each font starts a line, so that Pillow alone orders what runs from right to left."""
    lines = []
    for run, font in _runs(text):
        face, line = _face(font or Font(), round(pixels)), ""
        for piece in _pieces(run if font else LEFT_OUT, face, width if may_break else math.inf):
            if line.strip() and face.getlength((line + piece).strip()) > width:
                lines.append((line.strip(), face))
                line = ""
            line += piece
        if line.strip():
            lines.append((line.strip(), face))
    return lines


def _pieces(text: str, face: FreeTypeFont, max_width: float) -> list[str]:
    """Split into words, and a word that is too wide into letters."""
    pieces: list[str] = []
    for word in re.split("(?<=[ -])", text):
        pieces += _letters(word) if face.getlength(word) > max_width else [word]
    return pieces


def _letters(text: str) -> list[str]:
    """Split into letters, each with its marks and joiners."""
    letters: list[str] = []
    for character in text:
        if letters and unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf"):
            letters[-1] += character
        else:
            letters.append(character)
    return letters


def _runs(text: str) -> list[tuple[str, Font | None]]:
    """Split the text among as few fonts as will do. None stands for letters that no font has."""
    if whole := _font_for(text):
        return [(text, whole)]
    runs: list[tuple[str, Font | None]] = []
    for word in re.split("(?<= )", text):
        for part in [word] if _font_for(word) else _letters(word):
            font = _font_for(part)
            if runs and (runs[-1][1] == font or part.isspace()):
                runs[-1] = (runs[-1][0] + part, runs[-1][1])
            else:
                runs.append((part, font))
    return runs


def _font_for(text: str) -> Font | None:
    # Joiners and variation selectors have no shape of their own.
    seen = {one for one in text if unicodedata.category(one) != "Cf" and not _is_selector(one)}
    if not all(map(_can_shape, seen)):
        return None
    if all(_has(Font(), one) for one in seen):
        return Font()
    font = _system_font(" ".join(f"{ord(one):x}" for one in sorted(seen)))
    return font if font and all(_has(font, one) for one in seen) else None


def _is_selector(character: str) -> bool:
    return "VARIATION SELECTOR" in unicodedata.name(character, "")


def _can_shape(character: str) -> bool:
    """Pillow shapes text only if the system has FriBiDi."""
    from PIL import features

    return bool(NEEDS_NO_SHAPING.match(character) or features.check_feature("raqm"))


@lru_cache(2**14)
def _system_font(code_points: str) -> Font | None:
    """Return fontconfig's nearest font, which may still lack the characters."""
    pattern = f"sans-serif:scalable=true:color=false:charset={code_points}"
    command = ["fc-match", "-f", "%{index} %{file}", pattern]
    try:
        found = subprocess.check_output(
            command, stderr=subprocess.DEVNULL, text=True, timeout=FONTCONFIG_SECONDS
        )
        index, file = found.split(" ", 1)
        _face(font := Font(file, int(index)), TRIAL_PIXELS)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return font if file else None


@lru_cache(2**14)
def _has(font: Font, character: str) -> bool:
    """A font draws the same box for every character that it lacks."""
    face = _face(font, TRIAL_PIXELS, shaping=False)
    drawn, box = (face.getmask(one) for one in (character, NO_CHARACTER))
    return character.isspace() or (drawn.size, bytes(drawn)) != (box.size, bytes(box))


@lru_cache(32)
def _face(font: Font, pixels: int, *, shaping: bool = True) -> FreeTypeFont:
    from PIL import ImageFont

    layout = None if shaping else ImageFont.Layout.BASIC
    return ImageFont.FreeTypeFont(font.file or BytesIO(_packaged()), pixels, font.index, "", layout)


@cache
def _packaged() -> bytes:
    import pymupdf_fonts

    return pymupdf_fonts.myfont(PACKAGED_FONT)
