"""Reads TOML into typed tables, naming any key that is unknown or wrong."""

import copy
import re
import tomllib
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from hushgate.errors import SiteError
from hushgate.support import limits


class Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Base of every settings table."""


Hex32 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
Text = Annotated[str, msgspec.Meta(min_length=1, pattern=r"\A[^\x00-\x1f\x7f]*\Z")]
T = TypeVar("T", bound=Table)


def read_toml(path: Path, kind: type[T]) -> T:
    return parse_toml(toml_bytes(path), path, kind)


def toml_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.SETTINGS_BYTES:
            raise mistake_in(path, f"it is over {limits.SETTINGS_BYTES >> 10} KiB")
        return path.read_bytes()
    except OSError as error:
        raise SiteError("bad_settings", f"Cannot read {path}: {error.strerror}.") from None


def parse_toml(content: bytes, path: Path, kind: type[T]) -> T:
    try:
        return convert_table(tomllib.loads(content.decode("utf-8-sig")), kind)
    except (ValueError, RecursionError) as error:
        raise mistake_in(path, str(error)) from None


def mistake_in(path: Path, fault: str) -> SiteError:
    return SiteError("bad_settings", f"{path} has a mistake: {fault}.", "Correct it and try again.")


def convert_table(data: dict[str, Any], kind: type[T]) -> T:
    """Raise ValueError with the whole path of a mistake."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise ValueError(_with_key(str(error), data, kind).replace("`$.", "`")) from None


def _with_key(fault: str, data: dict[str, Any], kind: type[Table]) -> str:
    """Name the key that msgspec leaves out of a path, by trying each one alone."""
    if not (path := re.search(r"`\$\.([\w.]+)\[\.\.\.\]", fault)):
        return fault
    trial = copy.deepcopy(data)
    table = reduce(dict.__getitem__, path[1].split("."), trial)
    for key, value in list(table.items()):
        table.clear()
        table[key] = value
        try:
            msgspec.convert(trial, kind)
        except msgspec.ValidationError as error:
            if str(error) == fault:
                return fault.replace("[...]", f".{key}", 1)
    return fault
