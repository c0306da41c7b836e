"""Model folders that travel in an update or a backup, so that no machine needs a download."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import msgspec

from hushgate.config.site import BUNDLED, EncoderSettings, LivenessSettings, Settings
from hushgate.crypto import sodium
from hushgate.encode import MODALITIES
from hushgate.encode.bundle import MANIFEST_FILE, bundle_files
from hushgate.matching.loading import check_liveness, load_encoder
from hushgate.support.files import PRIVATE_FILE, PRIVATE_FOLDER, sync_to_disk
from hushgate.sync.items import FilePart

MODELS = "models"
PART_BYTES = 2**20

Files = Mapping[str, bytes]
# By folder name, a function that reads the folder's files.
Folders = dict[str, Callable[[], Files]]


def folder_name(*identity: object) -> str:
    return sodium.derive(b"", "hushgate folder", msgspec.msgpack.encode(identity))[:8].hex()


def pack_encoder(
    pinned: EncoderSettings, folder: Path, settings: Settings
) -> tuple[EncoderSettings, Folders]:
    """Return the entry as it will be on the other machine, and the folders that it names."""
    from hushgate.encode.runtime import read_model

    folders: Folders = {}
    moved = {}
    if not pinned.models.startswith(BUNDLED):
        name = folder_name(pinned.hash, pinned.signed and settings.signer)
        folders[name] = partial(_encoder_files, pinned, folder, settings)
        moved["models"] = f"{MODELS}/{name}"
    if pinned.capture_check is not None:
        bundle = folder / pinned.capture_check
        name = folder_name(read_model(bundle / MANIFEST_FILE, "Put the capture check back."))
        folders[name] = partial(bundle_files, bundle, settings.signer)
        moved["capture_check"] = f"{MODELS}/{name}"
    return msgspec.structs.replace(pinned, **moved), folders


def pack_liveness(pinned: LivenessSettings, folder: Path) -> tuple[LivenessSettings, Folders]:
    from hushgate.encode.face.liveness import liveness_files

    def read() -> Files:
        check_liveness(pinned, folder)
        return liveness_files(folder / pinned.models)

    name = folder_name("liveness", sorted(pinned.sha256.items()))
    return msgspec.structs.replace(pinned, models=f"{MODELS}/{name}"), {name: read}


def file_parts(folder: str, files: Files) -> Iterator[FilePart]:
    for name, content in files.items():
        for start in range(0, len(content) or 1, PART_BYTES):
            yield FilePart(folder, name, content[start : start + PART_BYTES])


def append_part(root: Path, part: FilePart) -> None:
    (root / part.folder).mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    path = root / part.folder / part.name
    path.touch(PRIVATE_FILE)
    with path.open("ab") as file:
        file.write(part.content)


def move_in(staged: Path, site: Path) -> None:
    """Move a folder into the site, replacing the files of any copy that may be damaged."""
    target = site / MODELS / staged.name
    target.parent.mkdir(PRIVATE_FOLDER, exist_ok=True)
    for file in sorted(staged.iterdir()):
        sync_to_disk(file)
        if target.exists():
            file.replace(target / file.name)
    if not target.exists():
        staged.rename(target)
    for changed in (target, target.parent, site):
        sync_to_disk(changed)


def _encoder_files(pinned: EncoderSettings, folder: Path, settings: Settings) -> Files:
    """Return only what the encoder reads, since its folder may hold anything else too."""
    load_encoder(pinned, folder, settings)
    models = pinned.model_folder(folder)
    return (bundle_files if pinned.signed else MODALITIES[pinned.modality].files)(models)
