"""Checks a request against what the machine has, and refuses it before anything is changed."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, replace

from hushgate.capture import keypad
from hushgate.capture.frames import Sensor
from hushgate.capture.live import is_live, live_sensor
from hushgate.capture.live.discovery import FoundDevice, find_devices
from hushgate.config.site import Settings, read_settings
from hushgate.crypto.custody import Choice, has_key
from hushgate.crypto.custody.custodians import DEFAULT_DEVICE
from hushgate.crypto.custody.key_files import SEALED_FILE
from hushgate.crypto.custody.passphrase import PassphraseLock
from hushgate.crypto.custody.sealed import Sealed, is_sealed, read_sealed
from hushgate.device.provisioning import is_blank
from hushgate.errors import RefusedError, SiteError, UsageError
from hushgate.install.machine import WRAPPER, Machine, plain_path
from hushgate.install.nightly_backup import DEFAULT_FOLDER
from hushgate.install.request import Edits, Role, SetupRequest, edits_for, preview
from hushgate.install.units import (
    BACKUP,
    GATE,
    UNIT_FOLDER,
    custody_of_units,
    drop_in,
    system_files,
)
from hushgate.policy.rules import Rules
from hushgate.support.paths import SETTINGS_FILE
from hushgate.support.toml_tables import convert_table

KIOSK_ONLY = (
    "restore",
    "modalities",
    "walk_up",
    "models",
    "liveness",
    "timezone",
    "backup_dir",
    "new_backup_passphrase",
)
PAIRING_ONLY = ("join_code", "join_from")
DOOR_ONLY = ("door", "sources", "relay_pin", "exit_button_pin", "contact_pin", "tamper_pin", "osdp")
NOT_FOR = {"kiosk": (*PAIRING_ONLY, *DOOR_ONLY, "screen"), "gate": KIOSK_ONLY, "both": PAIRING_ONLY}

# A passphrase needs a person at every start.
UNATTENDED = ("tang", "drive", "tpm", "systemd", "state", "file")
NEEDS_OPTION = {"tang": "--tang-url", "drive": "--drive"}


@dataclass(frozen=True)
class Survey:
    """The machine as it is. With no site yet, it has no role and the default settings."""

    devices: list[FoundDevice]
    settings: Settings
    role: Role | None = None
    custody: Choice | None = None
    backups: str = DEFAULT_FOLDER

    @property
    def only_sensor(self) -> FoundDevice | None:
        sensors = [one for one in self.devices if one.modality]
        return sensors[0] if len(sensors) == 1 else None

    def likely_modality(self, request: SetupRequest) -> str:
        """Guess from the first sensor. With none, choose fingers, which need no download."""
        sources = [*request.sources, *(one.source for one in self.devices if one.modality)]
        sensor = next((live_sensor(one) for one in sources if is_live(one)), None)
        return "face" if sensor is Sensor.CAMERA else "finger"


@dataclass(frozen=True)
class Plan:
    before: Survey
    request: SetupRequest
    role: Role
    edits: Edits
    settings: Settings
    custody: Choice
    backups: str
    files: dict[str, str]


def survey(machine: Machine) -> Survey:
    """Look without opening the site, which would unseal its key and might migrate it."""
    devices, folder = find_devices(machine.root), machine.site
    if not ((folder / SETTINGS_FILE).exists() and has_key(folder)):
        return Survey(devices, Settings(format=2), custody=_present_custody(machine))
    settings = read_settings(folder)
    is_paired = not settings.encoders  # A paired gate keeps its encoders in its store.
    # Once there are units they tell the role, since a door that was given up keeps its settings.
    is_installed = machine.path(f"{UNIT_FOLDER}/{BACKUP.service}").exists()
    has_gate_unit = machine.path(f"{UNIT_FOLDER}/{GATE.service}").exists()
    has_door = has_gate_unit or (settings.gate.sources and not is_installed)
    role: Role = "gate" if is_paired else "both" if has_door else "kiosk"
    return Survey(devices, settings, role, _present_custody(machine), _backup_folder(machine))


def _present_custody(machine: Machine) -> Choice | None:
    """Return the custody to keep. One that only `init` or `restore` chose may not suit a unit."""
    if not is_sealed(folder := machine.site):
        return Choice("file") if has_key(folder) and machine.path(WRAPPER).exists() else None
    lock = read_sealed(folder / SEALED_FILE, Sealed).custodian
    if isinstance(lock, PassphraseLock) and lock.stands_in:
        return None
    choice = Choice.like(lock, None)
    return choice if choice.key_folder in (None, str(machine.key_folder)) else None


def _backup_folder(machine: Machine) -> str:
    unit = machine.path(f"{UNIT_FOLDER}/{BACKUP.service}")
    named = unit.is_file() and re.search(r" nightly-backup (\S+)$", unit.read_text("utf-8"), re.M)
    return named[1] if named else DEFAULT_FOLDER


def role_for(request: SetupRequest, before: Survey) -> Role:
    joins = request.join_code or request.join_from
    return request.role or ("gate" if joins else before.role or "both")


def make_plan(machine: Machine, request: SetupRequest, before: Survey) -> Plan:
    role = role_for(request, before)
    _check_role(role, request, before)
    if role != "gate" and not (request.modalities or before.settings.encoders):
        request = replace(request, modalities=(before.likely_modality(request),))
    if role != "kiosk" and not (request.sources or before.settings.gate.sources):
        request = replace(request, sources=(one.source,) if (one := before.only_sensor) else ())
    # A paired gate gets its name from the kiosk. There, `door` only chooses an invitation.
    edits = edits_for(replace(request, door=None) if role == "gate" else request)
    settings = preview(machine.site, edits)
    _check_values(request, settings)
    custody = _choose_custody(machine, request, before.custody)
    backups = plain_path(request.backup_dir or before.backups)
    if machine.path(backups).resolve().is_relative_to(machine.site.resolve()):
        raise UsageError("bad_path", "A backup that is kept in the site's folder is lost with it.")
    program = machine.program()
    for path in (program, sys.executable, backups, request.models, request.liveness, request.drive):
        if path:
            machine.require_visible(path)
    files = system_files(role, settings, program, backups, drop_in(custody))
    return Plan(before, request, role, edits, settings, custody, backups, files)


def plan_restore(machine: Machine, request: SetupRequest) -> Choice:
    """Return the restored key's custody. The site that is here may be too damaged to survey."""
    before = Survey([], Settings(format=2))
    with suppress(SiteError):
        before = replace(before, custody=_present_custody(machine))
        before = survey(machine)
    _check_role(request.role or "both", request, before)
    if not (request.replace or is_blank(machine.site)):
        hint = "Add --replace, which sets it aside. To keep it, leave out --restore."
        raise RefusedError("site_exists", f"There is a site in {machine.site}.", hint)
    return _choose_custody(machine, request, before.custody)


