"""The doors that a site knows of, and suggestions for a name that is none of them."""

from collections.abc import Iterable
from contextlib import suppress

from hushgate.device.context import DeviceContext
from hushgate.errors import SiteError, UsageError
from hushgate.policy.rules import Rules
from hushgate.records.names import name_key
from hushgate.store.lookup import near_names
from hushgate.sync.gates import paired_gates

MAX_LISTED = 10


def present_doors(device: DeviceContext) -> list[str]:
    """Return this machine's own door, and those of its paired gates."""
    device.config.refresh()
    paired = [gate.door for gate in paired_gates(device.store)]
    return _distinct([*paired, device.config.settings.door.name])


def doors_in_rules(rules: Rules) -> list[str]:
    return _distinct(door for group in rules.groups.values() for door in group.doors or ())


def known_doors(device: DeviceContext) -> list[str]:
    """Return the present doors, and those that the rules or the log name."""
    logged: list[str] = []
    with suppress(SiteError):  # A door must be found with a broken log too.
        logged = device.events.doors()
    return _distinct([*_configured_doors(device), *logged])


def require_door(device: DeviceContext, text: str) -> str:
    """Return the site's own spelling of a door, or raise `unknown_door` with suggestions."""
    if door := find_door(text, _configured_doors(device)):
        return door
    known = known_doors(device)
    if door := find_door(text, known):
        return door
    raise UsageError("unknown_door", f"No door is called {text}.", suggest_door(text, known))


def find_door(text: str, doors: Iterable[str]) -> str | None:
    return next((door for door in doors if name_key(door) == name_key(text)), None)


def suggest_door(text: str, doors: list[str]) -> str:
    if near := near_names(text, doors):
        return f"Did you mean {' or '.join(near)}?"
    return f"The doors are: {listed_doors(doors)}."


def listed_doors(doors: list[str]) -> str:
    more = f" and {len(doors) - MAX_LISTED} more" if len(doors) > MAX_LISTED else ""
    return ", ".join(doors[:MAX_LISTED]) + more


def _configured_doors(device: DeviceContext) -> list[str]:
    return [*present_doors(device), *doors_in_rules(device.config.rules())]


def _distinct(doors: Iterable[str]) -> list[str]:
    """Sort them, and keep the first spelling of each."""
    by_key: dict[str, str] = {}
    for door in doors:
        by_key.setdefault(name_key(door), door)
    return [by_key[key] for key in sorted(by_key)]
