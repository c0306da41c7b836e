"""Where a batch's badges go: a print sheet, a folder of pictures, or memory."""

import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path

from hushgate.credentials.badge_pictures import Caption, badge_png
from hushgate.credentials.badge_sheets import CARDS, STICKERS, badge_sheet
from hushgate.credentials.badges import Badge
from hushgate.errors import UsageError
from hushgate.records.names import name_key
from hushgate.site.enrolment.badges import Destination, refuse_site_folder
from hushgate.support.files import PRIVATE_FOLDER, sync_to_disk, write_new, write_private, writing

Captioned = list[tuple[Badge, Caption]]

# What a path, or a memory stick's file system, would misread.
UNSAFE = re.compile(r'[/\\:*?"<>|]|^[.\-]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.IGNORECASE)
MAX_STEM_BYTES = 200


class BadgeOutput:
    """It checks its destination when it is made, and only ever changes files that it created."""

    def __init__(self, destination: Destination, site: Path, *, stickers: bool) -> None:
        self._path = None if destination is True else Path(destination)
        self._is_sheet = self._path is None or self._path.suffix.lower() == ".pdf"
        self._layout = STICKERS if stickers else CARDS
        self._written: Captioned = []
        self._files: dict[Badge, Path] = {}
        self._has_made_path = False
        self.sheet: bytes | None = None  # Only if there is no file.
        if stickers and not self._is_sheet:
            raise UsageError("bad_path", "Stickers need a print sheet.", "Name a .pdf file.")
        if self._path:
            refuse_site_folder(self._path, site)
            self._check_path(self._path)

    def require_unused(self) -> None:
        if self._path and self._is_sheet and os.path.lexists(self._path):
            problem = f"{self._path} exists, and may hold badges that cannot be made again."
            raise UsageError("bad_path", problem, "Name a new file.")

    def write(self, badges: Captioned) -> None:
        """Make the output hold just these badges, flushed to disk. With none, remove it."""
        if badges == self._written:
            return
        if self._path is None:
            self.sheet = badge_sheet(badges, self._layout) if badges else None
        else:
            with writing(self._path):
                (self._write_sheet if self._is_sheet else self._write_folder)(self._path, badges)
                sync_to_disk(self._path.parent)
        self._written = badges

    def discard(self) -> None:
        """Remove what a failed first write left."""
        if self._path and not self._is_sheet:
            with suppress(OSError):
                self._write_folder(self._path, [])

    def _check_path(self, path: Path) -> None:
        is_folder = not self._is_sheet and os.path.isdir(path)
        if not (self._is_sheet or is_folder) and os.path.lexists(path):
            raise UsageError("bad_path", f"{path} is a file.", "Name a new .pdf, or a folder.")
        folder = path if is_folder else path.parent
        if not (os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)):
            problem = f"{folder} is not a folder that this user can write to."
            raise UsageError("bad_path", problem, "Check the path.")

    def _write_sheet(self, path: Path, badges: Captioned) -> None:
        if not self._written:
            write_new(path, badge_sheet(badges, self._layout))
        elif badges:
            write_private(path, badge_sheet(badges, self._layout))
        else:
            path.unlink()

    def _write_folder(self, folder: Path, badges: Captioned) -> None:
        if not folder.is_dir():
            folder.mkdir(PRIVATE_FOLDER)
            self._has_made_path = True
        wanted, before = dict(badges), dict(self._written)
        for badge in self._files.keys() - wanted.keys():
            self._files.pop(badge).unlink()
        taken = set(map(name_key, os.listdir(folder)))
        for badge, caption in badges:
            if badge not in self._files:
                path = folder / _free_name(caption, taken)
                write_new(path, badge_png(badge, caption))
                self._files[badge] = path
            elif caption != before[badge]:
                write_private(self._files[badge], badge_png(badge, caption))
        sync_to_disk(folder)
        if self._has_made_path and not badges:
            folder.rmdir()


def _free_name(caption: Caption, taken: set[str]) -> str:
    """Take `<name>.png`. A namesake's file has their ID too, or else a number."""
    for attempt in count(1):
        ending = caption.detail if attempt == 2 and caption.detail else attempt
        name = _safe(caption.name, MAX_STEM_BYTES)
        if attempt > 1:
            name += f" ({_safe(str(ending), MAX_STEM_BYTES // 5)})"
        if name_key(name := name + ".png") not in taken:
            break
    taken.add(name_key(name))
    return name


def _safe(text: str, max_bytes: int) -> str:
    return UNSAFE.sub("_", text).encode()[:max_bytes].decode(errors="ignore")
