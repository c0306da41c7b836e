"""Loads the models that a site has pinned, and no others."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hushgate.config.site import EncoderSettings, LivenessSettings, Settings
from hushgate.encode import MODALITIES, Encoder
from hushgate.encode.bundle import check_bundle
from hushgate.errors import SiteError

if TYPE_CHECKING:  # Every command imports this, so image and model libraries are imported late.
    from hushgate.encode.face.liveness import Liveness


def load_encoder(pinned: EncoderSettings, folder: Path, site: Settings) -> Encoder:
    models = pinned.model_folder(folder)
    manifest = check_bundle(models, site.signer) if pinned.signed else None
    modality = MODALITIES[pinned.modality]
    if modality.needs_bundle:
        from hushgate.encode.image import ImageEncoder

        # Without the manifest it would verify the bundle again.
        encoder: Encoder = ImageEncoder(models, manifest)
    else:
        encoder = modality.load(models)
    if encoder.hash != pinned.hash:
        raise SiteError(
            "model_changed",
            f"The {pinned.modality} models in {models} are not the ones this site pinned.",
            "Put the originals back, or give `hushgate init` their folder.",
        )
    if pinned.capture_check is not None:
        from hushgate.matching.capture_check import load_quality_check
        from hushgate.tabular.model import TableModel

        model = TableModel(folder / pinned.capture_check, site.signer)
        encoder.quality_check = load_quality_check(
            model, pinned.modality, partial(load_liveness, folder, site)
        )
    return encoder


def load_liveness(folder: Path, site: Settings) -> "Liveness | None":
    """Return None if the site has no liveness models."""
    from hushgate.encode.face.liveness import Liveness

    if site.gate.liveness is None and site.liveness:
        check_liveness(site.liveness, folder)
    models = site.liveness_folder(folder)
    return None if models is None else Liveness(models)


def check_liveness(pinned: LivenessSettings, folder: Path) -> None:
    from hushgate.encode.face.liveness import liveness_hashes

    models = folder / pinned.models
    if liveness_hashes(models) != pinned.sha256:
        raise SiteError(
            "liveness_changed",
            f"The liveness models in {models} are not the ones this site pinned.",
            "Put the originals back, or give `hushgate init` a folder of liveness models.",
        )
