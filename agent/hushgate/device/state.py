"""What a device must remember across restarts to apply its rules: its clock, and wrong guesses."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path

import msgspec

from hushgate.crypto.identity import UNREADABLE
from hushgate.crypto.keys import SiteKey
from hushgate.door_control.state import DoorReport
from hushgate.errors import SiteError
from hushgate.policy.retention import Run
from hushgate.policy.throttle import FREE_FAILURES, Failures
from hushgate.policy.timekeeping import KioskTime
from hushgate.records.people import Person
from hushgate.support.clock import Clock
from hushgate.support.files import locked_folder, write_private
from hushgate.support.formats import FORMAT, PLAIN_FORMAT
from hushgate.support.paths import STATE_FILE
from hushgate.support.sqlite import require_no_swap

PURPOSE = b"state"


class State(msgspec.Struct):
    latest_time: datetime | None = None
    kiosk_time: KioskTime | None = None  # A paired gate's, carried forward from its last update.
    last_purge: datetime | None = None
    purges: list[Run] = []
    # Set by a restore, which may bring back an end that had been corrected. A purge clears it.
    restarts_grace: bool = False
    failures: dict[str, Failures] = {}  # By person ID.
    # A hash of the rules that were last in force, and whether any of them ever had a group.
    rules: str | None = None
    had_groups: bool = False
    # For the group that the door's schedule waits for, the day on which a member last came in.
    arrivals: dict[str, date] = {}
    # What the gate last said of its door. It stands only while the gate runs.
    door: DoorReport | None = None
    last_backup: datetime | None = None
    # From a kiosk's health watch: the reason and door of each alarm that it has raised, the IDs of
    # the gates that do not answer, and for each gate that lacks a change, what it holds since when.
    alarms: list[tuple[str, str | None]] = []
    silent_gates: frozenset[str] = frozenset()
    behind: dict[str, tuple[int, datetime]] = {}
    output_faults: frozenset[str] = frozenset()  # Of the watch's own broker connection and hook.


class _Envelope(msgspec.Struct):
    format: int
    sealed: bytes


class StateFile:
    def __init__(self, folder: Path, key: SiteKey) -> None:
        self._path, self._key = folder / STATE_FILE, SiteKey(key.tag("hushgate state key"))

    def read(self) -> State:
        try:
            return self._decode(self._path.read_bytes(), FORMAT)
        except FileNotFoundError:
            return State()
        except (OSError, SiteError, *UNREADABLE):
            raise SiteError(
                "state_damaged",
                f"Cannot read {self._path}.",
                "Check the clock, then delete the file; that also ends every lock-out.",
            ) from None

    def read_as(self, version: int) -> State | None:
        """Return None unless the file has this format and is whole. A disk's fault is raised."""
        with suppress(FileNotFoundError, SiteError, *UNREADABLE):
            return self._decode(self._path.read_bytes(), version)
        return None

    def write(self, state: State) -> None:
        require_no_swap(self._path.parent)
        sealed = self._key.wrap(msgspec.json.encode(state), PURPOSE)
        write_private(self._path, msgspec.json.encode(_Envelope(FORMAT, sealed)))

    @contextmanager
    def editing(self) -> Iterator[State]:
        with locked_folder(self._path.parent):
            state = self.read()
            yield state
            self.write(state)

    def _decode(self, content: bytes, version: int) -> State:
        if version == PLAIN_FORMAT:
            if "sealed" in msgspec.json.decode(content, type=dict):
                raise ValueError
            return msgspec.json.decode(content, type=State)
        sealed = msgspec.json.decode(content, type=_Envelope).sealed
        # Also because base64 has bits that decoding ignores.
        if msgspec.json.encode(_Envelope(version, sealed)) != content:
            raise ValueError
        return msgspec.json.decode(self._key.unwrap(sealed, PURPOSE), type=State)


class Lockouts:
    """Counts a person's wrong keypad codes and PINs."""

    def __init__(self, state: StateFile, clock: Clock) -> None:
        self._state, self._clock = state, clock

    def count_attempt(self, person: Person) -> bool:
        """Count a failure in advance, so that cutting the power does not make a guess free.

        Return False, and count none, if they are locked out.
        """
        with self._state.editing() as state:
            failures, now = _failures_of(person, state), self._clock.whole_seconds()
            if failures and failures.blocks(now):
                return False
            count = failures.count + 1 if failures else 1
            state.failures[person.id] = Failures(count, now, person.lockout_resets)
        return True

    def has_too_many_failures(self, person: Person) -> bool:
        """Return True if their last failure began a lock-out."""
        failures = _failures_of(person, self._state.read())
        return failures is not None and failures.count >= FREE_FAILURES

    def is_locked_out(self, person: Person) -> bool:
        failures = _failures_of(person, self._state.read())
        return failures is not None and failures.blocks(self._clock.whole_seconds())

    def reset_failures(self, person_id: str) -> None:
        with self._state.editing() as state:
            state.failures.pop(person_id, None)


def _failures_of(person: Person, state: State) -> Failures | None:
    failures = state.failures.get(person.id)
    return failures if failures and failures.resets == person.lockout_resets else None
