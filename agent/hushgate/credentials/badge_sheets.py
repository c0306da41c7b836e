"""Lays out many badges as a PDF to print and cut."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import groupby
from typing import TYPE_CHECKING, Final

from hushgate.credentials.badge_pictures import Caption, modules
from hushgate.credentials.badges import Badge
from hushgate.credentials.lettering import draw_name

if TYPE_CHECKING:
    from reportlab.pdfgen.canvas import Canvas

# Lengths are in millimetres, upwards from the bottom left.
POINTS = 72 / 25.4
# A4. The grid is centred, and is small enough for Letter with a printer's margins.
PAGE_WIDTH, PAGE_HEIGHT = 210, 297
MARK_START, MARK_END, MARK_WIDTH = 1.5, 6, 0.15
NAME_PIXELS_PER_MM = 16
INVISIBLE: Final = 3
ADVICE = "Print at actual size, cut at the marks, and delete this file."


@dataclass(frozen=True)
class Layout:
    columns: int
    rows: int
    width: float
    height: float
    code: tuple[float, float, float]  # Left, bottom and side, with its margin.
    name: tuple[float, float, float, float]  # Left, bottom, width and height.
    letter_height: float

    def corner(self, column: int, row: int) -> tuple[float, float]:
        """Return the top left corner of a place in the grid."""
        return (
            PAGE_WIDTH / 2 + (column - self.columns / 2) * self.width,
            PAGE_HEIGHT / 2 - (row - self.rows / 2) * self.height,
        )


CARDS = Layout(2, 4, 85.6, 54, code=(1, 3, 48), name=(49, 4, 33.5, 46), letter_height=5.5)
STICKERS = Layout(6, 6, 30, 38, code=(0, 8, 30), name=(1.5, 1, 27, 7.5), letter_height=3)


def badge_sheet(badges: Sequence[tuple[Badge, Caption]], layout: Layout) -> bytes:
    from reportlab.pdfgen.canvas import Canvas

    stream, per_page = BytesIO(), layout.columns * layout.rows
    canvas = Canvas(stream, (PAGE_WIDTH * POINTS, PAGE_HEIGHT * POINTS), pageCompression=1)
    canvas.setTitle("Badges")
    canvas.setViewerPreference("PrintScaling", "None")
    for start in range(0, len(badges), per_page):
        canvas.scale(POINTS, POINTS)
        _draw_margins(canvas, layout, f"{start // per_page + 1} / {-(-len(badges) // per_page)}")
        for place, (badge, caption) in enumerate(badges[start : start + per_page]):
            canvas.saveState()
            canvas.translate(*layout.corner(place % layout.columns, place // layout.columns + 1))
            _draw_caption(canvas, caption, layout)
            _draw_code(canvas, badge, *layout.code)
            canvas.restoreState()
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def _draw_margins(canvas: Canvas, layout: Layout, page: str) -> None:
    """Draw the marks for a guillotine, faint lines for scissors, and the page's number."""
    (left, top), (right, bottom) = layout.corner(0, 0), layout.corner(layout.columns, layout.rows)
    across = [layout.corner(column, 0)[0] for column in range(layout.columns + 1)]
    down = [layout.corner(0, row)[1] for row in range(layout.rows + 1)]
    canvas.setLineWidth(MARK_WIDTH)
    for x in across:
        canvas.line(x, top + MARK_START, x, top + MARK_END)
        canvas.line(x, bottom - MARK_START, x, bottom - MARK_END)
    for y in down:
        canvas.line(left - MARK_START, y, left - MARK_END, y)
        canvas.line(right + MARK_START, y, right + MARK_END, y)
    canvas.setStrokeGray(0.85)
    canvas.grid(across, down)
    canvas.setFont("Helvetica", 3)
    canvas.drawCentredString(PAGE_WIDTH / 2, bottom - MARK_END - 3, f"{page}    {ADVICE}")


def _draw_code(canvas: Canvas, badge: Badge, left: float, bottom: float, side: float) -> None:
    """Fill one path, so that no seam shows between the modules."""
    rows, path = (modules(badge) == 0).tolist(), canvas.beginPath()
    canvas.translate(left, bottom + side)
    canvas.scale(side / len(rows), -side / len(rows))
    for y, row in enumerate(rows):
        x = 0
        for is_dark, run in groupby(row):
            length = len(list(run))
            if is_dark:
                path.rect(x, y, length, 1)
            x += length
    canvas.drawPath(path, stroke=0, fill=1)


def _draw_caption(canvas: Canvas, caption: Caption, layout: Layout) -> None:
    """The name is a picture. Invisible text lies over it, for searching and screen readers."""
    from reportlab.lib.utils import ImageReader

    left, bottom, width, height = layout.name
    across, down, letter = (
        round(NAME_PIXELS_PER_MM * length) for length in (width, height, layout.letter_height)
    )
    picture = draw_name(caption.name, caption.detail, (across, down), letter)
    canvas.drawImage(ImageReader(picture), left, bottom, width, height)
    words = f"{caption.name} {caption.detail}".strip()
    stand_in = words.encode("latin-1", "replace").decode("latin-1")
    size = min(layout.letter_height, width / canvas.stringWidth(stand_in, "Helvetica", 1))
    canvas.setFont("Helvetica", size)
    canvas.addLiteral(f"/Span <</ActualText <FEFF{words.encode('utf-16-be').hex()}>>> BDC")
    canvas.drawCentredString(left + width / 2, bottom + height / 2, stand_in, mode=INVISIBLE)
    canvas.addLiteral("EMC")
