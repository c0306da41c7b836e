"""Reads a face model folder."""

import hashlib
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from hushgate.encode.base import combined_hash
from hushgate.encode.face.download import SFACE, YUNET
from hushgate.encode.runtime import read_model
from hushgate.support.toml_tables import Table, read_toml

DESCRIPTION_FILE = "face.toml"
# Part of the encoder hash. A change to detection, alignment or the dense layer needs a new one.
PIPELINE = "hushgate face 1"
# Never downloaded, but sites have pinned it.
FLOAT_SFACE_FILE = "face_recognition_sface_2021dec.onnx"
FLOAT_SFACE_SHA256 = "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79"
# By sha256, for a face.toml that gives none.
SAME_PERSON_COSINES = {SFACE.sha256: 0.363, FLOAT_SFACE_SHA256: 0.363}


class FaceDescription(Table, frozen=True):
    """face.toml. The defaults describe YuNet and SFace, so their folder needs no such file."""

    detector: str = YUNET.file
    embedder: str = SFACE.file
    # A trained graph in place of the fixed dense layer.
    head: str | None = None
    channels: Literal["RGB", "BGR"] = "RGB"
    mean: float | tuple[float, float, float] = 0.0
    std: float | tuple[float, float, float] = 1.0
    # Samples less alike than this are not one person. A known embedder has its own default.
    same_person_cosine: float = 0.25


@dataclass(frozen=True)
class FaceModels:
    description: FaceDescription
    detector: bytes = field(repr=False)
    embedder: bytes = field(repr=False)
    head: bytes | None = field(repr=False)
    hash: str


def read_face_models(folder: Path) -> FaceModels:
    description, given = _read_description(folder / DESCRIPTION_FILE)
    # The float file comes first, so that a site that pinned it is not changed by the other.
    if "embedder" not in given and (folder / FLOAT_SFACE_FILE).exists():
        description = msgspec.structs.replace(description, embedder=FLOAT_SFACE_FILE)
    advice = (
        "Give `hushgate init` a folder that holds the two models "
        f"and, unless they are YuNet and SFace, a {DESCRIPTION_FILE} that names them."
    )
    files = description.detector, description.embedder, description.head
    graphs = [read_model(folder / name, advice) for name in files if name is not None]
    hashes = [hashlib.sha256(graph).hexdigest() for graph in graphs]
    if "same_person_cosine" not in given and (cosine := SAME_PERSON_COSINES.get(hashes[1])):
        description = msgspec.structs.replace(description, same_person_cosine=cosine)
    levels = (
        value if isinstance(value, tuple) else (value,) * 3
        for value in (description.mean, description.std)
    )
    identity = combined_hash(PIPELINE, hashes, description.channels, *levels)
    head = None if description.head is None else graphs[2]
    return FaceModels(description, graphs[0], graphs[1], head, identity)


def _read_description(path: Path) -> tuple[FaceDescription, set[str]]:
    """Return it, and the keys that the file itself gives."""
    if not path.exists():
        return FaceDescription(), set()
    return read_toml(path, FaceDescription), set(tomllib.loads(path.read_text("utf-8-sig")))


def face_files(folder: Path) -> dict[str, bytes]:
    """Return the files of a self-contained model folder: face.toml may name files anywhere."""
    import tomlkit

    models = read_face_models(folder)
    graphs = {"detector": models.detector, "embedder": models.embedder, "head": models.head}
    names = {role: f"{role}.onnx" for role, graph in graphs.items() if graph}
    fields = msgspec.to_builtins(models.description) | names
    described = tomlkit.dumps({key: value for key, value in fields.items() if value is not None})
    files = {name: graphs[role] or b"" for role, name in names.items()}
    return {DESCRIPTION_FILE: described.encode(), **files}
