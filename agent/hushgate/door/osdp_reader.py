"""Appears to an access panel as an OSDP card reader, over the secure channel only."""

import os
import re
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import osdp

from hushgate.config.door import OsdpSettings
from hushgate.config.site import end_install_mode
from hushgate.door.faults import Fault, OnEvent
from hushgate.door.osdp_packets import CommandFinder, is_encrypted, packed, sequence
from hushgate.door.port import Port
from hushgate.errors import SiteError
from hushgate.support.clock import Clock
from hushgate.support.files import read_secret, write_private

REFRESH_SECONDS = 0.02
# Two seconds, less the time that a panel allows for a reply to arrive.
FRESH_SECONDS = 1.8
# A read that expires while its reply is being built must not cost the session.
REPLY_SECONDS = 0.1
FIRST_CONTACT_SECONDS = 10.0
REOPEN_SECONDS = 1.0
READ_BYTES = 4096
# The standard's install key, which everybody knows.
DEFAULT_KEY = bytes(range(0x30, 0x40))


class _Mailbox(osdp.Channel):
    """libosdp's channel. It holds a reply back, so that the reader decides whether it is sent."""

    def __init__(self) -> None:
        self.command = b""
        self.reply = b""

    def read(self, max_bytes: int) -> bytes:
        part, self.command = self.command[:max_bytes], self.command[max_bytes:]
        return part

    def write(self, buf: bytes) -> int:
        self.reply = bytes(buf)
        return len(buf)

    def flush(self) -> None:
        self.command = b""


@dataclass(eq=False)
class _Read:
    event: osdp.events.CardRead
    expiry: float
    reply: bytes = b""


