"""The backup that the timer makes. Its passphrase is in no file but the encrypted store."""

import secrets
from pathlib import Path

from msgspec import Struct

from hushgate.backup.save import Backup
from hushgate.errors import SiteError
from hushgate.site import Site
from hushgate.store import Store

DOCUMENT = "setup"

DEFAULT_FOLDER = "/var/backups/hushgate"
KEPT = 7
# 32 characters that are hard to confuse on paper. Six groups of four carry 120 bits.
ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz+"
GROUPS = 6


class SetupRecord(Struct):
    """What `setup` remembers. It lies in the store, so the site key's custody guards it."""

    # A keyed hash of the join code that was used last.
    joined_with: bytes = b""
    backup_passphrase: str | None = None


def read_record(store: Store) -> SetupRecord:
    with store.transaction():
        return next(iter(store.documents.matching(DOCUMENT, SetupRecord)), SetupRecord())


def save_record(store: Store, record: SetupRecord) -> None:
    with store.transaction(write=True):
        store.documents.put(DOCUMENT, record)


def new_passphrase() -> str:
    return "-".join("".join(secrets.choice(ALPHABET) for _ in range(4)) for _ in range(GROUPS))


def back_up(site: Site, folder: Path) -> Backup:
    """Write today's backup, and only then delete the oldest."""
    if (passphrase := read_record(site.store).backup_passphrase) is None:
        problem = "This site has no passphrase for nightly backups."
        raise SiteError("no_backup_passphrase", problem, "Run `hushgate setup`, which makes one.")
    today = site.device.clock.whole_seconds().astimezone(site.timezone).date()
    made = site.backup(file := folder / f"nightly-{today}.backup", passphrase, replace=True)
    others = sorted(set(folder.glob("nightly-????-??-??.backup")) - {file}, reverse=True)
    for old in others[KEPT - 1 :]:
        old.unlink()
    return made
