"""Reads a data set into memory and splits its classes into training, validation and test."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from hushgate.capture import read_frames
from hushgate.errors import UnusableSampleError, UsageError
from hushgate.support.arrays import Pixels
from hushgate.support.files import replacing
from hushgate_trainer.aliases import Array, ProgressCallback
from hushgate_trainer.dpn.sources import SPLITS_FOLDER, File, find_classes

# From a picture to what the network takes: small pixels, or a frozen model's features.
Prepare = Callable[[Pixels], Array]

SPLITS = ("train", "val", "test")
HELD_OUT_SHARE = 0.15
MIN_CLASSES = 2
MAX_BYTES = 8 * 2**30
TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
LAYOUT = "Lay it out as DATA/<class>/<images>."


@dataclass(frozen=True, eq=False)
class Classes:
    items: Array  # Class after class.
    sizes: Array
    # Rotated copies of one folder share a number here.
    origins: Array

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def unturned(self) -> Array:
        """Return one class index for each folder, leaving out its rotated copies."""
        return np.unique(self.origins, return_index=True)[1]

    def draw(self, classes: Array, count: int, random: np.random.Generator) -> Array:
        """Return the indices of `count` different items of each class, shaped (classes, count)."""
        return self.starts[classes, None] + np.stack(
            [random.choice(size, count, replace=False) for size in self.sizes[classes]]
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    train: Classes
    val: Classes
    test: Classes
    # How the classes were split: "published", "seeded", "no test set" or "nothing held out".
    split: str
    # The hash of the frozen models that gave the features, if any did.
    encoder_hash: str = ""
    # A frozen image model's own dense layer, for a new head to start from.
    planes: Array | None = None

    @property
    def is_frozen(self) -> bool:
        """Return True if the items are a frozen model's features, and False for pixels."""
        return self.train.items.ndim == 2

    @property
    def modality(self) -> str:
        return "face" if self.is_frozen and self.planes is None else "image"

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            f"{name} {key}": value
            for name in SPLITS
            for key, value in vars(getattr(self, name)).items()
        }
        arrays |= {} if self.planes is None else {"planes": self.planes}
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, split=self.split, encoder_hash=self.encoder_hash, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Dataset":
        if not path.is_file():
            raise UsageError("unfinished_run", f"{path} is missing.", "Run the training again.")
        with np.load(path) as saved:
            train, val, test = (
                Classes(*(saved[f"{name} {key}"] for key in ("items", "sizes", "origins")))
                for name in SPLITS
            )
            words = str(saved["split"]), str(saved["encoder_hash"])
            return cls(train, val, test, *words, saved.get("planes"))

    def describe(self) -> dict[str, object]:
        """Return the size of each split. Class names are left out, as they may name people."""
        parts: dict[str, Classes] = {name: getattr(self, name) for name in SPLITS}
        sizes = {name: {"classes": len(of), "images": len(of.items)} for name, of in parts.items()}
        return {"split": self.split, **sizes}


def read_dataset(data: Path, prepare: Prepare, seed: int, progress: ProgressCallback) -> Dataset:
    with ExitStack() as cleanup:
        folders = find_classes(data, cleanup)
        for stray in folders.pop(".", []):
            progress(f"Skipped {stray.label}: it is not in a class folder.")
        published = _published_splits(data, list(folders))
        turns: dict[str, list[int]] = {name: [] if published else [0] for name in folders}
        for name, turn in (one for part in published for one in part):
            turns[name].append(turn)
        read: dict[tuple[str, int], Array] = {}
        size = 0
        for name in tqdm(folders, "reading", unit=" classes", mininterval=2, leave=False):
            items = _read_class(folders[name], turns[name], prepare, progress)
            if turns[name] and len(items) < 2:
                progress(f"Skipped the class {name}: it has fewer than two usable images.")
            elif turns[name]:
                turned = np.stack(items, axis=1)
                read |= {(name, turn): one for turn, one in zip(turns[name], turned, strict=True)}
                if (size := size + turned.nbytes) > MAX_BYTES:
                    problem = f"The images need over {MAX_BYTES >> 30} GiB."
                    raise UsageError("too_large", problem, "Use fewer, or a smaller --side.")
    parts, split = (published, "published") if published else _split(list(read), seed, progress)
    parts = [[key for key in part if key in read] for part in parts]
    if (min_count := min(map(len, parts))) < MIN_CLASSES:
        problem = f"Training needs two classes of two images each; {data} gives {min_count}."
        raise UsageError("too_few_classes", problem, LAYOUT)
    train, val, test = (
        Classes(
            np.concatenate([read[key] for key in part]),
            np.array([len(read[key]) for key in part]),
            np.unique([name for name, _ in part], return_inverse=True)[1],
        )
        for part in parts
    )
    return Dataset(train, val, test, split)


