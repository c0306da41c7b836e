"""Entries from a keyboard-style card reader, scanner or keypad: a Linux input device, or `-`."""

import errno
import fcntl
import os
import select
import struct
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from hushgate.errors import SiteError, UsageError
from hushgate.support.clock import SYSTEM_CLOCK, Clock

ENDS, ESCAPE, BACKSPACE = "\r\n#", "\0", "\b"
MAX_CHARACTERS = 128
# Half an entry must not join the next person's.
IDLE_SECONDS = 10
PREFIX = "keypad:"
INPUT_EVENT = struct.Struct("llHHi")
SYNC_EVENT, KEY_EVENT = 0, 1
# SYN_DROPPED: the kernel's queue overflowed, and it threw away what was in it.
DROPPED = 3
# EVIOCGRAB: without it, what people type also reaches the console.
GRAB = 0x40044590
# EVIOCSCLOCKID: without it, events are stamped by the wall clock, which can be set back.
SET_CLOCK = 0x400445A0
# CLOCK_BOOTTIME, which also runs while the machine is suspended.
BOOT_CLOCK = 7
SHIFTS = (42, 54)
# Linux key codes, by the first code of each run. \0 is Escape.
_RUNS = {1: "\0001234567890-=\b\tQWERTYUIOP[]\n", 30: "ASDFGHJKL;'`", 43: "\\ZXCVBNM,./", 55: "*"}
_RUNS |= {71: "789-456+1230.", 96: "\n", 98: "/", 117: "=", 121: ",", 0x200: "0123456789*#ABCD"}
KEYS = {first + at: key for first, run in _RUNS.items() for at, key in enumerate(run)}
SHIFTED = {"3": "#", "8": "*", ";": ":", "=": "+"}
MAX_WAITING = 4096
POLL_SECONDS = 0.1
CLOSE_SECONDS = 1.0


@dataclass(frozen=True)
class KeypadEntry:
    """A card number, a badge or a code. `arrived` is when its last key came, in monotonic time."""

    text: str = field(repr=False)
    arrived: float


class _Typing:
    """Joins typed characters into entries, and drops any entry that is not whole."""

    def __init__(self) -> None:
        self._text, self._spoilt, self._last_key = "", False, float("-inf")
        self._lost = 0

    def press(self, key: str, when: float) -> KeypadEntry | None:
        """Add a character, and return the entry if that ends a whole one."""
        if when - self._last_key > IDLE_SECONDS:
            self.clear()
        self._last_key = when
        if key in ENDS or key == ESCAPE:
            text = self._text
            self.clear()
            return KeypadEntry(text, when) if text and key != ESCAPE else None
        if self._spoilt:
            return None
        if key == BACKSPACE:
            self._text = self._text[:-1]
        elif len(self._text) < MAX_CHARACTERS:
            self._text += key
        else:
            self.spoil(when)
        return None

    def spoil(self, when: float) -> None:
        """Count this entry as lost, and ignore the rest of it, which could be another card."""
        self._text, self._spoilt, self._last_key = "", True, when
        self._lost += 1

    def clear(self) -> None:
        self._text, self._spoilt = "", False

    def take_lost(self) -> int:
        """Return how many entries were spoilt since the last call."""
        lost, self._lost = self._lost, 0
        return lost


