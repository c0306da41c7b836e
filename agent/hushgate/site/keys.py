"""Seals, rotates and re-arms the site key, and backs up and restores a kiosk."""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from hushgate.backup.nightly import renew_passphrase
from hushgate.backup.restore import Restoration, opening_backup, restore
from hushgate.backup.save import Backup, count_as_backed_up, save
from hushgate.config.site import read_settings
from hushgate.crypto.custody import (
    Choice,
    Custody,
    Passphrase,
    Sealing,
    has_key,
    move_to,
    read_custody,
    reseal,
)
from hushgate.crypto.custody.key_files import clear_latch, hand_to_owner, is_latched, tamper_error
from hushgate.crypto.custody.move import retire
from hushgate.crypto.custody.sealed import present_lock, unseal_key
from hushgate.crypto.keys import SiteKey, new_key
from hushgate.device import set_aside
from hushgate.device.context import DeviceContext
from hushgate.device.rewriting import rekey, settle
from hushgate.site.base import SiteBase
from hushgate.store import Store
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.files import locked_folder
from hushgate.support.paths import STORE_FILE, PathLike, site_folder
from hushgate.support.text import ignore
from hushgate.sync.gates import paired_gates
from hushgate.sync.handover import prepare_handover, require_gates_heard


@dataclass(frozen=True)
class Rotation:
    """`gates` are the doors that must now sync. A key in a file has no recovery code."""

    identity: str
    gates: tuple[str, ...]
    recovery_code: str | None = field(repr=False)
    notes: tuple[str, ...] = ()
    # The new one, if `setup` has given this kiosk nightly backups.
    backup_passphrase: str | None = field(default=None, repr=False)


