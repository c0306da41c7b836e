"""Seals the site that a restore has set aside, whose key is usually the restored site's too."""

import os
from contextlib import suppress
from pathlib import Path

from hushgate.crypto.custody import Choice
from hushgate.crypto.custody.key_file_locks import keep_in_state
from hushgate.crypto.custody.key_files import erase
from hushgate.crypto.custody.move import PLAIN_FILES, keep_new_key, retire
from hushgate.crypto.custody.sealed import has_default_custody, present_lock, unseal_key
from hushgate.crypto.keys import SiteKey
from hushgate.errors import HushgateError, SiteError
from hushgate.support.text import ignore


def seal_set_aside(aside: Path, restored: SiteKey, passphrase: str) -> list[str]:
    """Put a key that needs no secret under the backup's passphrase. Return notes for the user.

    Otherwise it would give the key away, however the restored site is sealed later.
    """
    known, notes = [restored.secret], []
    try:
        if key := _key_at_hand(aside):
            old = present_lock(aside)
            keep_new_key(aside, key, Choice("passphrase", passphrase), ignore)
            known.append(key.secret)
            notes.append(f"The site in {aside} now opens with the backup's passphrase.")
            notes += retire(old, aside.parent)
        for path in (aside / name for name in PLAIN_FILES if os.path.lexists(aside / name)):
            content = path.read_bytes() if path.is_file() else b""
            if any(content) and not any(one.startswith(content[: len(one)]) for one in known):
                # It is damaged or another site's, and may be the only copy.
                notes.append(f"{path} was moved to {keep_in_state(content, aside.parent)}.")
            if not erase(path):
                notes.append(f"{path} was a link. Erase the plain key under its other name.")
    except (HushgateError, OSError) as error:
        notes.append(f"{aside} may still give its key away, so delete it soon. {error}")
    return notes


def _key_at_hand(aside: Path) -> SiteKey | None:
    with suppress(SiteError):  # A lost key may be the reason for the restore.
        return unseal_key(aside) if has_default_custody(aside) else None
    return None
