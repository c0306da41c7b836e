"""Finds cameras and readers by their names in /dev and /sys. It opens none of them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Vendor and product of the USB readers whose libfprint driver is known to give images.
FINGER_READERS = {
    ("05ba", "0007"): "uru4000",
    ("05ba", "0008"): "uru4000",
    ("05ba", "000a"): "uru4000",
    ("045e", "00bd"): "uru4000",
    ("0483", "2015"): "upektc",
    ("147e", "3001"): "upektc",
    ("147e", "2020"): "upektc_img",
}


@dataclass(frozen=True)
class FoundDevice:
    """`modality` is None for what may be something else, such as the installer's keyboard."""

    source: str
    description: str
    modality: str | None = None


def find_devices(root: Path) -> list[FoundDevice]:
    def links(folder: str, pattern: str) -> list[str]:
        return [f"{folder}/{one.name}" for one in sorted((root / folder.lstrip("/")).glob(pattern))]

    cameras = links("/dev/v4l/by-id", "*-video-index0")
    adapters, keyboards = links("/dev/serial/by-id", "*"), links("/dev/input/by-id", "*-event-kbd")
    return [
        *(FoundDevice(f"camera:{one}", "camera", "face") for one in cameras),
        *(FoundDevice(f"fprint:{one}", "fingerprint reader", "finger") for one in _drivers(root)),
        *(
            FoundDevice(f"r30x:{one}", "serial adapter, perhaps to a finger module")
            for one in adapters
        ),
        *(FoundDevice(f"keypad:{one}", "card reader, keypad or keyboard") for one in keyboards),
    ]


def _drivers(root: Path) -> Iterator[str]:
    for folder in sorted((root / "sys/bus/usb/devices").glob("*")):
        with suppress(OSError, KeyError):
            vendor, product = ((folder / one).read_text() for one in ("idVendor", "idProduct"))
            yield FINGER_READERS[vendor.strip(), product.strip()]
