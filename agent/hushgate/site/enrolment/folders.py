"""Works out whose pictures a folder holds, from the names of its folders or files."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from hushgate.capture import is_folder, list_folder
from hushgate.errors import UsageError
from hushgate.records.names import spoken_key

PICTURE = re.compile(r"[^.].*\.(jpe?g|jfif|png|hei[cf]|avif|webp|tiff?|bmp|pgm|wsq)", re.IGNORECASE)
CAMERA_NAME = re.compile(r"(img|dsc[nf]?|pxl|photo|image)[ _-]?[\d _-]+", re.IGNORECASE)
# A number after one word, as in "Visitor 2", is part of the name.
NUMBERED = re.compile(r"(.+?) ?\(\d+\)|(\D+ \D+?)[ -]+\d+")


def owner_of(file_name: str) -> str | None:
    """Return the name in `Orla_Finch_2.jpg`, or None if it is no picture of a named person."""
    path = PurePosixPath(file_name)
    if not PICTURE.fullmatch(path.name) or CAMERA_NAME.fullmatch(path.stem):
        return None
    name = " ".join(path.stem.replace("_", " ").split())
    numbered = NUMBERED.fullmatch(name)
    return (numbered[1] or numbered[2]) if numbered else name


def files_by_owner(file_names: Iterable[str]) -> dict[str, list[str]]:
    """Group pictures under the `spoken_key` of the name that they bear."""
    owned: dict[str, list[str]] = {}
    for file_name in file_names:
        if owner := owner_of(file_name):
            owned.setdefault(spoken_key(owner), []).append(file_name)
    return owned


def samples_by_person(folder: Path) -> dict[Path, tuple[str, list[Path]]]:
    """Return each person's name and sources, under their folder or their first file."""
    entries = list_folder(folder)
    people = {entry: (entry.name, [entry]) for entry in entries if is_folder(entry)} or {
        folder / files[0]: (owner_of(files[0]) or "", [folder / file for file in files])
        for files in files_by_owner(entry.name for entry in entries).values()
    }
    if not people:
        raise UsageError(
            "no_people",
            f"{folder} has no folders in it, and no pictures that are named after people.",
            "Give each person a folder, DIR/<name>/<files>, or a picture, DIR/<name>.jpg.",
        )
    return people
