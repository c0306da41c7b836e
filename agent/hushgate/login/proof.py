"""Double hashing, a proof of knowledge, and the remote side that checks it.

An Ed25519 signature is a Schnorr proof.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import nacl.exceptions
import nacl.signing
import nacl.utils
import numpy as np

from hushgate.crypto import sodium
from hushgate.errors import RefusedError, UsageError
from hushgate.support.arrays import Floats

# These hashes need no secret key, so they use one of zeros.
NO_KEY = bytes(sodium.KEY_BYTES)
CHALLENGE_CHARACTERS = range(16, 513)
VERIFIER_CHARACTERS = range(1, 256)

CHALLENGE_BYTES = 32
CHALLENGE_SECONDS = 120
MAX_PENDING = 100_000


@dataclass(frozen=True)
class Identity:
    """All that a verifier keeps, in hex."""

    identifier: str
    public_key: str


@dataclass(frozen=True)
class Proof:
    identifier: str
    challenge: str
    signature: str

    def is_valid(self, identity: Identity, verifier: str) -> bool:
        try:
            key = nacl.signing.VerifyKey(bytes.fromhex(identity.public_key))
            statement = _statement(verifier, self.challenge, identity.identifier)
            key.verify(statement, bytes.fromhex(self.signature))
        except (TypeError, ValueError, nacl.exceptions.CryptoError):
            return False
        return self.identifier == identity.identifier


class Prover:
    """h(secret) is the password and h(h(secret)) the identifier. Both are the verifier's own, so
    two verifiers cannot tell that they know one person."""

    def __init__(self, secret: bytes, verifier: str) -> None:
        if len(verifier) not in VERIFIER_CHARACTERS or not verifier.isprintable():
            raise UsageError("bad_verifier", "A verifier's name has 1 to 255 printable characters.")
        password = sodium.derive(NO_KEY, "hushgate password", secret, verifier.encode())
        self._verifier, self._key = verifier, nacl.signing.SigningKey(password)
        identifier = sodium.derive(NO_KEY, "hushgate identifier", password)
        self.identity = Identity(identifier.hex(), bytes(self._key.verify_key).hex())

    @classmethod
    def from_exact_code(cls, logits: Floats, verifier: str) -> "Prover":
        """Use the whole code as the secret, so that no bit may differ: the paper's p = 1."""
        return cls(np.packbits(logits > 0).tobytes(), verifier)

    def prove(self, challenge: str) -> Proof:
        if len(challenge) not in CHALLENGE_CHARACTERS or not challenge.isprintable():
            problem = "A challenge has 16 to 512 printable characters."
            raise UsageError("bad_challenge", problem, "Ask the verifier for one.")
        statement = _statement(self._verifier, challenge, self.identity.identifier)
        return Proof(self.identity.identifier, challenge, self._key.sign(statement).signature.hex())


def _statement(*parts: str) -> bytes:
    return sodium.derive(NO_KEY, "hushgate login", *(part.encode() for part in parts))


class Verifier:
    """The remote side. It needs no site, model or sample."""

    def __init__(
        self,
        name: str,
        identities: Iterable[Identity] = (),
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.name, self._clock, self._lock = name, clock, threading.Lock()
        self.identities = {one.identifier: one for one in identities}
        self._pending: OrderedDict[str, float] = OrderedDict()

    def register(self, identity: Identity) -> None:
        """Add an identity. An identifier is public, so knowing one must not replace its key."""
        if self.identities.setdefault(identity.identifier, identity) != identity:
            raise RefusedError("duplicate", "That identifier is registered with another key.")

    def unregister(self, identifier: str) -> bool:
        """Refuse this identity's proofs from now on. Return False if it was not registered."""
        return self.identities.pop(identifier, None) is not None

    def challenge(self) -> str:
        challenge = nacl.utils.random(CHALLENGE_BYTES).hex()
        with self._lock:
            self._pending[challenge] = self._clock() + CHALLENGE_SECONDS
            if len(self._pending) > MAX_PENDING:
                self._pending.popitem(last=False)
        return challenge

    def verify(self, proof: Proof) -> Identity | None:
        """Return the identity that the proof shows, or None. A challenge can be answered once."""
        with self._lock:
            deadline = self._pending.pop(proof.challenge, None)
        identity = self.identities.get(proof.identifier)
        is_fresh = deadline is not None and self._clock() <= deadline
        return identity if is_fresh and identity and proof.is_valid(identity, self.name) else None
