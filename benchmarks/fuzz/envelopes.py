"""Mutates an envelope's items, or its bytes without the key."""

from collections.abc import Callable, Iterable
from random import Random
from typing import Any

import msgspec

from benchmarks.fuzz.harness import Fault
from benchmarks.fuzz.mutate import mutate_bytes, mutate_encoded, mutate_list
from hushgate.sync.envelope import LENGTH, MAGIC

UNSIGNED_SHARE = 0.25


def encoded(items: Iterable[object]) -> list[bytes]:
    return [msgspec.msgpack.encode(item) for item in items]


def verbatim(items: Iterable[bytes]) -> list[Any]:
    return list(map(msgspec.Raw, items))


def mutate_signed(random: Random, header: bytes, items: list[bytes]) -> tuple[bytes, list[bytes]]:
    if (choice := random.random()) < 0.2:
        return mutate_encoded(random, header), items
    if choice < 0.3:
        return header, mutate_list(random, items)
    at = random.randrange(len(items))
    changed = mutate_encoded(random, items[at], msgspec.msgpack)
    return header, [*items[:at], changed, *items[at + 1 :]]


def try_unsigned(random: Random, whole: bytes, read: Callable[[bytes], object]) -> bool:
    if random.random() < 0.8:
        changed = mutate_bytes(random, whole)
    else:
        blocks, at = [], len(MAGIC)
        while at < len(whole):
            blocks.append(whole[at : at + LENGTH.size + LENGTH.unpack_from(whole, at)[0]])
            at += len(blocks[-1])
        changed = MAGIC + b"".join(mutate_list(random, blocks))
    read(changed)
    if changed != whole:
        raise Fault("accepted a file that was changed after signing")
    return True
