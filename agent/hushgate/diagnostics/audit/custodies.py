"""What the thief of a whole gate has under each custody of its key, and the work that is left."""

import time
from dataclasses import dataclass

from hushgate.crypto.custody.passphrase import PassphraseLock

# Five words from a list of 7,776, and a list of common passphrases.
RANDOM_PHRASES = 7776**5
COMMON_PHRASES = 10**9
TIMED_GUESSES = 3

NONE = "None"
# The sealed key also opens to its recovery code, which is the shorter secret.
GUESS_KEY = "Guess the 128-bit recovery code"


@dataclass(frozen=True)
class GateTheft:
    """One way to lose a gate. `has` and `work` are reasoned from the design, not tried."""

    custody: str
    is_running: bool
    has: str
    work: str
    # True if no secret has to be guessed, and nothing else stolen.
    gets_key: bool
    # How long one core needs to guess the passphrase, from the measured time of one guess.
    seconds: float | None = None


def passphrase_seconds() -> float:
    """Return the least time that one guess at a sealed key's passphrase took."""
    lock, seconds = PassphraseLock.create("a throw-away passphrase")[0], []
    for guess in range(TIMED_GUESSES):
        start = time.process_time()
        lock.open(f"guess {guess}")
        seconds.append(time.process_time() - start)
    return min(seconds)


def gate_thefts(guess_seconds: float) -> tuple[GateTheft, ...]:
    def off(custody: str, has: str, work: str, *, gets_key: bool = True) -> GateTheft:
        return GateTheft(custody, False, has, work, gets_key)

    def guessing(phrase: str, choices: int) -> GateTheft:
        has, seconds = f"The key, sealed by {phrase}", choices / 2 * guess_seconds
        return GateTheft("passphrase", False, has, "Guess it", False, seconds)

    def running(custody: str, has: str, work: str) -> GateTheft:
        return GateTheft(custody, True, has, work, True)

    chip, memory = "The sealed key, and the TPM that opens it", "The key, in memory"
    server = "The key, sealed to a server that stays behind"
    drive = "The key, sealed by a file on a drive that stays behind"
    reach_server = f"{GUESS_KEY}, or reach the server from the site's network"
    return (
        off("file", "The key, beside the store", NONE),
        off("state", "The sealed key, and the key file that opens it", NONE),
        guessing("one of a billion common passphrases", COMMON_PHRASES),
        guessing("five random words", RANDOM_PHRASES),
        off("systemd host", "The sealed key, and the secret that opens it", NONE),
        off("systemd TPM", chip, "Start the gate, and become root"),
        off("tpm", chip, "Start any system on the gate, and ask the chip"),
        off("tang", server, reach_server, gets_key=False),
        off("drive", drive, f"{GUESS_KEY}, or take the drive too", gets_key=False),
        running("file", "The key, beside the store", NONE),
        running("state", f"{memory} and on the disk", NONE),
        running("passphrase", memory, "Become root, or read the memory, with the power kept on"),
        running("systemd host", f"{memory} and on the disk", NONE),
        running("systemd TPM", f"{memory}, and the TPM", "Become root; a restart is no bar"),
        running("tpm", f"{memory}, and the TPM", "Ask the chip; a restart is no bar"),
        running("tang", f"{memory}, and a route to the server", "Become root, or ask the server"),
        running(
            "drive", f"{memory}, and on the drive", "Become root, or read the drive by its cable"
        ),
    )
