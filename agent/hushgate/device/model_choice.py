"""Chooses the model folders that `init` pins, and downloads the default ones."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from hushgate.config.site import EncoderSettings, Settings
from hushgate.encode import MODALITIES
from hushgate.encode.bundle import FileName
from hushgate.encode.face.download import (
    LIVENESS_MODELS,
    RECOGNITION_MODELS,
    download_face_models,
    download_folder,
)
from hushgate.errors import SiteError, UsageError


@dataclass(frozen=True)
class ModelFolders:
    """None stands for a folder that was not named."""

    encoder: Path | None = None
    liveness: Path | None = None


def choose_folders(
    site: Path,
    settings: Settings,
    pinned: EncoderSettings | None,
    modality: str,
    named: ModelFolders,
    announce: Callable[[str], None],
) -> tuple[Path, Path | None]:
    """Return the encoder's folder, and a liveness folder if one is to be pinned."""
    from hushgate.matching.loading import check_liveness

    encoder = named.encoder or (pinned.model_folder(site) if pinned else None)
    if not MODALITIES[modality].has_liveness:
        if named.liveness:
            problem = f"There are no liveness models for {modality}."
            raise UsageError("bad_options", problem, "They are for faces.")
        if not (encoder := encoder or MODALITIES[modality].bundled_models):
            hint = "Train one with `hushgate-train dpn`, export it, and name the bundle."
            raise UsageError("no_models", f"The {modality} modality has no default model.", hint)
        return encoder, None
    keeps_own = not named.liveness and settings.gate.liveness is None
    kept = settings.liveness if keeps_own else None
    lacks_liveness = keeps_own and kept is None and not named.encoder
    if not named.encoder:
        # In one go, so that a failure lists every file that is needed.
        wanted = list(RECOGNITION_MODELS if not encoder or _is_downloaded(encoder) else ())
        if (lacks_liveness and not pinned) or (kept and _is_downloaded(site / kept.models)):
            wanted += LIVENESS_MODELS
        download_face_models(announce, wanted)
    if kept:
        check_liveness(kept, site)
    liveness = _offered_liveness(announce) if lacks_liveness else named.liveness
    return encoder or download_folder(), liveness


def checked_liveness_hashes(folder: Path) -> dict[str, str]:
    """Return the files' hashes, once the models have run and their names can travel to a gate."""
    from hushgate.encode.face.liveness import Liveness, liveness_hashes

    hashes = liveness_hashes(folder)
    try:
        msgspec.convert(list(hashes), list[FileName])
    except msgspec.ValidationError:
        problem = f"A liveness model in {folder} has a name that cannot be sent to a gate."
        hint = "Use up to 100 letters, digits, dots, hyphens and underscores."
        raise SiteError("bad_model", problem, hint) from None
    Liveness(folder)
    return hashes


def _offered_liveness(announce: Callable[[str], None]) -> Path | None:
    """A site that is offline must still be able to change its preset, so a failure is only told."""
    try:
        return download_face_models(announce, LIVENESS_MODELS)
    except SiteError as error:
        for line in str(error).splitlines():
            announce(line)
        return None


def _is_downloaded(folder: Path) -> bool:
    return folder.resolve() == download_folder().resolve()
