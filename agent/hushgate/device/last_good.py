"""Keeps a copy of site.toml as it last worked, and finds mistakes that only the copy shows."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from hushgate.config.site import Settings
from hushgate.crypto.custody.key_files import hand_to_owner
from hushgate.errors import SiteError
from hushgate.support.files import write_new
from hushgate.support.paths import LAST_GOOD_FILE, SETTINGS_FILE
from hushgate.support.toml_tables import mistake_in, parse_toml, toml_bytes


def last_good(folder: Path) -> tuple[bytes, Settings] | None:
    with suppress(SiteError):
        content = toml_bytes(path := folder / LAST_GOOD_FILE)
        return content, parse_toml(content, path, Settings)
    return None


def keep_as_good(folder: Path, content: bytes) -> None:
    """It takes no lock, since any reader calls it. On a full disk the earlier copy stays."""
    draft = folder / f".{LAST_GOOD_FILE}.{secrets.token_hex(8)}"
    with suppress(OSError):
        try:
            write_new(draft, content)
            hand_to_owner(draft)
            if (folder / SETTINGS_FILE).read_bytes() == content:
                draft.replace(folder / LAST_GOOD_FILE)
        finally:
            draft.unlink(missing_ok=True)


def check_edit(
    folder: Path, before: tuple[bytes, Settings], after: tuple[bytes, Settings], *, is_paired: bool
) -> None:
    """Raise SiteError for valid TOML that is cut short, or that names a file wrongly."""
    (old_text, old), (text, new), path = before, after, folder / SETTINGS_FILE
    if old_text.startswith(text):
        lost = old_text[len(text) :].split(b"\n")[0].strip()
        if lost and not text.endswith(b"\n"):
            raise mistake_in(path, "it is cut short in its last line, which has no line break")
        if old.encoders and not (new.encoders or is_paired):
            raise mistake_in(path, "it is cut short, and has lost its [[encoders]]")
    known = _named_paths(folder, old).items()
    for key, named in _named_paths(folder, new).items() - known:
        if not os.path.exists(named):  # It is not quoted: a password may have been typed there.
            raise mistake_in(path, f"`{key}` names nothing that exists")


def _named_paths(folder: Path, settings: Settings) -> dict[str, Path]:
    """Return what a sync must read, by the key that names it."""
    named: dict[str, str | Path | None] = {}
    for place, pinned in enumerate(settings.encoders):
        named[f"encoders[{place}].models"] = pinned.model_folder(folder)
        named[f"encoders[{place}].capture_check"] = pinned.capture_check
    named["liveness.models"] = settings.liveness.models if settings.liveness else None
    if mqtt := settings.door.mqtt:
        files = (name for name in mqtt.__struct_fields__ if name.endswith("_file"))
        named |= {f"door.mqtt.{name}": getattr(mqtt, name) for name in files}
    return {key: folder / path for key, path in named.items() if path}
