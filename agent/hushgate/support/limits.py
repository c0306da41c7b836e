"""Input limits. Each is checked before the work it would cause; docs/commands.md lists them."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

IMAGE_PIXELS = 80_000_000
IMAGE_BYTES = 512 * 2**20
WSQ_PIXELS = 6_000_000
WSQ_BYTES = 2 * 2**20
FINGER_DPI = (200, 2400)
VIDEO_FRAME_PIXELS = 7680 * 4320
VIDEO_FRAMES_READ = 1800
VIDEO_FRAMES_USED = 12
FILES_PER_PRESENTATION = 200
FOLDER_DEPTH = 16
EMPLOYEE_ID_CHARACTERS = 64
NAME_CHARACTERS = 200
SETTINGS_BYTES = 2**20
MODEL_BYTES = 2**30
BUNDLE_FILES = 16
ITEM_BYTES = 64 * 2**20
SYNC_BYTES = 2**34
CALIBRATION_DIGESTS = 2**24

# A number that another device sends. Half of what SQLite holds, to leave room for counting on.
Count = Annotated[int, Meta(ge=0, lt=2**62)]


def check_time(time: datetime) -> None:
    """Reject a time near the calendar's ends, where a change of zone or a term overflows."""
    if time.tzinfo is None or not 1900 <= time.year <= 9000:
        raise ValueError("the time has no zone, or is out of range")
