"""The table of systemd units, and the text of every file that is installed outside the site."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from hushgate.capture.live.discovery import FINGER_READERS
from hushgate.config.site import Settings
from hushgate.crypto.custody import Choice
from hushgate.crypto.custody.custodians import DEFAULT_DEVICE, unit_line
from hushgate.install.machine import SITE, STATE, WRAPPER, Machine, plain_path
from hushgate.install.request import ROLES, Role

UNIT_FOLDER = "/etc/systemd/system"
USERS_FILE = "/etc/sysusers.d/hushgate.conf"
RULES_FILE = "/etc/udev/rules.d/70-hushgate.rules"
KIOSKS: tuple[Role, ...] = ("kiosk", "both")
GATES: tuple[Role, ...] = ("gate", "both")

OWN_GROUP = 'GROUP="hushgate-io", MODE="0660"'


@dataclass(frozen=True)
class Unit:
    """`lacks` says what a site needs before the unit can be enabled, or returns nothing."""

    name: str
    roles: tuple[Role, ...]
    has_timer: bool = False
    lacks: Callable[[Settings], str] = lambda settings: ""

    @property
    def service(self) -> str:
        return f"hushgate-{self.name}.service"

    @property
    def enabled_as(self) -> str:
        return f"hushgate-{self.name}.timer" if self.has_timer else self.service


GATE = Unit("gate", GATES, lacks=lambda site: "" if site.gate.sources else "a camera or reader")
BACKUP = Unit("backup", KIOSKS, has_timer=True)
CONSOLE = Unit("console", KIOSKS)
UNITS = (
    GATE,
    CONSOLE,
    Unit("sync", ROLES, lacks=lambda site: "" if site.door.mqtt else "a broker"),
    Unit("purge", KIOSKS, has_timer=True),
    BACKUP,
)
# These run all the time, and so hold the site key.
SERVICES = tuple(unit.service for unit in UNITS if not unit.has_timer)


def packaged(name: str, **values: str) -> str:
    text = (files("hushgate.install") / "files" / name).read_text("utf-8")
    for key, value in values.items():
        text = text.replace(f"@{key.upper()}@", value)
    return text


def system_files(
    role: Role, settings: Settings, program: str, backups: str, custody_drop_in: str
) -> dict[str, str]:
    """Return each file's text by its path."""
    door = settings.door
    ports = [door.osdp.device] if door.osdp else []
    if door.wiegand:
        ports += [door.wiegand.d0, door.wiegand.d1]
    devices = udev_rules(settings.gate.sources, ports)
    texts = {
        WRAPPER: packaged("hushgate", program=program, state=STATE, services=" ".join(SERVICES)),
        RULES_FILE: packaged("70-hushgate.rules", devices=devices),
    }
    values = {"program": program, "backups": backups, "mounts": _mount_units(backups)}
    for unit in UNITS:
        if role in unit.roles:
            for name in dict.fromkeys((unit.service, unit.enabled_as)):
                texts[f"{UNIT_FOLDER}/{name}"] = packaged(name, **values)
            texts[f"{UNIT_FOLDER}/{unit.service}.d/custody.conf"] = custody_drop_in
    return texts


def drop_in(custody: Choice) -> str:
    """Return the lines that let a unit reach the custodian."""
    lines = [f"# The site key's custody is {custody.kind}."]
    match custody.kind:
        case "tang":
            lines += ["[Unit]", "Wants=network-online.target", "After=network-online.target"]
            lines += ["[Service]", "PrivateNetwork=no"]
        case "drive":
            # RequiresMountsFor= would also stop a running gate when the drive is unmounted.
            mounts = _mount_units(plain_path(custody.drive or ""))
            lines += ["[Unit]", f"Wants={mounts}", f"After={mounts}"]
        case "state":
            # Every unit can read there already. A tamper alarm must also erase the key file.
            lines += ["[Service]", f"ReadWritePaths=-{STATE}"]
        case "tpm":
            lines += ["[Service]", "SupplementaryGroups=tss", "PrivateDevices=no"]
            lines += ["DevicePolicy=closed", f"DeviceAllow={_tpm_node(custody)} rw"]
        case "systemd":
            lines += ["[Service]", unit_line(Path(SITE))]
    return "\n".join([*lines, ""])


def custody_of_units(machine: Machine) -> str:
    """Return the custody that an earlier run made a kiosk's units for, if there was one."""
    path = machine.path(f"{UNIT_FOLDER}/{BACKUP.service}.d/custody.conf")
    named = path.is_file() and re.search(r"custody is (\w+)", path.read_text("utf-8", "replace"))
    return named[1] if named else ""


def _tpm_node(custody: Choice) -> str:
    device = custody.tpm_device or ""
    return plain_path(device) if device.startswith("/dev/") else DEFAULT_DEVICE


def _mount_units(folder: str) -> str:
    """Name each mount that could hold the folder, as `systemd-escape --path` does.

    systemd passes over those that do not exist.
    """
    points = (str(one).strip("/") for one in (Path(folder), *Path(folder).parents[:-1]))
    names = (one.replace("-", r"\x2d").replace("+", r"\x2b").replace("/", "-") for one in points)
    return " ".join(f"{name}.mount" for name in names)


def udev_rules(sources: Iterable[str], serial_ports: Iterable[str]) -> str:
    """Return rules that name devices by their links, so they hold while one is unplugged."""
    rules = [
        f'SUBSYSTEM=="usb", ATTR{{idVendor}}=="{vendor}", ATTR{{idProduct}}=="{product}", '
        + OWN_GROUP
        for vendor, product in FINGER_READERS
    ]
    named = [one.partition("?")[0].partition(":") for one in sources]
    for kind, _, path in [*named, *(("r30x", "", port) for port in serial_ports)]:
        if kind in ("keypad", "r30x") and path.startswith("/dev/"):
            name = plain_path(path).removeprefix("/dev/")
            is_node = name.startswith(("tty", "input/event"))
            match = f'KERNEL=="{name.rpartition("/")[2]}"' if is_node else f'SYMLINK=="{name}"'
            rules.append(
                f'SUBSYSTEM=="input", {match}, {OWN_GROUP}'
                if kind == "keypad"
                else f'SUBSYSTEM=="tty", {match}, ENV{{ID_MM_DEVICE_IGNORE}}="1"'
            )
    return "\n".join(rules)