class OsdpReader:
    """Only its own thread touches libosdp, which sees a read only while a command is answered."""

    def __init__(self, settings: OsdpSettings, folder: Path, report: OnEvent, clock: Clock) -> None:
        self.bits = settings.bits
        self._settings = settings
        self._report = report
        self._clock = clock
        self._folder = folder
        self._key_file = folder / settings.key_file
        needs_key = settings.install_mode and not os.path.lexists(self._key_file)
        self._key = None if needs_key else _read_key(self._key_file)
        if settings.install_mode and self._key:
            with suppress(SiteError):  # A gate starts on a full disk. Its next start tries again.
                end_install_mode(folder)
        self._port = Port(settings.device, settings.baud, "door.osdp.device")
        self._offline = Fault("panel_offline", report)
        self._keyless = Fault("panel_key_awaited", report)
        self._keyless.set(needs_key)
        self._finder = CommandFinder(settings.address)
        self._mailbox = _Mailbox()
        self._waiting: deque[_Read] = deque()
        self._unconfirmed: _Read | None = None
        self._last_sent: _Read | None = None
        self._online = False
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._start_afresh()
        self._thread = threading.Thread(target=self._run, name="OSDP", daemon=True)
        self._thread.start()

    def send(self, frame: Sequence[int]) -> None:
        if not self._online:
            self._report("fault", "card_not_delivered")
            return
        event = osdp.events.CardRead(data=packed(frame), bits=len(frame))
        with self._lock:
            self._waiting.append(_Read(event, self._clock.monotonic() + FRESH_SECONDS))

    def flush(self) -> None:
        with self._lock:
            self._waiting.clear()

    def close(self) -> None:
        self.flush()
        self._stop.set()
        self._thread.join()
        self._port.close()

    def _start_afresh(self) -> None:
        """Replace libosdp's device, which forgets its session and its last reply."""
        # libosdp would print to the terminal; what matters is reported as a fault.
        osdp.set_log_handler(lambda *_: None)
        self._enforcing = self._key is not None
        info = osdp.PDInfo(
            self._settings.address,
            self._mailbox,
            scbk=self._key,
            flags=[osdp.LibFlag.EnforceSecure if self._enforcing else osdp.LibFlag.InstallMode],
            baud_rate=self._settings.baud,
        )
        # Panels send LED and buzzer commands to every reader, and some mind a refusal.
        abilities = osdp.PDCapabilities(
            [
                (osdp.Capability.CardDataFormat, 1, 0),
                (osdp.Capability.LEDControl, 1, 1),
                (osdp.Capability.AudibleControl, 1, 1),
            ]
        )
        self._device = osdp.PeripheralDevice(info, abilities, osdp.LogLevel.Error, self._answer)

    def _run(self) -> None:
        patient_until = self._clock.monotonic() + FIRST_CONTACT_SECONDS
        plugged_in = True
        while not self._stop.wait(REFRESH_SECONDS if plugged_in else REOPEN_SECONDS):
            plugged_in = self._port.ready()
            command = self._finder.newest(self._port.read(READ_BYTES))
            read = self._next_read()
            if command:
                self._serve(command, read)
            else:
                self._refresh(b"")  # libosdp times a silent panel out.
            self._online = plugged_in and self._is_secure()
            if not self._online:
                self._settle(delivered=False)
            if self._online or not plugged_in:
                patient_until = 0
            self._offline.set(not self._online and self._clock.monotonic() > patient_until)

    def _is_secure(self) -> bool:
        # Until the panel sets a key, a session uses the standard's, which everybody knows.
        return self._key is not None and self._device.is_sc_active()

    def _next_read(self) -> _Read | None:
        with self._lock:
            while self._waiting and self._clock.monotonic() > self._waiting[0].expiry:
                self._waiting.popleft()
                self._report("fault", "card_not_delivered")
            return self._waiting[0] if self._waiting else None

    def _serve(self, command: bytes, read: _Read | None) -> None:
        if self._key and not self._enforcing and sequence(command) == 0:
            # Enforce the new key only now: sooner would break the session that has just set it.
            self._start_afresh()
        offered = read and self._is_secure() and self._device.submit_event(read.event)
        reply = self._refresh(command)
        taken = offered and not self._device.flush_events()
        if (sent := self._unconfirmed) and sequence(command) != sequence(sent.reply):
            # A panel moves on to the next number only when it has the reply before.
            moved_on = sequence(command) == sequence(sent.reply) % 3 + 1
            self._settle(delivered=moved_on and self._is_secure())
        if read and taken and reply:
            self._mark_sent(read, reply)
        if self._is_late_or_unencrypted(reply):
            # libosdp repeats a missed reply for as long as it is asked; a new session has none.
            self._start_afresh()
        elif reply:
            self._port.write(reply)

    def _refresh(self, command: bytes) -> bytes:
        self._mailbox.command, self._mailbox.reply = command, b""
        self._device.ctx.refresh()
        while not self._device.command_queue.empty():
            self._device.command_queue.get()
        return self._mailbox.reply

    def _mark_sent(self, read: _Read, reply: bytes) -> None:
        self._settle(delivered=False)
        read.reply = reply
        self._unconfirmed = self._last_sent = read
        with self._lock:
            if read in self._waiting:
                self._waiting.remove(read)

    def _is_late_or_unencrypted(self, reply: bytes) -> bool:
        """Return True if the reply holds a card that is too old, or is not encrypted."""
        read = self._last_sent
        if not read or reply != read.reply:
            return False
        return self._clock.monotonic() > read.expiry + REPLY_SECONDS or not is_encrypted(reply)

    def _settle(self, delivered: bool) -> None:
        if self._unconfirmed and not delivered:
            self._report("fault", "card_not_delivered")
        self._unconfirmed = None

    def _answer(self, command: Any) -> Any:
        if isinstance(command, osdp.commands.Keyset):
            self._take_key(bytes(command.data))
        if isinstance(command, osdp.commands.Comset):
            # An address set over the wire would be forgotten at the next start.
            raise osdp.NakError
        if isinstance(command, osdp.commands.Status):
            # Tamper and power are both normal, and there are no inputs or outputs.
            sizes = {osdp.StatusReportType.Local: 2, osdp.StatusReportType.Reader: 1}
            return osdp.commands.Status(type=command.type, report=bytes(sizes.get(command.type, 0)))
        return None

    def _take_key(self, key: bytes) -> None:
        """Accept the first key, and only once it is on disk."""
        if self._key:
            raise osdp.NakError
        if not _save_first_key(self._folder, self._key_file, key):
            self._report("fault", "panel_key_not_saved")
            raise osdp.NakError
        self._key = key
        self._keyless.set(False)


def _read_key(path: Path) -> bytes:
    text = read_secret(path, "door.osdp.key_file").strip()
    key = bytes.fromhex(text.decode()) if re.fullmatch(rb"[0-9A-Fa-f]{32}", text) else None
    if key is None or _is_weak(key):
        raise SiteError(
            "bad_settings",
            "The file that `door.osdp.key_file` names must hold a random key of 32 hex digits.",
            "Make one with `openssl rand -hex 16`, and give the panel the same.",
        )
    return key


def _save_first_key(folder: Path, path: Path, key: bytes) -> bool:
    """Return True once the key is on disk. A weak key is refused, and no file is replaced."""
    if _is_weak(key) or os.path.lexists(path):
        return False
    try:
        end_install_mode(folder)  # First, so that no kill leaves it on beside a key.
        write_private(path, f"{key.hex()}\n".encode())
    except SiteError:
        return False
    return True


def _is_weak(key: bytes) -> bool:
    return key == DEFAULT_KEY or len(set(key)) == 1
