"""The number of the format that this Hushgate writes, and the cipher of each format's pages."""

import ctypes
import os
from dataclasses import dataclass

FORMAT = 3
PLAIN_FORMAT = 1

# From Linux's <elf.h> and, for 64-bit ARM, <asm/hwcap.h>.
AT_HWCAP = 16
HWCAP_AES = 1 << 3


@dataclass(frozen=True, kw_only=True)
class Cipher:
    """One of SQLite3 Multiple Ciphers'."""

    pragmas: dict[str, str]
    # Each page ends with the nonce and the tag. A file's header has this number, which tells
    # the ciphers apart.
    reserved_bytes: int
    # A further input of the file's key, so that no two ciphers share one.
    key_parts: tuple[bytes, ...] = ()
    uses_aes: bool = False


CIPHERS = {
    2: Cipher(
        pragmas={"cipher": "aegis", "algorithm": "aegis-256"}, reserved_bytes=64, uses_aes=True
    ),
    3: Cipher(pragmas={"cipher": "chacha20"}, reserved_bytes=32, key_parts=(b"chacha20",)),
}


def would_crash_on_aes() -> bool:
    """Return True on a 64-bit ARM processor without AES instructions, such as a Raspberry Pi 4's.

    SQLite's build for it runs them without asking. Its build for x86 asks, and can do without.
    """
    return os.uname().machine == "aarch64" and not _feature_flags() & HWCAP_AES


def _feature_flags() -> int:
    getauxval = ctypes.CDLL(None).getauxval
    getauxval.argtypes, getauxval.restype = [ctypes.c_ulong], ctypes.c_ulong
    return int(getauxval(AT_HWCAP))