class KeyMethods(SiteBase):
    def key_custody(self) -> Custody:
        """Return who keeps the site key, and what that protects."""
        return read_custody(self.folder)

    @staticmethod
    def custody_of(folder: PathLike | None) -> Custody:
        """Return the same for a site that is not open. Nothing is unsealed."""
        read_settings(site_folder(folder))
        return read_custody(site_folder(folder))

    def seal_key(
        self, custody: str, *, show_code: Callable[[str], None] = ignore, **settings: Any
    ) -> Sealing:
        """Move the key to "state", "passphrase", "systemd", "tpm", "tang", "drive" or "file".

        The settings are the fields of `Choice`. `show_code` hears the new recovery code before
        the move takes effect, and stops it by raising. To recover, open with `recovery_code=`.
        """

        def check_key() -> None:
            # After a rotation by another process, sealing the old key would destroy the new one.
            settle(self.folder)
            with closing(Store(self.folder / STORE_FILE, self.key)) as store:
                store.hashing_keys()

        settings |= {key: os.fspath(one) for key, one in settings.items() if isinstance(one, Path)}
        choice = Choice(custody, **settings)
        sealing = move_to(self.folder, self.key, choice, show_code, check_key)
        self.device.changes.record(f"key_to_{custody}")
        hand_to_owner(self.events.path)
        return replace(sealing, notes=(*sealing.notes, *self._cover_set_aside()))

    def rotate_key(
        self,
        *,
        passphrase: Passphrase | None = None,
        show_code: Callable[[str], None] = ignore,
        show_backup_passphrase: Callable[[str], None] = ignore,
    ) -> Rotation:
        """Give this kiosk a new site key and identity, under the same custody.

        `passphrase` is the new one, if one seals the key. Gates follow at their next sync.
        After a restore it is refused until each gate has been heard from, or unpaired.
        """
        kiosk, key = self._kiosk, SiteKey(new_key())
        doors = tuple(gate.door for gate in paired_gates(kiosk.store))
        require_gates_heard(kiosk.store)
        code: str | None = None
        nightly: str | None = None
        notes: list[str] = []

        def prepare(store: Store) -> None:
            nonlocal nightly
            nightly = renew_passphrase(store)
            notes.extend(set_aside.prepare_rotation(self.folder, kiosk.key, key))
            prepare_handover(store, kiosk.store.identity)
            kiosk.changes.keep_in(store, "key_rotated")

        def keep_key(staging: Path) -> None:
            nonlocal code
            code = reseal(self.folder, staging, key, passphrase, show_code)
            if nightly:  # Now, so that no backup is made under one that nobody saw.
                show_backup_passphrase(nightly)

        kiosk.close()
        old = present_lock(self.folder)
        rekey(self.folder, kiosk.key, key, prepare, keep_key)
        notes += retire(old, self.folder)
        self._attach(DeviceContext(self.folder, None, code, kiosk.clock))
        notes += self._cover_set_aside()
        return Rotation(self.store.identity.id, doors, code, tuple(dict.fromkeys(notes)), nightly)

    def _cover_set_aside(self) -> list[str]:
        with locked_folder(self.folder):
            set_aside.discard_unfinished_restore(self.folder)
            return set_aside.cover(self.folder, self.key)

    @staticmethod
    def rearm(
        folder: PathLike | None,
        *,
        passphrase: Passphrase | None = None,
        clock: Clock = SYSTEM_CLOCK,
    ) -> bool:
        """Let a site open again after a tamper alarm. Return False if there was none."""
        folder = site_folder(folder)
        read_settings(folder)
        if not is_latched(folder):
            return False
        if not has_key(folder):
            raise tamper_error(folder)
        passphrase = cache(passphrase) if callable(passphrase) else passphrase
        unseal_key(folder, passphrase)  # Only someone who can unseal the key may re-arm.
        clear_latch(folder)
        with closing(DeviceContext(folder, passphrase, None, clock)) as device:
            device.changes.record("tamper_rearmed")
            hand_to_owner(device.events.path)
        return True

    def backup(self, file: PathLike, passphrase: Passphrase, *, replace: bool = False) -> Backup:
        """Write one encrypted file. Enrolment, sync and a gate may all run meanwhile."""
        made = save(self._kiosk, Path(file), passphrase, replace=replace)
        self.count_as_backed_up()
        return made

    def count_as_backed_up(self) -> None:
        """Record that a backup has reached its keeper, so that none is overdue."""
        count_as_backed_up(self.device)

    def open_backup(self, passphrase: Passphrase) -> tuple[Backup, BinaryIO]:
        """Return a backup as an open file that has no name left. The log records it.

        Call `count_as_backed_up` once all of it has been handed over.
        """
        day = self.device.clock.now().astimezone(self.timezone).date()
        # A backup is checked by reading it back, so it needs a file. That file is encrypted.
        with tempfile.TemporaryDirectory(prefix="hushgate-") as folder:
            path = Path(folder, f"hushgate-{day}.backup")
            made = save(self._kiosk, path, passphrase, replace=False)
            # It holds the site key, so it is logged. A broken log must not stop a backup, though.
            with self.device.changes.changing(must_log=False) as note:
                note("backup_downloaded")
            return made, Path(made.file).open("rb")

    @staticmethod
    def restore(
        file: PathLike,
        folder: PathLike | None,
        passphrase: Passphrase,
        *,
        replace: bool = False,
        revocations_from: Sequence[PathLike] = (),
        show_code: Callable[[str], None] = ignore,
        trust_gate: Callable[[str], bool] = lambda door: True,
        custody: Choice | None = None,
        clock: Clock = SYSTEM_CLOCK,
    ) -> Restoration:
        """Make `folder` the site again. It has a new `recovery_code`.

        With no `custody`, a key that had a stronger one than the state folder is sealed by
        `passphrase`.
        `trust_gate` is asked about each gate that would come back. False unpairs it as stolen.
        """
        folder = site_folder(folder)
        with opening_backup(Path(file), folder, passphrase, replace=replace) as backup:
            sources = list(map(Path, revocations_from))
            return restore(backup, folder, sources, show_code, trust_gate, clock, custody)