def _read_class(
    files: list[File], turns: list[int], prepare: Prepare, progress: ProgressCallback
) -> list[Array]:
    items = []
    for file in files if turns else ():
        try:
            pixels = next(read_frames(file.open())).pixels
            turned = (_turned(pixels, turn) for turn in turns)
            items.append(np.stack([prepare(one) for one in turned]))
        except UnusableSampleError as error:
            progress(f"Skipped {file.label}: {error.problem}")
    return items


def _turned(pixels: Pixels, quarter_turns: int) -> Pixels:
    """Turn it anticlockwise. OpenCV is ten times faster than a copy of `np.rot90`."""
    return np.asarray(cv2.rotate(pixels, TURNS[quarter_turns])) if quarter_turns else pixels


def _published_splits(data: Path, folders: Sequence[str]) -> list[list[tuple[str, int]]]:
    """Read the data set's own split files, or return an empty list if it has none.

    A line such as Alphabet/character01/rot090 gives the end of a folder's path and a rotation.
    """
    paths = [data / SPLITS_FOLDER / f"{name}.txt" for name in SPLITS]
    if not all(path.is_file() for path in paths):
        return []
    by_ending: dict[str, list[str]] = {}
    for name in folders:
        steps = PurePosixPath(name).parts
        for start in range(len(steps)):
            by_ending.setdefault("/".join(steps[start:]), []).append(name)
    parts: list[list[tuple[str, int]]] = []
    owners: dict[str, Path] = {}
    for path in paths:
        parts.append([])
        lines = path.read_text("utf-8-sig", "replace").replace("\\", "/").splitlines()
        for line in dict.fromkeys(filter(None, map(str.strip, lines))):
            turned = re.fullmatch(r"(.*)/rot(000|090|180|270)", line)
            ending, turn = (turned[1], int(turned[2]) // 90) if turned else (line, 0)
            if len(found := by_ending.get(ending, [])) != 1:
                problem = f"{path} names {ending}, which fits {len(found)} folders."
                raise UsageError("bad_split", problem, "It must fit one.")
            if owners.setdefault(found[0], path) != path:
                problem = f"{ending} is in both {owners[found[0]].name} and {path.name}."
                raise UsageError("bad_split", problem, "Keep it in one.")
            parts[-1].append((found[0], turn))
    return parts


def _split(
    keys: list[tuple[str, int]], seed: int, progress: ProgressCallback
) -> tuple[list[list[tuple[str, int]]], str]:
    keys = [keys[place] for place in np.random.default_rng(seed).permutation(len(keys))]
    held = max(MIN_CLASSES, round(HELD_OUT_SHARE * len(keys)))
    if len(keys) >= 4 * held:
        return [keys[2 * held :], keys[:held], keys[held : 2 * held]], "seeded"
    if len(keys) >= 2 * held:
        progress(
            f"With {len(keys)} classes, validation and test share theirs; results will flatter."
        )
        return [keys[held:], keys[:held], keys[:held]], "no test set"
    if len(keys) >= MIN_CLASSES:
        progress(f"With {len(keys)} classes none can be held out; results say nothing of new ones.")
    return [keys] * 3, "nothing held out"
