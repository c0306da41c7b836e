"""A relay and a finger reader for a gate that runs as a unit. Run it to plug the reader in."""

import os
from pathlib import Path

import cv2
from gpiozero.pins.mock import MockFactory, MockPin

from tests.simulators.r30x import SimulatedReader


class KeptPin(MockPin):
    """Its level is a file, which outlives a killed process as a real pin's can."""

    def _set_state(self, value):
        super()._set_state(value)
        Path("/dev/shm/relay").write_text(str(int(value)))


class KeptPins(MockFactory):
    def __init__(self):
        super().__init__(pin_class=KeptPin)


if __name__ == "__main__":
    with SimulatedReader() as reader:
        port = Path(reader.source.removeprefix("r30x:")).resolve()
        port.chmod(0o666)
        os.mkfifo("/run/touches")
        Path("/run/reader").symlink_to(port)
        while True:
            picture = Path("/run/touches").read_text().strip()
            reader.touch(cv2.imread(picture, cv2.IMREAD_GRAYSCALE)[36:324, 16:272].copy())