def _check_role(role: Role, request: SetupRequest, before: Survey) -> None:
    if before.role and (before.role == "gate") != (role == "gate"):
        problem = f"This machine is already a {'paired gate' if role != 'gate' else 'kiosk'}."
        raise RefusedError("other_role", problem, "To start again, move its site's folder away.")
    for name in NOT_FOR[role]:
        if (value := getattr(request, name)) is not None and value is not False and value != ():
            problem = f"The role `{role}` takes no {name.replace('_', ' ')}."
            raise UsageError("bad_option", problem, "Leave it out, or choose another role.")
    if request.join_code and request.join_from:
        raise UsageError("bad_option", "Pair by a join code or through a folder, not both.")
    if role == "gate" and not (before.role or request.join_code or request.join_from):
        hint = "Run `hushgate pair mqtt DOOR` at the kiosk, and give its code as --join-code."
        raise UsageError("not_paired", "A new gate has to be paired.", hint)


def _check_values(request: SetupRequest, settings: Settings) -> None:
    if not all(is_live(one) or one.startswith(keypad.PREFIX) for one in request.sources):
        hint = "Start it with camera:, rtsp://, r30x:, fprint: or keypad:."
        raise UsageError("bad_source", "A source is not a camera, reader or keypad.", hint)
    if request.join_code and not settings.door.mqtt:
        raise UsageError("bad_option", "A join code needs the kiosk's broker.", "Add --broker.")
    needs_broker = request.broker or request.broker_password or request.join_code
    if needs_broker and (mqtt := settings.door.mqtt) and (refusal := mqtt.refusal):
        raise refusal
    if request.test_relay and not settings.door.relay:
        raise UsageError("bad_option", "There is no relay to test.", "Add --relay-pin.")
    if (request.models or request.liveness) and not request.modalities:
        raise UsageError("bad_option", "Say what the models are for.", "Add --modality.")
    if (request.replace or request.revocations_from) and not request.restore:
        raise UsageError("bad_option", "There is no backup to restore.", "Add --restore FILE.")
    if request.timezone:
        try:
            convert_table({"timezone": request.timezone}, Rules)
        except ValueError as error:
            raise UsageError("bad_option", f"That time zone cannot work: {error}.") from None


def _choose_custody(machine: Machine, request: SetupRequest, present: Choice | None) -> Choice:
    """Pick the strongest custody that starts unattended.

    A key that is sealed, or that an earlier run left as a file, moves only on request.
    """
    has_tpm = bool(request.tpm_device) or machine.path(DEFAULT_DEVICE).exists()
    named = {"tang": request.tang_url, "drive": request.drive, "tpm": request.tpm_device}
    kind = request.custody or next((kind for kind, value in named.items() if value), None)
    if present and kind in (None, present.kind) and not _names_another(request, present):
        return present
    # After a restore only the units know of such a custody, and a default would be weaker.
    if (wanted := kind or custody_of_units(machine)) in NEEDS_OPTION and not named[wanted]:
        problem = f"The custody `{wanted}` needs {NEEDS_OPTION[wanted]}."
        raise UsageError("bad_custody", problem, "Add it, or name another with --custody.")
    if kind is None:
        if has_tpm and machine.has_program("tpm2_create"):
            kind = "tpm"
        elif machine.runs_systemd and machine.has_program("systemd-creds"):
            kind = "systemd"
        else:  # An existing site's plain key stays where it is.
            kind = "file" if has_key(machine.site) and not is_sealed(machine.site) else "state"
    uses_tpm = kind == "tpm" or (kind == "systemd" and has_tpm)
    return Choice(
        kind,
        with_key=("host+tpm2" if has_tpm else "host") if kind == "systemd" else None,
        tpm_device=request.tpm_device or (str(machine.path(DEFAULT_DEVICE)) if uses_tpm else None),
        tang_url=request.tang_url,
        tang_thumbprint=request.tang_thumbprint,
        drive=request.drive and plain_path(os.path.abspath(request.drive)),
        key_folder=str(machine.key_folder) if kind == "state" else None,
    )


def _names_another(request: SetupRequest, present: Choice) -> bool:
    pairs = (
        (request.tang_url and request.tang_url.rstrip("/"), (present.tang_url or "").rstrip("/")),
        (request.tang_thumbprint, present.tang_thumbprint),
        (request.drive and os.path.realpath(request.drive), os.path.realpath(present.drive or "/")),
        (request.tpm_device and os.path.abspath(request.tpm_device), present.tpm_device),
    )
    return any(named and named != known for named, known in pairs)
