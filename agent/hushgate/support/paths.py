"""Where a site is, and what its files are called."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]

SETTINGS_FILE = "site.toml"
KEY_FILE = "site.key"
STORE_FILE = "store.sqlite"
STATE_FILE = "state.json"
GATE_LOCK_FILE = "gate.lock"
SYNC_LOCK_FILE = "sync.lock"
# New files are built in the first, which is renamed to the second to commit them.
STAGING_FOLDER = ".staging"
SWAP_FOLDER = ".swapping"
# Sites depend on these: add a folder, never change one.
BUNDLED_MODELS = Path(__file__).resolve().parents[1] / "models"


def site_folder(folder: PathLike | None) -> Path:
    """Return `folder`, else $HUSHGATE_SITE, else the site in the user's data folder."""
    if not (chosen := folder or os.environ.get("HUSHGATE_SITE")):
        import platformdirs  # Slow to import, and an installed site is always named.

        chosen = platformdirs.user_data_path("hushgate") / "site"
    return Path(os.path.expanduser(chosen)).absolute()
