"""Takes into site.toml what a later version of it had made stricter, and lists what differs."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from hushgate.config.rules_table import as_plain, write_changes
from hushgate.config.site import Settings, editing_settings, read_settings
from hushgate.policy.narrowing import narrower_rules
from hushgate.policy.rules import Rules
from hushgate.support.formats import FORMAT


def _later(_own: Any, later: Any) -> Any:
    return later


def _shorter_limit(own: float, later: float) -> float:
    """0 means no limit."""
    return min(own or later, later or own)


# How to choose between two values of each setting that bears on who gets in, is erased or named.
STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "stranger_rate": min,
    "allow_photos": min,
    "walk_up": min,
    "gate.least_live": max,
    "gate.least_face": max,
    "gate.zone": _later,
    "gate.failures_per_minute": min,
    "gate.most_offline_hours": _shorter_limit,
    "gate.hands_free_hours": min,
    "gate.screen.show_names": min,
    "door.name": _later,
    "door.relay.pulse_seconds": min,
    "door.contact.held_open_seconds": min,
    "door.contact.grace_seconds": min,
    "door.contact.forced_alarm": max,
    "door.osdp.install_mode": min,
    "door.mqtt.person_ids": min,
    "consent.required": max,
    "consent.term_days": min,
    "retention.grace_days": max,
}
# A backup points these at its own copies of the files, so they always differ.
PATHS = ("models", "capture_check", "gate.liveness", "_file")


def narrow_rules(folder: Path, later: Rules, base: Rules | None = None) -> bool:
    """Return True if the rules changed. The caller holds the folder's lock."""
    own = read_settings(folder).rules
    if (both := narrower_rules(own, later, base)) != own:
        with editing_settings(folder) as document:
            write_changes(document.setdefault("rules", {}), as_plain(both))
    return both != own


def narrow_settings(folder: Path, later: Settings) -> None:
    """Do the same for all but the rules."""
    own = read_settings(folder)
    ours, theirs = _by_key(own), _by_key(later)
    if later.format < FORMAT:  # It had no such setting.
        del theirs["walk_up"]
    if later.liveness_folder(folder) and not own.liveness_folder(folder):
        theirs["allow_photos"] = False  # Its liveness models kept photos out.
    rates = {one.identity: one.stranger_rate or later.stranger_rate for one in later.encoders}
    with editing_settings(folder) as document:
        for key, stricter in STRICTER.items():
            if key in ours and theirs.get(key) is not None:
                value = theirs[key] if ours[key] is None else stricter(ours[key], theirs[key])
                if value != ours[key]:
                    *tables, name = key.split(".")
                    table: Any = document
                    for one in tables:
                        table = table.setdefault(one, {})
                    table[name] = value
        site_rate = min(own.stranger_rate, later.stranger_rate)
        for pinned, entry in zip(own.encoders, document.get("encoders", ()), strict=True):
            if (rate := rates.get(pinned.identity, 1)) < (pinned.stranger_rate or site_rate):
                entry["stranger_rate"] = rate


def differences(backed_up: Settings, restored: Settings, later: Settings | None) -> list[str]:
    """Give a line for each setting that is not as in the backup, or not as in the later file."""
    versions = {"now": restored, "in the backup": backed_up} | ({"later": later} if later else {})
    values = {label: _by_key(one) for label, one in versions.items()}
    lines = []
    for key in sorted({key for one in values.values() for key in one} - {"format"}):
        shown = {label: _shown(one.get(key)) for label, one in values.items()}
        if len(set(shown.values())) > 1 and not key.endswith(PATHS):
            is_plain = key in STRICTER or key.startswith("rules.") or key.endswith("stranger_rate")
            # Another value, such as a hook's command, may hold a secret.
            detail = "; ".join(f"{label} {text}" for label, text in shown.items())
            lines.append(f"{key}: {detail if is_plain else 'as in the backup; changed later'}")
    return lines


def _shown(value: object) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def _by_key(settings: Settings) -> dict[str, Any]:
    """Return each value by its dotted key. A group or a schedule is one value."""
    plain = msgspec.to_builtins(settings)
    plain["encoders"] = {one["modality"]: one for one in plain["encoders"]}
    rules = as_plain(settings.rules)
    entries = {
        f"rules.{part}.{name}": entry
        for part in ("groups", "doors")
        for name, entry in rules.pop(part, {}).items()
    }
    return dict(_flattened(plain | {"rules": rules})) | entries


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict) and name != "calibration":
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
