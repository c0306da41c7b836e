"""A serial port that never blocks, and comes back after it is unplugged."""

import os
import termios
from contextlib import suppress

from hushgate.errors import SiteError
from hushgate.support.extras import missing_extra


class Port:
    def __init__(self, device: str, baud: int, setting: str) -> None:
        try:
            import serial
        except ImportError:
            raise missing_extra("serial") from None
        self._serial = serial.Serial(baudrate=baud, timeout=0, exclusive=True)
        self._serial.port = device
        # An absent port may be plugged in later. One that exists and will not open is an error.
        if not self.ready() and os.path.exists(device):
            raise SiteError(
                "bad_port",
                f"Cannot open {device}, which `{setting}` names.",
                "Check that it is a serial port, that this user is in its group, "
                "and that no other program holds it.",
            )

    def ready(self) -> bool:
        if not self._serial.is_open:
            with suppress(OSError, ValueError, termios.error):
                self._serial.open()
        return self._serial.is_open

    def read(self, size: int) -> bytes:
        try:
            return self._serial.read(size)
        except OSError:
            self.close()
            return b""

    def write(self, data: bytes) -> bool:
        # pyserial's own write waits or spins while the port's buffer is full.
        try:
            return os.write(self._serial.fileno(), data) == len(data)
        except OSError:
            self.close()
            return False

    def close(self) -> None:
        if self._serial.is_open:
            # Unsent bytes would make closing wait, and could reach the panel late.
            with suppress(OSError, termios.error):
                if self._serial.out_waiting:
                    self._serial.reset_output_buffer()
            self._serial.close()
