"""Salted credentials: each has a hashing key of its own, which a claim must help to derive."""

from dataclasses import dataclass, field, replace

import numpy as np
from nacl.pwhash import argon2id
from nacl.utils import random

from hushgate.crypto import sodium
from hushgate.rcph import Anchor, Scheme
from hushgate.records.modes import Factor, Mode
from hushgate.records.people import IssuedBadge, Person

SALT_BYTES = 16


@dataclass(frozen=True, eq=False)
class Secret:
    """A mode, with the PIN or record secret that it needs, if it needs one."""

    mode: Mode
    value: bytes = field(default=b"", repr=False)
    _keys: dict[tuple[bytes, bytes], bytes] = field(default_factory=dict, repr=False)

    def key(self, hashing_key: bytes, salt: bytes) -> bytes:
        """Derive the key that determines both the person's subsets and their digests."""
        if (hashing_key, salt) not in self._keys:
            mode = self.mode.name.encode()
            key = sodium.derive(hashing_key, "hushgate salted key", mode, salt, self.value)
            if cost := self.mode.stretching:
                key = argon2id.kdf(sodium.KEY_BYTES, key, salt, cost.passes, cost.memory_bytes)
            self._keys[hashing_key, salt] = key
        return self._keys[hashing_key, salt]


@dataclass(frozen=True, eq=False)
class Claim:
    """Who someone says they are, and the factor that they said it with."""

    person: Person
    factor: Factor | None = None
    value: bytes = field(default=b"", repr=False)
    badge: IssuedBadge | None = field(default=None, repr=False)  # The one that was shown.
    # The IDs of the only credentials that it is tried on, or None for all of the person's.
    among: frozenset[int] | None = None
    # Kept, so that a PIN is stretched once however many frames are tried.
    _secrets: dict[Mode, Secret] = field(default_factory=dict, repr=False)

    def opens(self, mode: Mode) -> bool:
        """Return True if this claim can derive the key of a salted credential in this mode."""
        return not mode.is_searchable and mode.factor in (None, self.factor)

    def repeats(self, other: "Claim") -> bool:
        """Return True if both are the same card or badge. A PIN is a new guess each time."""
        own, others = ((one.person, one.factor, one.value, one.badge) for one in (self, other))
        return self.factor in (Factor.CARD, Factor.BADGE) and own == others

    def secret_for(self, mode: Mode) -> Secret:
        return self._secrets.setdefault(mode, Secret(mode, self.value if mode.factor else b""))


def one_to_one(scheme: Scheme) -> Scheme:
    return replace(
        scheme, least_comparisons=min(scheme.least_comparisons, scheme.claim_comparisons)
    )


def padded(anchor: Anchor, scheme: Scheme) -> Anchor:
    """Return it unindexed and filled up with random digests, to hide how many it had."""
    missing = (scheme.most_stored - len(anchor.digests)) * anchor.digests.itemsize
    digests = np.append(anchor.digests, np.frombuffer(random(missing), anchor.digests.dtype))
    return Anchor(np.sort(digests), 0)
