"""Tunes a site's encoders to its own samples: calibration and capture checks."""

from pathlib import Path

import msgspec

from hushgate.config.site import editing_settings
from hushgate.device.context import DeviceContext
from hushgate.device.provisioning import as_setting, entry_identity
from hushgate.diagnostics.calibration import Measurement, Progress, measure
from hushgate.encode import MODALITIES
from hushgate.matching.capture_check import (
    CaptureTable,
    check_is_measured,
    load_quality_check,
    write_table,
)
from hushgate.matching.matcher import Matcher
from hushgate.site.sources import person_folders
from hushgate.support.files import locked_folder
from hushgate.support.paths import PathLike
from hushgate.tabular.model import TableModel


def calibrate(
    device: DeviceContext,
    folder: PathLike,
    modality: str | None,
    progress: Progress,
    *,
    apply: bool,
) -> Measurement:
    matcher = device.config.matcher(modality)
    measurement = measure(matcher, person_folders(folder), progress)
    if apply:
        _set_encoder_key(
            device, matcher, "calibration", msgspec.to_builtins(measurement.calibration)
        )
    return measurement


def capture_table(
    device: DeviceContext,
    good: PathLike,
    bad: PathLike,
    out: PathLike,
    modality: str | None,
    *,
    liveness: bool,
) -> CaptureTable:
    pinned = device.config.matcher(modality).settings
    check_is_measured(pinned.modality)
    encoder = MODALITIES[pinned.modality].load(pinned.model_folder(device.folder))
    scores = device.config.liveness() if liveness else None
    return write_table(encoder, scores, [Path(good)], [Path(bad)], Path(out))


def set_capture_check(device: DeviceContext, bundle: PathLike | None, modality: str | None) -> None:
    matcher = device.config.matcher(modality)
    if bundle is None:
        return _set_encoder_key(device, matcher, "capture_check", None)
    check_is_measured(matcher.modality)
    model = TableModel(Path(bundle), device.config.settings.signer)
    load_quality_check(model, matcher.modality, device.config.liveness)
    place = as_setting(Path(bundle), device.folder)
    return _set_encoder_key(device, matcher, "capture_check", place, model.manifest.signer)


def _set_encoder_key(
    device: DeviceContext, matcher: Matcher, key: str, value: object, signer: str | None = None
) -> None:
    with locked_folder(device.folder), editing_settings(device.folder) as document:
        if signer:
            document.setdefault("signer", signer)
        for entry in document["encoders"]:
            if entry_identity(entry) == matcher.settings.identity:
                entry.pop(key, None)
                entry.update({} if value is None else {key: value})
    device.config.refresh()
