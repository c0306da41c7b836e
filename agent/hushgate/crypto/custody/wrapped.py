"""The key of a site that a restore has set aside, wrapped under that of the site around it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from hushgate.crypto.custody.key_files import KEY_FILES, write_for_owner
from hushgate.crypto.keys import SiteKey
from hushgate.errors import SiteError

WRAPPED_FILE = "site.wrapped"
PURPOSE = b"hushgate set aside"
MAX_BYTES = 4096


def is_wrapped(folder: Path) -> bool:
    """A key file of the folder's own comes first."""
    has_own = any(os.path.lexists(folder / name) for name in KEY_FILES)
    return not has_own and os.path.lexists(folder / WRAPPED_FILE)


def write_wrapped(folder: Path, key: SiteKey, outer: Iterable[SiteKey]) -> None:
    """There are two outer keys while a rotation may yet succeed or fail."""
    wrappings = [one.wrap(key.secret, PURPOSE) for one in outer]
    write_for_owner(folder / WRAPPED_FILE, msgspec.json.encode(wrappings))


def unwrap(folder: Path, outer: SiteKey) -> SiteKey:
    with suppress(OSError, msgspec.DecodeError), (folder / WRAPPED_FILE).open("rb") as file:
        for wrapping in msgspec.json.decode(file.read(MAX_BYTES), type=list[bytes]):
            with suppress(SiteError):
                return SiteKey(outer.unwrap(wrapping, PURPOSE))
    problem = f"The key of the site around {folder} does not open its {WRAPPED_FILE}."
    raise SiteError("wrong_key", problem, "Put it back in the site that set it aside.")
