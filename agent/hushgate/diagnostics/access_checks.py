"""Finds mistakes in the rules and in a gate's settings that would keep people out."""

from hushgate.capture.frames import Sensor
from hushgate.capture.live import is_live, live_sensor
from hushgate.config.door import DoorSettings
from hushgate.config.site import Settings
from hushgate.device.configuration import Configuration
from hushgate.policy.rules import EVERYONE, Rules, groups_at
from hushgate.records.names import name_key
from hushgate.records.people import Person
from hushgate.store import Store
from hushgate.store.lookup import near_names
from hushgate.sync.gates import paired_gates

MAX_NAMED = 10


def is_gate(config: Configuration) -> bool:
    """Return True if this machine is meant to work a door."""
    settings = config.settings
    return bool(
        config.link
        or settings.gate.sources
        or _has_output(settings.door)
        or settings.door.name != DoorSettings().name
    )


def worked_doors(store: Store, config: Configuration) -> list[str]:
    """Return the doors that have a gate. A kiosk with none may yet run one itself."""
    paired = [gate.door for gate in paired_gates(store)]
    return paired if paired and not is_gate(config) else [*paired, config.settings.door.name]


def rule_warnings(rules: Rules, people: list[Person], doors: list[str]) -> list[str]:
    warnings, known = [], set(map(name_key, doors))
    for name, group in rules.groups.items():
        if () in (group.doors, group.hours):
            lack = "door" if group.doors == () else "hours"
            warnings.append(f"The group {name} has no {lack}, so it lets nobody in.")
        for door in group.doors or ():
            if name_key(door) not in known:
                near = near_names(door, doors)
                hint = f"Did you mean {near[0]}?" if near else f"The doors are: {', '.join(doors)}."
                warnings.append(f"The group {name} has the door {door}, which has no gate. {hint}")
    if rules.groups and (shut := [door for door in doors if not groups_at(rules, door)]):
        warnings.append(f"No group has these doors, so they admit nobody: {', '.join(shut)}.")
    warnings += _schedule_warnings(rules, doors)
    defined = set(map(name_key, rules.groups))
    present = sorted(
        (one for one in people if not one.offboarded), key=lambda one: name_key(one.name)
    )
    if defined and EVERYONE not in defined and (none := [one for one in present if not one.groups]):
        warnings.append(f"These are in no group, so no door admits them: {_named(none)}.")
    if lost := [one for one in present if not defined.issuperset(map(name_key, one.groups))]:
        warnings.append(f"These are in a group that is not defined: {_named(lost)}.")
    return warnings


def gate_warnings(settings: Settings) -> list[str]:
    warnings, sources = [], settings.gate.sources
    if not sources:
        warnings.append("It has no source. Run `hushgate setup`, or set gate.sources in site.toml.")
    has_camera = any(is_live(one) and live_sensor(one) is Sensor.CAMERA for one in sources)
    reads_faces = any(one.modality == "face" for one in settings.encoders)
    has_liveness = settings.liveness or settings.gate.liveness is not None
    if reads_faces and (has_camera or not sources) and not has_liveness:
        result = "a photo opens the door" if settings.allow_photos else "faces open no door"
        warnings.append(
            f"It has no liveness models, so {result}. Run `hushgate init` at the kiosk."
        )
    if not _has_output(settings.door):
        warnings.append("It has no door output, so it opens nothing. Run `hushgate setup`.")
    return warnings


def _schedule_warnings(rules: Rules, doors: list[str]) -> list[str]:
    warnings, groups = [], {EVERYONE, *map(name_key, rules.groups)}
    for door, schedule in rules.schedules.items():
        if name_key(door) not in map(name_key, doors):
            hint = f"The doors are: {', '.join(doors)}."
            warnings.append(f"There is a schedule for the door {door}, which has no gate. {hint}")
        if (group := schedule.open_after) and name_key(group) not in groups:
            warnings.append(f"The schedule of {door} waits for {group}, which is not a group.")
    return warnings


def _has_output(door: DoorSettings) -> bool:
    return any((door.relay, door.osdp, door.wiegand, door.hook))


def _named(people: list[Person]) -> str:
    more = f", and {len(people) - MAX_NAMED} more" if len(people) > MAX_NAMED else ""
    return ", ".join(one.name for one in people[:MAX_NAMED]) + more
