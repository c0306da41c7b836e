"""Makes a site, or adds a modality to one. It never replaces a key or a store."""

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from hushgate.config.site import (
    BUNDLED,
    EncoderSettings,
    Settings,
    editing_settings,
    read_settings,
)
from hushgate.crypto.custody import Choice, Passphrase, has_key, read_key
from hushgate.crypto.custody.move import keep_new_key
from hushgate.crypto.keys import SiteKey, new_key
from hushgate.device import rewriting
from hushgate.device.link import require_kiosk
from hushgate.encode import MODALITIES
from hushgate.encode.bundle import FileName, Manifest, check_bundle, is_bundle
from hushgate.encode.face.download import (
    LIVENESS_MODELS,
    RECOGNITION_MODELS,
    download_face_models,
    download_folder,
)
from hushgate.errors import RefusedError, SiteError, UsageError
from hushgate.matching.bundle_doubts import bundle_scheme, doubts
from hushgate.matching.encoder_versions import is_in_use, newest_scheme
from hushgate.matching.loading import check_liveness
from hushgate.matching.thresholds import Thresholds, scheme_name
from hushgate.store import Store
from hushgate.support.files import locked_folder
from hushgate.support.paths import BUNDLED_MODELS, SETTINGS_FILE, STORE_FILE
from hushgate.support.text import ignore, is_unprintable


def provision(
    folder: Path,
    modality: str,
    models: Path | None,
    liveness: Path | None,
    preset: str | None,
    announce: Callable[[str], None],
    passphrase: Passphrase | None = None,
    *,
    migrate: bool = False,
    default_models: bool = False,
    allow_unproven: bool = False,
    walk_up: bool = False,
    show_code: Callable[[str], None] = ignore,
) -> str | None:
    """Return the recovery code, if the site is new."""
    if modality not in MODALITIES:
        raise UsageError(
            "bad_modality", f"There is no modality {modality!r}.", f"Use {' or '.join(MODALITIES)}."
        )
    if default_models and models:
        problem = "Both the default models and a folder of models were asked for."
        raise UsageError("which_models", problem, "Choose one.")
    rewriting.finish_swap(folder)
    if isinstance(passphrase, str) and not has_key(folder):
        raise UsageError(
            "not_sealed",
            "A key file seals a new site's key, so the passphrase would protect nothing.",
            'Make the site without it, then call seal_key("passphrase", passphrase=...).',
        )
    # Before the lock, which a prompt must not hold.
    key = read_key(folder, passphrase) if has_key(folder) else None
    if key and os.path.lexists(folder / STORE_FILE):
        rewriting.bring_up_to_date(folder, key)
        with closing(Store(folder / STORE_FILE, key)) as store:
            require_kiosk(store)
    pinned = next(reversed(_pinned_encoders(folder, modality)), None)
    scheme = newest_scheme(modality, preset or (pinned.preset if pinned else "everyday"))
    kept = pinned.model_folder(folder) if pinned and not default_models else None
    models, liveness = _choose_folders(folder, kept, modality, models, liveness, announce)
    liveness_table = liveness and {
        "models": as_setting(liveness, folder),
        "sha256": _checked_liveness_hashes(liveness),
    }
    manifest = _trusted_manifest(folder, models, modality)
    encoder = MODALITIES[modality].load(models)
    encoder.check()
    same = [one for one in _pinned_encoders(folder, modality) if one.hash == encoder.hash]
    if manifest:
        scheme = bundle_scheme(manifest, scheme.preset)
        if not (same or allow_unproven):
            _require_proven(models, doubts(manifest, scheme.preset, encoder.hash))
    elif any(one and one.signed for one in (pinned, *same)):
        _require_earlier(folder, models, modality, encoder.hash)
    entry: dict[str, object] = {
        "modality": modality,
        "hash": encoder.hash,
        "preset": scheme.preset,
        "scheme_version": scheme.version,
        "models": as_setting(models, folder),
    }
    if manifest:
        entry["signed"] = True
        if calibration := manifest.calibration.get(scheme_name(modality, scheme)):
            entry["calibration"] = msgspec.to_builtins(calibration)
    recovery_code = make_key(folder, show_code)
    with (
        locked_folder(folder),
        closing(open_or_create_store(folder, key)) as store,
        store.transaction(write=True),  # So that nobody enrols under an entry being dropped.
        editing_settings(folder) as document,
    ):
        store.hashing_keys()
        if walk_up:
            document["walk_up"] = True
        if manifest:
            document.setdefault("signer", manifest.signer)
        pinned_encoders = _pinned_encoders(folder, modality)
        if manifest and (plain := {one.hash for one in pinned_encoders if not one.signed}):
            document["earlier_models"] = sorted({*plain, *document.get("earlier_models", ())})
        entries = document.setdefault("encoders", tomlkit.aot())
        for table in entries:
            if table["hash"] == encoder.hash:
                table.pop("signed", None)
                table.update({name: entry[name] for name in entry.keys() & {"models", "signed"}})
        # Naming an earlier entry's folder only says where it now lies.
        is_known = any(
            one.hash == encoder.hash and preset in (None, one.preset)
            for one in (pinned_encoders[-1:] if default_models else pinned_encoders)
        )
        if migrate or not is_known:
            _make_present(entries, entry, pinned_encoders, store, migrate=migrate)
        if liveness_table:
            document["liveness"] = liveness_table
    return recovery_code


