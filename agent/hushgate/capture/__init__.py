"""Turns sources into upright 8-bit frames. Nothing here writes a file."""

from hushgate.capture.frames import (
    Frame,
    Source,
    describe,
    expand,
    is_folder,
    list_folder,
    read_frames,
)

__all__ = ["Frame", "Source", "describe", "expand", "is_folder", "list_folder", "read_frames"]
