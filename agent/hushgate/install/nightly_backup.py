"""The backup that the timer makes."""

from pathlib import Path

from hushgate.backup.nightly import read_record
from hushgate.backup.save import Backup
from hushgate.errors import SiteError
from hushgate.site import Site

DEFAULT_FOLDER = "/var/backups/hushgate"
KEPT = 7


def back_up(site: Site, folder: Path) -> Backup:
    """Write today's backup, and only then delete the oldest."""
    if (passphrase := read_record(site.store).backup_passphrase) is None:
        problem = "This site has no passphrase for nightly backups."
        raise SiteError("no_backup_passphrase", problem, "Run `hushgate setup`, which makes one.")
    if not folder.is_dir():  # It is not made here: its disk may only be unmounted.
        hint = "Mount its disk, or run `hushgate setup`, which makes the folder again."
        raise SiteError("no_backup_folder", f"The backup folder {folder} is missing.", hint)
    today = site.device.clock.whole_seconds().astimezone(site.timezone).date()
    made = site.backup(file := folder / f"nightly-{today}.backup", passphrase, replace=True)
    others = sorted(set(folder.glob("nightly-????-??-??.backup")) - {file}, reverse=True)
    for old in others[KEPT - 1 :]:
        old.unlink()
    return made
