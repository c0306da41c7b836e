"""`Site`'s methods for its key and its backups."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from hushgate.config.site import read_settings
from hushgate.crypto.custody import Custody, Passphrase, read_custody
from hushgate.crypto.custody.passphrase import ask
from hushgate.device.context import DeviceContext
from hushgate.site.base import SiteBase
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.paths import PathLike, site_folder
from hushgate.support.text import ignore

if TYPE_CHECKING:
    from hushgate.backup.restore import Restoration
    from hushgate.backup.save import Backup
    from hushgate.crypto.custody import Sealing
    from hushgate.site.key_rotation import Rotation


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
        self,
        custody: str,
        *,
        passphrase: Passphrase | None = None,
        with_key: str | None = None,
        tpm_device: PathLike | None = None,
        tang_url: str | None = None,
        tang_thumbprint: str | None = None,
        drive: PathLike | None = None,
        show_code: Callable[[str], None] = ignore,
    ) -> Sealing:
        """Move the key to "file", "passphrase", "systemd", "tpm", "tang" or "drive".

        `passphrase` is the new one. `show_code` hears the new recovery code before the move takes
        effect, and stops it by raising. To recover, open the site with `recovery_code=` first.
        With no `tang_thumbprint` the server is trusted on first use. `drive` is a folder on it.
        """
        from hushgate.crypto.custody import Choice
        from hushgate.site import key_custody

        tpm, drive = (None if one is None else os.fspath(one) for one in (tpm_device, drive))
        choice = Choice(custody, passphrase, with_key, tpm, tang_url, tang_thumbprint, drive)
        return key_custody.seal(self.device, choice, show_code)

    def rotate_key(
        self, *, passphrase: Passphrase | None = None, show_code: Callable[[str], None] = ignore
    ) -> Rotation:
        """Give this kiosk a new site key and identity, under the same custody.

        `passphrase` is the new one, if one seals the key. Gates follow at their next sync.
        """
        from hushgate.site.key_rotation import rotate

        rotation = rotate(self._kiosk, passphrase, show_code)
        self._attach(DeviceContext(self.folder, None, rotation.recovery_code, self.device.clock))
        return rotation

    def backup(self, file: PathLike, passphrase: Passphrase, *, replace: bool = False) -> Backup:
        """Write one encrypted file. Enrolment, sync and a gate may all run meanwhile."""
        from hushgate.backup.save import BackupSource, save

        kiosk = self._kiosk
        source = BackupSource(
            kiosk.folder, kiosk.key, kiosk.store, kiosk.events, kiosk.state, kiosk.config
        )
        now = kiosk.clock.whole_seconds()
        return save(source, Path(file), partial(ask, passphrase), now, replace=replace)

    def open_backup(self, passphrase: Passphrase) -> tuple[Backup, BinaryIO]:
        """Return a backup as an open file that has no name left. The log records it."""
        from hushgate.site.backup_download import open_backup

        return open_backup(self.device, lambda file: self.backup(file, passphrase))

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
        clock: Clock = SYSTEM_CLOCK,
    ) -> Restoration:
        """Make `folder` the site again. A key that was sealed is sealed by `passphrase`.

        `trust_gate` is asked about each gate that would come back. False unpairs it as stolen.
        """
        from hushgate.backup.restore import restore

        return restore(
            Path(file),
            site_folder(folder),
            partial(ask, passphrase),
            replace=replace,
            revocations_from=list(map(Path, revocations_from)),
            show_code=show_code,
            trust_gate=trust_gate,
            clock=clock,
        )
