"""Where a site is, and what its files are called."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathLike = str | os.PathLike[str]

SETTINGS_FILE = "site.toml"
LAST_GOOD_FILE = "last-good.toml"
KEY_FILE = "site.key"
STORE_FILE = "store.sqlite"
STATE_FILE = "state.json"
GATE_LOCK_FILE = "gate.lock"
SYNC_LOCK_FILE = "sync.lock"
URGENT_LOCK_FILE = "urgent.lock"
LOG_LOCK_FILE = "log.lock"
WATCH_LOCK_FILE = "watch.lock"
RESERVE_FILE = "reserve"
# New files are built in the first, which is renamed to the second to commit them.
STAGING_FOLDER = ".staging"
SWAP_FOLDER = ".swapping"
# A site that a restore has set aside is in a folder whose name starts so.
REPLACED = "replaced-"
RESTORING_FOLDER = ".restoring"
# Sites depend on these: add a folder, never change one.
BUNDLED_MODELS = Path(__file__).resolve().parents[1] / "models"


def site_folder(folder: PathLike | None) -> Path:
    """Return `folder`, else $HUSHGATE_SITE, else the site in the user's data folder."""
    if not (chosen := folder or os.environ.get("HUSHGATE_SITE")):
        import platformdirs  # Slow to import, and an installed site is always named.

        chosen = platformdirs.user_data_path("hushgate") / "site"
    return Path(os.path.expanduser(chosen)).absolute()


def state_folder(site: Path | None = None) -> Path:
    """Return the folder for key files. Root takes that of the site's owner, who cannot read its."""
    if os.path.isabs(state := os.environ.get("XDG_STATE_HOME", "")):
        return Path(state, "hushgate")
    home = os.path.expanduser("~")
    with suppress(OSError, KeyError):
        if site and os.geteuid() == 0 and (owner := site.stat().st_uid) != 0:
            home = pwd.getpwuid(owner).pw_dir
    return Path(home, ".local/state/hushgate")


@contextmanager
def environment(**values: Path) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update({name: str(value) for name, value in values.items()})
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def throw_away_folder() -> Iterator[Path]:
    """Yield an empty folder for sites, which is deleted after the block with their key files.

    Within the block, every new site of this process and its children has such a key file.
    """
    import tempfile  # Slow to import.

    with (
        tempfile.TemporaryDirectory(prefix="hushgate-") as place,
        environment(XDG_STATE_HOME=Path(place, "state")),
    ):
        (folder := Path(place, "sites")).mkdir(0o700)
        yield folder
