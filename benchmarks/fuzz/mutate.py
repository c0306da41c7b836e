"""Changes bytes, and the values inside JSON and MessagePack."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from random import Random
from types import ModuleType
from typing import Any

import msgspec

EDGES = [b"\0", b"\1", b"\x7f", b"\x80", b"\xff", b"\0\0", b"\xff\xff", b"\xff" * 4, bytes(4)]
INTEGERS = [0, 1, -1, 2, 3, 255, 2**31, 2**32 - 1, 2**32, 2**63 - 1, 2**63, 2**64 - 1, -(2**63)]
FLOATS = [0.0, -1.0, 1.0, 5e-324, 1e308, float("inf"), float("nan")]
TEXTS = ["", " ", "\0", "a\0b", "..", "../x", "*", "\n", "\x1b[2J", "\u202e", "語" * 99, "x" * 5000]
TIMES = [
    "0001-01-01T00:00:00+23:59",
    "0001-01-01T00:00:00Z",
    "9999-12-31T23:59:59-23:59",
    "9999-12-31T23:59:59Z",
    "2026-01-01T00:00:00",
]
ANYTHING: list[Any] = [None, True, False, [], {}, b"", "9999-12-31", *INTEGERS, *FLOATS, *TEXTS]
DEPTH = 3000
# Well formed, yet no encoder would write them.
RAW = {
    msgspec.json: [b"[" * DEPTH + b"]" * DEPTH, b"9" * 400, b"1e999", b'"\\ud800"', b'"\xff"'],
    msgspec.msgpack: [
        b"\x91" * DEPTH + b"\xc0",
        b"\xa1\xff",
        b"\xdd\xff\xff\xff\xff",
        b"\xdf\xff\xff\xff\xff",
        b"\xc7\x0c\xff" + bytes(4) + b"\x7f" * 8,
    ],
}


def mutate_bytes(random: Random, content: bytes) -> bytes:
    data = bytearray(content)
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        # Lengths and tables are mostly near the start.
        at = random.randint(0, min(len(data), random.choice([16, 700, len(data), len(data)])))
        span, edge = random.choice([1, 2, 4, 6, 18, 64]), random.choice(EDGES)
        match random.randrange(9):
            case 0 | 1 if at < len(data):
                data[at] ^= 1 << random.randrange(8)
            case 2 | 3:
                data[at : at + len(edge)] = edge
            case 4:
                data[at : at + span] = random.randbytes(span)
            case 5:
                del data[at : at + span]
            case 6:
                del data[at:]
            case 7:
                data[at:at] = data[at : at + span] * random.choice([1, 2, 100, 3000])
            case _:
                data[at:at] = random.randbytes(span)
    return bytes(data)


def mutate_list(random: Random, items: list[Any]) -> list[Any]:
    """Drops, repeats or moves one."""
    items = list(items)
    if items:
        one = items.pop(random.randrange(len(items)))
        for _ in range(random.choice([0, 1, 2])):
            items.insert(random.randint(0, len(items)), one)
    return items


def mutate_encoded(random: Random, content: bytes, codec: ModuleType = msgspec.json) -> bytes:
    """Mostly keeps the syntax and the types, so that the change gets past the decoder."""
    if random.random() < 0.1:
        return mutate_bytes(random, content)
    root = [codec.decode(content)]
    # By kind, or the few times and nested documents would be lost among the many strings.
    slots = defaultdict(list)
    for parent, key in _slots(root):
        slots[_kind(parent[key])].append((parent, key))
    for kind in random.sample(list(slots), min(len(slots), random.choice([1, 1, 1, 2, 3]))):
        parent, key = random.choice(slots[kind])
        parent[key] = _other(random, parent[key], codec)
    return codec.encode(root[0])


def _slots(node: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from _slots(node[key])


def _kind(value: object) -> str:
    if isinstance(value, datetime) or (isinstance(value, str) and re.match(r"[\d-]{10}T", value)):
        return "time"
    if isinstance(value, bytes) and value.startswith(b'{"') and value.endswith(b"}"):
        return "document"
    return type(value).__name__


def _other(random: Random, value: Any, codec: ModuleType) -> Any:
    raw = msgspec.Raw(random.choice(RAW[codec]))
    if random.random() < 0.15:
        return random.choice([raw, random.choice(ANYTHING), random.choice(ANYTHING)])
    if _kind(value) == "time":
        return random.choice(TIMES)
    if _kind(value) == "document":
        return mutate_encoded(random, value)
    match value:
        case bool():
            return not value
        case int():
            return random.choice([*INTEGERS, max(value - 1, 0), min(value + 1, 2**64 - 1)])
        case float():
            return random.choice(FLOATS)
        case str():
            changed = mutate_bytes(random, value.encode()).decode(errors="replace")
            return random.choice([changed, random.choice(TEXTS)])
        case bytes():
            return random.choice([mutate_bytes(random, value), bytes(len(value)), b""])
        case list():
            return mutate_list(random, value)
        case dict() if value:
            key, unknown = random.choice(list(value)), random.choice([*TEXTS, *INTEGERS])
            rest = {name: one for name, one in value.items() if name != key}
            return random.choice([rest, rest | {unknown: value[key]}, value | {"unknown": raw}])
    return random.choice(ANYTHING)
