"""The file format of updates, receipts and backups: a signed header and a stream of items."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import msgspec
from nacl import bindings
from nacl.exceptions import CryptoError
from nacl.hashlib import blake2b

from hushgate.crypto.identity import UNREADABLE, Signed
from hushgate.errors import RefusedError
from hushgate.support import limits

MAGIC = b"Hushgate"
LENGTH = struct.Struct("<I")
HEADER_BYTES = 4096
MESSAGE = bindings.crypto_secretstream_xchacha20poly1305_TAG_MESSAGE
FINAL = bindings.crypto_secretstream_xchacha20poly1305_TAG_FINAL
AGAIN = "Copy it again, or make a new one."


def write(
    file: IO[bytes],
    header: Signed,
    key: bytes,
    items: Iterable[msgspec.Struct],
    sign: Callable[[bytes], bytes],
) -> None:
    state = bindings.crypto_secretstream_xchacha20poly1305_state()
    push, whole = bindings.crypto_secretstream_xchacha20poly1305_push, blake2b(header.content)

    def put(block: bytes) -> None:
        if len(block) > limits.ITEM_BYTES:
            problem = f"One person's credentials take over {limits.ITEM_BYTES >> 20} MiB."
            raise RefusedError("too_large", problem, "Enrol them again, with fewer fingers.")
        file.write(LENGTH.pack(len(block)) + block)

    file.write(MAGIC)
    put(header.content)
    put(header.signature)
    put(bindings.crypto_secretstream_xchacha20poly1305_init_push(state, key))
    for content in map(msgspec.msgpack.encode, items):
        whole.update(LENGTH.pack(len(content)) + content)
        put(push(state, content, None, MESSAGE))
    put(push(state, sign(whole.digest()), None, FINAL))


def read_header(file: IO[bytes]) -> Signed:
    """Read the header from the start of the file. Nothing in it is authenticated yet."""
    file.seek(0)
    if (start := file.read(len(MAGIC))) != MAGIC:
        if MAGIC.startswith(start):
            raise _truncated()
        raise RefusedError("unreadable", "It is not a Hushgate file.", "Check the path.")
    return Signed(_block(file, HEADER_BYTES), _block(file, HEADER_BYTES))


def read_items(
    file: IO[bytes], key: bytes, kinds: Any, is_signed: Callable[[bytes, bytes], bool]
) -> Iterator[Any]:
    """Yield the items. The signature is checked after the last, so keep none until then."""
    whole, decoder = blake2b(read_header(file).content), msgspec.msgpack.Decoder(kinds)
    state = bindings.crypto_secretstream_xchacha20poly1305_state()
    try:
        start = _block(file, HEADER_BYTES)
        bindings.crypto_secretstream_xchacha20poly1305_init_pull(state, start, key)
    except CryptoError:
        raise altered() from None
    while True:
        try:
            block = _block(file, limits.ITEM_BYTES)
            content, tag = bindings.crypto_secretstream_xchacha20poly1305_pull(state, block)
        except CryptoError:
            raise altered() from None
        if tag == FINAL:
            break
        whole.update(LENGTH.pack(len(content)) + content)
        try:
            item = decoder.decode(content)
        except UNREADABLE:
            raise too_new() from None
        yield item
    if file.read(1) or not is_signed(whole.digest(), content):
        raise altered()


def altered() -> RefusedError:
    return RefusedError("forged", "It was altered, damaged or forged.", AGAIN)


def too_new() -> RefusedError:
    return RefusedError("too_new", "It is from a newer Hushgate.", "Upgrade this one.")


def _truncated() -> RefusedError:
    return RefusedError("truncated", "It is cut short.", AGAIN)


def _block(file: IO[bytes], max_bytes: int) -> bytes:
    if len(prefix := file.read(LENGTH.size)) < LENGTH.size:
        raise _truncated()
    (length,) = LENGTH.unpack(prefix)
    if length > max_bytes:
        raise altered()
    if len(block := file.read(length)) < length:
        raise _truncated()
    return block
