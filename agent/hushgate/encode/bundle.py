"""A signed model bundle: ONNX files, a manifest that lists their hashes, and its signature."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import nacl.exceptions
import nacl.signing
from msgspec import Meta

from hushgate.capture import list_folder
from hushgate.errors import SiteError
from hushgate.policy.threshold import Calibration
from hushgate.support import limits
from hushgate.support.toml_tables import Hex32

MANIFEST_FILE = "manifest.json"
SIGNATURE_FILE = "manifest.sig"
SIGNED_LABEL = b"hushgate bundle\0"
SIGNATURE_BYTES = 64

FileName = Annotated[str, Meta(pattern=r"^\w[\w.-]{0,99}\Z")]
Verdict = Literal["better", "no gain", "worse", "too few to tell"]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    kind: str
    signer: Hex32 = "0" * 64
    exported_by: str = ""
    preprocessing: dict[str, Any] = {}
    # K. The head's graph takes a mean of features, and multiplies by it.
    shots: int = 1
    # Strangers' hit counts by scheme. A site derives its threshold from them.
    calibration: dict[str, Calibration] = {}
    # Only for display: a default site's thresholds, by the number of people searched.
    thresholds: dict[str, int] = {}
    # How a face head did against the default one.
    verdict: Verdict | None = None
    data: dict[str, Any] = {}
    training: dict[str, Any] = {}
    metrics: dict[str, Any] = {}
    files: Annotated[dict[FileName, Hex32], Meta(max_length=limits.BUNDLE_FILES)] = {}


def is_bundle(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in (MANIFEST_FILE, SIGNATURE_FILE))


def check_bundle(folder: Path, signer: str | None = None) -> Manifest:
    """Verify the signature, every file and, if given, the signer. Return the manifest."""
    if not is_bundle(folder):
        raise SiteError(
            "no_bundle", f"{folder} has no {MANIFEST_FILE}.", "Name what hushgate-export wrote."
        )
    content = _read(folder, MANIFEST_FILE, limits.SETTINGS_BYTES)
    signature = _read(folder, SIGNATURE_FILE, SIGNATURE_BYTES)
    try:
        manifest = msgspec.json.decode(content, type=Manifest)
        key = nacl.signing.VerifyKey(bytes.fromhex(manifest.signer))
        key.verify(SIGNED_LABEL + content, signature)
    except (ValueError, RecursionError, msgspec.MsgspecError, nacl.exceptions.CryptoError):
        fault = "its manifest does not fit its signature, or is from a newer Hushgate"
        raise _changed(folder, fault) from None
    listed = {MANIFEST_FILE, SIGNATURE_FILE, *manifest.files}
    if extra := [path.name for path in list_folder(folder) if path.name not in listed]:
        raise _changed(folder, f"{extra[0]} was added")
    for name, expected in manifest.files.items():
        if _read(folder, name, limits.MODEL_BYTES, _sha256).hex() != expected:
            raise _changed(folder, f"{name} has changed")
    if signer not in (None, manifest.signer):
        raise SiteError(
            "other_signer",
            f"{folder} is signed by {manifest.signer}, and this site trusts only {signer}.",
            "Export it with that key. To trust another, change `signer` in site.toml.",
        )
    return manifest


def bundle_files(folder: Path, signer: str | None = None) -> dict[str, bytes]:
    names = MANIFEST_FILE, SIGNATURE_FILE, *check_bundle(folder, signer).files
    return {name: _read(folder, name, limits.MODEL_BYTES) for name in names}


def _sha256(path: Path) -> bytes:
    """Hash a file in pieces, since an unverified one may not fit in a gate's memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _read(
    folder: Path, name: str, max_bytes: int, read: Callable[[Path], bytes] = Path.read_bytes
) -> bytes:
    path = folder / name
    try:
        # Even is_file can fail: 100 characters may be too many bytes for a file's name.
        if not path.is_file():
            raise _changed(folder, f"{name} is missing")
        if path.stat().st_size > max_bytes:
            raise _changed(folder, f"{name} is too large")
        return read(path)
    except OSError as error:
        raise _changed(folder, f"{name} cannot be read ({error.strerror})") from None


def _changed(folder: Path, fault: str) -> SiteError:
    problem = f"The bundle {folder} is not as it was signed: {fault}."
    return SiteError("bundle_changed", problem, "Copy it again from where it was exported.")