def _make_present(
    entries: list[Any],
    entry: dict[str, Any],
    pinned_encoders: list[EncoderSettings],
    store: Store,
    *,
    migrate: bool,
) -> None:
    """Put the entry last, and keep the modality's others only while someone needs them."""
    needed = {one.identity for one in pinned_encoders if is_in_use(store, one)}
    if needed and not migrate:
        raise SiteError(
            "model_changed",
            f"People are enrolled by {entry['modality']} with other models or another preset, and "
            "their digests cannot be recomputed.",
            "Migrate, which runs both side by side while people enrol again.",
        )
    for name in ("stranger_rate", "capture_check"):
        if pinned_encoders and getattr(pinned_encoders[-1], name) is not None:
            entry[name] = getattr(pinned_encoders[-1], name)
    for place, table in reversed(list(enumerate(entries))):
        if entry_identity(table) == entry_identity(entry):
            entry = table.unwrap()
            del entries[place]
        elif table["modality"] == entry["modality"] and entry_identity(table) not in needed:
            del entries[place]
    entries.append(entry)


def entry_identity(entry: Mapping[str, Any]) -> tuple[str, str, int]:
    return entry["hash"], entry["preset"], entry["scheme_version"]


def _require_proven(bundle: Path, found: list[str]) -> None:
    if found:
        problem = " ".join([f"The bundle {bundle} is unproven, and was not installed.", *found])
        raise RefusedError("unproven_bundle", problem, "Every gate would get it.")


def _require_earlier(folder: Path, models: Path, modality: str, encoder_hash: str) -> None:
    """Only models that the site has used, or that Hushgate has measured, may replace a bundle."""
    settings = _settings(folder)
    used = {*settings.earlier_models, *(one.hash for one in settings.encoders if not one.signed)}
    shipped = Thresholds(modality, newest_scheme(modality, "everyday"), encoder_hash)
    if encoder_hash not in used and not shipped.is_calibrated:
        raise SiteError(
            "unsigned_models",
            f"This site uses a signed {modality} bundle. The models in {models} are not signed, "
            "and are neither the default ones nor any that the site used before.",
            "Name a bundle by the site's signer, or the earlier models' folder.",
        )


def _trusted_manifest(folder: Path, models: Path, modality: str) -> Manifest | None:
    """Return None for a plain folder."""
    if not (is_bundle(models) or MODALITIES[modality].needs_bundle):
        return None
    manifest = check_bundle(models, _settings(folder).signer)
    if manifest.kind != modality:
        problem = f"{models} is a {manifest.kind} bundle, not one for {modality}."
        raise UsageError("bad_modality", problem, "Check the modality and the model folder.")
    return manifest


