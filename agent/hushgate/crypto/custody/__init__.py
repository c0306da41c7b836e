"""Who keeps the site key: the state folder, a passphrase, systemd, a TPM, Tang, a drive, a file."""

from hushgate.crypto.custody.move import Choice, Sealing, move_to, reseal
from hushgate.crypto.custody.passphrase import Passphrase
from hushgate.crypto.custody.sealed import CUSTODIES, Custody, has_key, read_custody, read_key

__all__ = [
    "CUSTODIES",
    "Choice",
    "Custody",
    "Passphrase",
    "Sealing",
    "has_key",
    "move_to",
    "read_custody",
    "read_key",
    "reseal",
]
