"""Backups: damaged, or rewritten by someone who has the passphrase."""

import io
from pathlib import Path
from random import Random

from benchmarks.fuzz.envelopes import UNSIGNED_SHARE, encoded, mutate_signed, try_unsigned, verbatim
from benchmarks.fuzz.harness import Case, Fault
from benchmarks.fuzz.sites import command, emptied, make_sites
from hushgate import HushgateError, Site
from hushgate.backup.format import BackupHeader, _check, _key, read_backup
from hushgate.crypto.identity import Signed
from hushgate.sync import envelope

PASSPHRASE = "correct horse battery staple"


def backups(folder: Path) -> Case:
    path, target = folder / "backup", folder / "restored"
    with Site(make_sites(folder)[0]) as kiosk:
        kiosk.backup(path, PASSPHRASE)
    file = io.BytesIO(whole := path.read_bytes())
    items, signed = encoded(read_backup(file, PASSPHRASE)[1]), envelope.read_header(file)
    header = signed.unchecked(BackupHeader)
    assert header
    key = header.lock.open(PASSPHRASE)

    def restore(content: bytes) -> None:
        path.write_bytes(content)
        try:
            Site.restore(path, emptied(target), PASSPHRASE)
        except HushgateError:
            if (target / "site.toml").exists():
                raise Fault("a refused backup left a site") from None
            raise

    def case(random: Random) -> bool:
        if random.random() < UNSIGNED_SHARE:
            return try_unsigned(random, whole, restore)
        start, changed = mutate_signed(random, signed.content, items)
        checked, file = Signed(start, _check(key, start)), io.BytesIO()
        envelope.write(file, checked, _key(key, start), verbatim(changed), bytes)
        restore(file.getvalue())
        command("--site", target, random.choice(["list", "gates", "log"]))
        return True

    return case
