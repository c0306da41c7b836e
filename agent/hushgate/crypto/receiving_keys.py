"""The keys under which a gate receives updates. It erases each once that update is applied.

The gate agrees a root with its kiosk from a one-time secret that it never stores. Each update's key
comes from that root by its sequence number, so nothing that the gate still has opens an old update.
It is the usual tree for forward secrecy: each node's key is a hash of its parent's.
"""

from typing import Annotated, Self

from msgspec import Meta, Struct
from nacl.public import Box, PrivateKey, PublicKey

from hushgate.crypto import sodium
from hushgate.crypto.identity import ID_BYTES, Key, PrivateKeys, PublicKeys

DEPTH = 62


class Node(Struct, frozen=True, array_like=True):
    """A subtree. Its key derives the key of each number n with `n >> height == prefix`."""

    height: Annotated[int, Meta(ge=0, le=DEPTH)]
    prefix: int
    key: Key

    def child(self, bit: int) -> "Node":
        key = sodium.derive(self.key, "hushgate key tree", bytes([bit]))
        return Node(self.height - 1, 2 * self.prefix + bit, key)


class ReceivingKeys(Struct, frozen=True):
    public: Key
    # Tells the root from any other that could be agreed with the same public key.
    check: bytes
    nodes: list[Node]

    @classmethod
    def at_gate(cls, kiosk: PublicKeys) -> Self:
        secret = PrivateKey.generate()
        agreed = Box(secret, PublicKey(kiosk.exchange)).shared_key()
        return cls._from(bytes(secret.public_key), agreed)

    @classmethod
    def at_kiosk(cls, kiosk: PrivateKeys, public: bytes) -> Self | None:
        """Return None if the gate has sent no usable key."""
        agreed = kiosk.agreed_key(public)
        return cls._from(public, agreed) if agreed else None

    @classmethod
    def _from(cls, public: bytes, agreed: bytes) -> Self:
        root = sodium.derive(agreed, "hushgate receiving root", public)
        check = sodium.derive(root, "hushgate receiving check")[:ID_BYTES]
        return cls(public, check, [Node(DEPTH, 0, root)])

    @property
    def id(self) -> bytes:
        return self.public[:ID_BYTES] + self.check

    def key_for(self, number: int) -> bytes | None:
        """Return None if that number's key has been erased."""
        node = next((one for one in self.nodes if number >> one.height == one.prefix), None)
        while node and node.height:
            node = node.child(number >> (node.height - 1) & 1)
        return node.key if node else None

    def after(self, number: int) -> Self:
        """Keep the nodes that yield the keys of higher numbers, and of no other."""
        kept = []
        for node in self.nodes:
            while node.height and number >> node.height == node.prefix:
                bit = number >> (node.height - 1) & 1
                if not bit:
                    kept.append(node.child(1))
                node = node.child(bit)
            if node.prefix > number >> node.height:
                kept.append(node)
        return type(self)(self.public, self.check, kept)
