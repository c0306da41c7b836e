"""`[rules]` as site.toml has it."""

from collections.abc import MutableMapping
from datetime import date
from typing import Any

import msgspec

from hushgate.policy.rules import Rules

# The rules as the dictionaries and lists that site.toml has.
Plain = dict[str, Any]


def as_plain(rules: Rules) -> Plain:
    plain = msgspec.to_builtins(rules, builtin_types=(date,))
    return _without_none(plain | {"holidays": sorted(rules.holidays)})


def _without_none(table: Plain) -> Plain:
    return {
        key: _without_none(value) if isinstance(value, dict) else _as_list(value)
        for key, value in table.items()
        if value is not None
    }


def _as_list(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value


def write_changes(document: MutableMapping[str, Any], table: Plain) -> None:
    """Change only what differs, so that the operator's comments stay."""
    for key in document.keys() - table.keys():
        del document[key]
    for key, value in table.items():
        if isinstance(value, dict) and key in document:
            write_changes(document[key], value)
        elif document.get(key) != value:
            document[key] = value
