"""The published face models, and their download. This is Hushgate's only use of the internet."""

import hashlib
import os
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from hushgate.errors import SiteError
from hushgate.support.files import locked_folder, write_private

HUB = "https://huggingface.co"
_MINIVISION = (
    "https://raw.githubusercontent.com/minivision-ai/Silent-Face-Anti-Spoofing/"
    "b6d5f04ad78778917853b25c778acef6d5626d15/resources/anti_spoof_models"
)
_OPENCV_ZOO = (
    "https://github.com/opencv/opencv_zoo/raw/1091fb94a6cb8c3647a23d5cf938abe25eb2dfeb/models"
)

# A download fails if any one chunk takes longer than this.
STALL_SECONDS = 6.0
CHUNK_BYTES = 2**14
# How often a name is looked up, if the name server says to try again.
LOOKUPS = 3
TOO_SLOW = "the server did not answer in time"


@dataclass(frozen=True)
class PublishedModel:
    folder_urls: tuple[str, ...]  # The first is a fixed revision.
    file: str
    sha256: str
    size: int
    licence: str


YUNET = PublishedModel(
    (
        f"{HUB}/opencv/face_detection_yunet/resolve/3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
        f"{HUB}/opencv/face_detection_yunet/resolve/main",
    ),
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    232_589,
    "MIT",
)
SFACE = PublishedModel(
    (f"{_OPENCV_ZOO}/face_recognition_sface", f"{HUB}/opencv/face_recognition_sface/resolve/main"),
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    10_667_852,
    "Apache-2.0",
)
MINIFASNET_V2 = PublishedModel(
    (_MINIVISION,),
    "2.7_80x80_MiniFASNetV2.pth",
    "a5eb02e1843f19b5386b953cc4c9f011c3f985d0ee2bb9819eea9a142099bec0",
    1_849_453,
    "Apache-2.0",
)
MINIFASNET_V1SE = PublishedModel(
    (_MINIVISION,),
    "4_0_0_80x80_MiniFASNetV1SE.pth",
    "84ee1d37d96894d5e82de5a57df044ef80a58be2b218b5ed7cdfd875ec2f5990",
    1_856_130,
    "Apache-2.0",
)

RECOGNITION_MODELS = (YUNET, SFACE)
LIVENESS_MODELS = (MINIFASNET_V2, MINIFASNET_V1SE)


class _FetchError(Exception):
    """Says why a file did not arrive."""


def download_folder() -> Path:
    # Not models/face, where sites have pinned the float SFace.
    return platformdirs.user_data_path("hushgate") / "models" / "face-2"


def download_face_models(
    announce: Callable[[str], None], models: Sequence[PublishedModel] = RECOGNITION_MODELS
) -> Path:
    """Return the folder that holds the models, fetching any that is missing or damaged."""
    folder = download_folder()
    missing = [model for model in models if not _is_intact(folder / model.file, model)]
    for place, model in enumerate(missing):
        # Made first, so that it is there for files that are brought by hand.
        with locked_folder(folder):
            try:
                write_private(folder / model.file, _fetch_from_any(model, announce))
            except _FetchError as error:
                raise _failure(str(error), missing[place:], folder) from None
    return folder


def _urls(model: PublishedModel) -> list[str]:
    if mirror := os.environ.get("HUSHGATE_MIRROR"):
        return [f"{mirror.rstrip('/')}/{model.file}"]
    hub = (os.environ.get("HF_ENDPOINT") or HUB).rstrip("/")
    return [f"{folder.replace(HUB, hub)}/{model.file}" for folder in model.folder_urls]


def _fetch_from_any(model: PublishedModel, announce: Callable[[str], None]) -> bytes:
    causes = []
    for url in _urls(model):
        host = url.partition("//")[2].partition("/")[0].rpartition("@")[2]
        announce(
            f"Downloading {model.file} ({model.size / 1e6:.1f} MB, {model.licence}) from {host}"
        )
        try:
            return _fetch(url, model)
        except _FetchError as error:
            causes.append(str(error))
    raise _FetchError(", and then ".join(dict.fromkeys(causes)))


def _is_slow_lookup(error: BaseException | None) -> bool:
    if isinstance(error, socket.gaierror):
        return error.errno == socket.EAI_AGAIN
    return error is not None and _is_slow_lookup(error.__cause__ or error.__context__)


def _fetch(url: str, model: PublishedModel, lookups: int = LOOKUPS) -> bytes:
    import httpx  # Slow to import, and only `init` needs it.

    try:
        with httpx.stream(
            "GET",
            url,
            headers={"Accept-Encoding": "identity"},
            follow_redirects=True,
            timeout=STALL_SECONDS,
            # The system's authorities, and not httpx's own list: a proxy's is installed there.
            verify=ssl.create_default_context(),
        ) as answer:
            if not answer.is_success:
                raise _FetchError(f"HTTP {answer.status_code}")
            content = _read(answer.iter_raw(), model.size)
    except httpx.TimeoutException:
        raise _FetchError(TOO_SLOW) from None
    except (httpx.NetworkError, httpx.ProxyError, httpx.UnsupportedProtocol, ImportError) as error:
        if lookups > 1 and _is_slow_lookup(error):
            return _fetch(url, model, lookups - 1)
        raise _FetchError(str(error).rstrip(".")) from None  # A SOCKS proxy gives the ImportError.
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise _FetchError(type(error).__name__) from None  # Its text may quote a password.
    if hashlib.sha256(content).hexdigest() != model.sha256:
        raise _FetchError("what arrived does not have the pinned sha256")
    return content


def _read(pieces: Iterable[bytes], size: int) -> bytes:
    """Stop after `size` bytes. Give up on a trickle, which httpx's time-out would not notice."""
    content, deadline = bytearray(), time.monotonic() + STALL_SECONDS
    for piece in pieces:
        if time.monotonic() > deadline:
            raise _FetchError(TOO_SLOW)
        if len(content) % CHUNK_BYTES + len(piece) >= CHUNK_BYTES:
            deadline = time.monotonic() + STALL_SECONDS
        content += piece
        if len(content) > size:
            break
    return bytes(content)


def _failure(cause: str, missing: Sequence[PublishedModel], folder: Path) -> SiteError:
    lines = [f"Could not download {missing[0].file}: {cause}. These files are needed:"]
    for model in missing:
        lines += [f"  {model.folder_urls[0]}/{model.file}", f"    sha256 {model.sha256}"]
        if os.path.lexists(folder / model.file):
            lines[-1] += " (the copy that is there has another)"
    lines.append("The download failed.")
    hint = f"Fetch those files elsewhere, put them in {folder} and try again."
    return SiteError("download_failed", "\n".join(lines), hint)


def _is_intact(path: Path, model: PublishedModel) -> bool:
    try:
        if path.stat().st_size != model.size:
            return False
        return hashlib.sha256(path.read_bytes()).hexdigest() == model.sha256
    except OSError:
        return False
