"""Every site that a benchmark makes is thrown away, so its key file is too."""

import atexit
import os
from contextlib import ExitStack
from pathlib import Path

from hushgate.support.paths import throw_away_folder

# A worker inherits this, and must not delete key files that its parent still needs.
HAS_STATE = "HUSHGATE_BENCHMARK_STATE"

if HAS_STATE not in os.environ:
    _cleanup = ExitStack()
    os.environ[HAS_STATE] = str(_cleanup.enter_context(throw_away_folder()))
    atexit.register(_cleanup.close)


def keep_key_files(folder: Path | None) -> None:
    """Put new key files in `folder`, if sites are kept there for the next run."""
    if folder:
        os.environ["XDG_STATE_HOME"] = str(folder.absolute() / "state")