def _settings(folder: Path) -> Settings:
    """Return the defaults for a site that is yet to be made."""
    return read_settings(folder) if os.path.exists(folder / SETTINGS_FILE) else Settings(format=2)


def _pinned_encoders(folder: Path, modality: str) -> list[EncoderSettings]:
    return [one for one in _settings(folder).encoders if one.modality == modality]


def as_setting(models: Path, folder: Path) -> str:
    """Models kept inside the site are named relative to it, so that the two can move together."""
    models, folder = models.resolve(), folder.resolve()
    if models.parent == BUNDLED_MODELS:
        return BUNDLED + models.name
    text = str(models.relative_to(folder) if models.is_relative_to(folder) else models)
    if any(map(is_unprintable, text)):
        raise UsageError("bad_path", "The model folder's path is not plain UTF-8.", "Rename it.")
    return text


def is_blank(folder: Path) -> bool:
    """Return True if nothing of a site is in the folder, not even a key."""
    return _lacks_data(folder) and not has_key(folder)


def _lacks_data(folder: Path) -> bool:
    return not (os.path.lexists(folder / SETTINGS_FILE) or os.path.lexists(folder / STORE_FILE))


def make_key(
    folder: Path, show_code: Callable[[str], None], choice: Choice | None = None
) -> str | None:
    """Give a blank folder its key, and return the recovery code. A site keeps the key it has."""
    with locked_folder(folder):
        if not is_blank(folder):
            return None
        return keep_new_key(folder, SiteKey(new_key()), choice or Choice("state"), show_code)


def open_or_create_store(folder: Path, key: SiteKey | None) -> Store:
    """Open the store, making it if the site is new. The caller holds the folder's lock.

    site.toml is written last, so a set-up that was interrupted simply carries on.
    """
    rewriting.settle(folder)
    store_path, key = folder / STORE_FILE, key or read_key(folder)
    if _lacks_data(folder):
        Store.create(store_path, key)
    rewriting.migrate(folder, key)
    return Store(store_path, key)


def _choose_folders(
    site: Path,
    pinned: Path | None,
    modality: str,
    models: Path | None,
    liveness: Path | None,
    announce: Callable[[str], None],
) -> tuple[Path, Path | None]:
    """Return the encoder's folder, and a liveness folder if one is to be pinned."""
    settings = _settings(site)
    encoder = models or pinned
    if not MODALITIES[modality].has_liveness:
        if liveness:
            problem = f"There are no liveness models for {modality}."
            raise UsageError("bad_options", problem, "They are for faces.")
        if not (encoder := encoder or MODALITIES[modality].bundled_models):
            hint = "Train one with `hushgate-train dpn`, export it, and name the bundle."
            raise UsageError("no_models", f"The {modality} modality has no default model.", hint)
        return encoder, None
    keeps_own = not liveness and settings.gate.liveness is None
    kept = settings.liveness if keeps_own else None
    lacks_liveness = keeps_own and kept is None and not models
    if not models:
        # In one go, so that a failure lists every file that is needed.
        wanted = list(RECOGNITION_MODELS if not encoder or _is_downloaded(encoder) else ())
        if (lacks_liveness and not pinned) or (kept and _is_downloaded(site / kept.models)):
            wanted += LIVENESS_MODELS
        download_face_models(announce, wanted)
    if kept:
        check_liveness(kept, site)
    if lacks_liveness:
        liveness = _offered_liveness(announce)
    return encoder or download_folder(), liveness


def _checked_liveness_hashes(folder: Path) -> dict[str, str]:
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
    """Download them, but only report a failure: an offline site may still change its preset."""
    try:
        return download_face_models(announce, LIVENESS_MODELS)
    except SiteError as error:
        for line in str(error).splitlines():
            announce(line)
        return None


def _is_downloaded(folder: Path) -> bool:
    return folder.resolve() == download_folder().resolve()
