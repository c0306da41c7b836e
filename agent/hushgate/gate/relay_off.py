"""Locks the door after a gate that was killed, since a pin can keep its level."""

from pathlib import Path

from hushgate.config.site import read_settings
from hushgate.device.last_good import last_good
from hushgate.door.gpio import output_line
from hushgate.support.files import held_alone
from hushgate.support.paths import GATE_LOCK_FILE


def turn_relay_off(folder: Path) -> bool:
    """Return False if the site has no relay. This needs neither the key nor the store."""
    # The gate ran on these, whatever has happened to site.toml since.
    settings = good[1] if (good := last_good(folder)) else read_settings(folder)
    if relay := settings.door.relay:
        with held_alone(folder / GATE_LOCK_FILE, "A gate is running on this site."):
            output_line("relay", relay).close()
    return relay is not None