class Keypad:
    """Reads on a thread of its own, so that an entry is timed even while the caller is busy."""

    def __init__(self, source: str, clock: Clock = SYSTEM_CLOCK) -> None:
        self.label = source
        self._clock = clock
        self._path = source.removeprefix(PREFIX)
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=source, daemon=True)
        self._entries: deque[KeypadEntry] = deque(maxlen=MAX_WAITING)
        self._typing, self._shifted = _Typing(), False
        self._overflowed, self._ended = 0, False
        self._fault: str | None = None
        self._unreported: str | None = None

    def listen(self) -> None:
        """Start to read and time entries, if that has not begun."""
        with self._changed:
            if self._thread.ident is None and not self._closing.is_set():
                self._thread.start()

    def next_entry(self, timeout: float) -> KeypadEntry | None:
        """Return the oldest entry that waits, or None if the time runs out.

        Once none waits, raises SiteError while the device is away, and EOFError if standard input
        has ended.
        """
        with self._changed:
            self.listen()
            self._changed.wait_for(self._has_news, timeout)
            if self._closing.is_set():
                raise UsageError("source_closed", f"{self.label} is closed.", "Open it again.")
            if self._entries:
                return self._entries.popleft()
            if cause := self._unreported or self._fault:
                self._unreported = None
                problem = f"Cannot read {self.label}: {cause}."
                raise SiteError("keypad_gone", problem, "Check its cable and permissions.")
            if self._ended:
                raise EOFError
            return None

    def take_lost(self) -> int:
        """Return how many entries were dropped since the last call.

        The kernel does not say how much it threw away, so each of its overflows counts as one.
        """
        with self._changed:
            overflowed, self._overflowed = self._overflowed, 0
            return overflowed + self._typing.take_lost()

    def close(self) -> None:
        """Release the device. Entries that still wait count as lost."""
        with self._changed:
            self._closing.set()
            self._overflowed += len(self._entries)
            self._entries.clear()
            self._changed.notify_all()
        if self._thread.is_alive():
            self._thread.join(CLOSE_SECONDS)

    def _has_news(self) -> bool:
        faulty = self._fault or self._unreported
        return bool(self._entries or faulty or self._ended or self._closing.is_set())

    def _run(self) -> None:
        while not self._closing.is_set() and not self._ended:
            try:
                self._read_until_closed()
            except Exception as error:  # A dead thread would look like a keypad that nobody uses.
                cause = error.strerror if isinstance(error, OSError) else None
                with self._changed:
                    self._typing.clear()
                    self._shifted = False
                    # Reported once even if the device is back before anyone asks.
                    self._fault = self._unreported = cause or type(error).__name__
                    self._changed.notify_all()
                self._closing.wait(POLL_SECONDS)

    def _read_until_closed(self) -> None:
        is_text = self._path == "-"
        handle = os.dup(0) if is_text else os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            stamped_by = time.CLOCK_REALTIME if is_text else _claim(handle)
            while not self._closing.is_set() and not self._ended:
                content = None
                if select.select([handle], [], [], POLL_SECONDS)[0]:
                    content = os.read(handle, 256 * INPUT_EVENT.size)
                now = self._clock.monotonic()
                with self._changed:
                    if content is not None and is_text:
                        self._take_text(content, now)
                    elif content is not None:
                        self._take_events(content, now, time.clock_gettime(stamped_by))
                    self._fault = None
                    self._changed.notify_all()
        finally:
            os.close(handle)

    def _take_text(self, content: bytes, now: float) -> None:
        self._ended = not content
        for key in content.decode("ascii", "replace"):
            self._press(key, now)

    def _take_events(self, content: bytes, now: float, kernel_now: float) -> None:
        if not content or len(content) % INPUT_EVENT.size:
            raise OSError(errno.ENODEV, "it is not an input device")
        for seconds, microseconds, kind, code, pressed in INPUT_EVENT.iter_unpack(content):
            stamp = seconds + microseconds / 1e6
            when = now - max(kernel_now - stamp, 0) if stamp else now
            if kind == SYNC_EVENT and code == DROPPED:
                self._typing.spoil(when)
                self._shifted = False  # Its release may be among what was lost.
            elif kind == KEY_EVENT and code in SHIFTS:
                self._shifted = bool(pressed)
            elif kind == KEY_EVENT and pressed == 1 and code in KEYS:
                key = KEYS[code]
                self._press(SHIFTED.get(key, key) if self._shifted else key, when)

    def _press(self, key: str, when: float) -> None:
        if entry := self._typing.press(key, when):
            if len(self._entries) == MAX_WAITING:
                self._overflowed += 1
            self._entries.append(entry)


def _claim(handle: int) -> int:
    """Take an input device for this process alone, and return the clock that stamps its events."""
    try:
        fcntl.ioctl(handle, SET_CLOCK, struct.pack("i", BOOT_CLOCK))
        fcntl.ioctl(handle, GRAB, 1)
    except OSError as error:
        if error.errno != errno.ENOTTY:
            raise
        return time.CLOCK_REALTIME  # A pipe passes on events as the kernel stamps them by default.
    return BOOT_CLOCK
