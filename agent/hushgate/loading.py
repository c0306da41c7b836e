"""Loads the encoder that a site has pinned, and no other."""

from pathlib import Path

from hushgate.bundle import check_bundle
from hushgate.capture_check import load_judge
from hushgate.encode import MODALITIES, Encoder
from hushgate.errors import SiteError
from hushgate.settings import EncoderSettings, Settings
from hushgate.tabular import TableModel


def load_encoder(pin: EncoderSettings, folder: Path, site: Settings) -> Encoder:
    models = pin.model_folder(folder)
    if pin.signed:
        check_bundle(models, site.signer)
    encoder = MODALITIES[pin.modality].load(models)
    if encoder.hash != pin.hash:
        raise SiteError(
            "model_changed",
            f"The {pin.modality} models in {models} are not the ones this site pinned.",
            f"Put the originals back, or name their folder with `hushgate init --modality "
            f"{pin.modality} --models DIR`.",
        )
    if pin.capture_check is not None:
        model = TableModel(folder / pin.capture_check, site.signer)
        encoder.judge = load_judge(model, pin.modality, site.liveness_folder(folder))
    return encoder
