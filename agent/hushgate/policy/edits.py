"""Names what differs between two versions of the rules, for the log."""

from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import asdict

from hushgate.policy.rules import Rules


def edits(old: Rules, new: Rules) -> Iterator[str]:
    """Yield phrases such as "group Lab added" and "group Lab changed (doors, hours)"."""
    if old.timezone != new.timezone:
        yield f"time zone set to {new.timezone or 'that of the machine'}"
    yield from _entries("group", old.groups, new.groups)
    yield from _entries("schedule of", old.schedules, new.schedules)
    for day in sorted(old.holidays ^ new.holidays):
        yield f"holiday {day} {'added' if day in new.holidays else 'removed'}"


def _entries(noun: str, old: Mapping[str, Struct], new: Mapping[str, Struct]) -> Iterator[str]:
    for name in {**old, **new}:
        if name not in old or name not in new:
            yield f"{noun} {name} {'added' if name in new else 'removed'}"
        elif old[name] != new[name]:
            before, after = asdict(old[name]), asdict(new[name])
            fields = ", ".join(key.replace("_", " ") for key in after if before[key] != after[key])
            yield f"{noun} {name} changed ({fields})"
