"""Sets a machine up. Every step can be repeated, so a run that was cut short is just run again."""

import os
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hushgate.backup.nightly import new_passphrase, read_record, save_record
from hushgate.backup.restore import Restoration
from hushgate.config.door import RelaySettings
from hushgate.crypto import sodium
from hushgate.crypto.custody import Choice, Passphrase
from hushgate.crypto.custody.custodians import unit_line
from hushgate.crypto.custody.key_file_locks import KeyFileLock
from hushgate.crypto.custody.passphrase import ask
from hushgate.crypto.custody.sealed import is_sealed, present_lock, read_custody
from hushgate.device.provisioning import is_blank, make_key
from hushgate.door.gpio import output_line
from hushgate.errors import SiteError, UsageError
from hushgate.install.machine import STATE, Machine, run
from hushgate.install.nightly_backup import DEFAULT_FOLDER
from hushgate.install.plan import Plan, Survey, make_plan, plan_restore, survey
from hushgate.install.request import CA_FILE, PASSWORD_FILE, SetupRequest, write_settings
from hushgate.install.units import GATE, SERVICES, UNIT_FOLDER, UNITS, USERS_FILE, Unit, packaged
from hushgate.site import Site
from hushgate.support.files import PRIVATE_FOLDER, write_private, writing
from hushgate.support.paths import environment

HOST_SECRET = "/var/lib/systemd/credential.secret"

Step = tuple[str, Callable[[], None]]


@dataclass(frozen=True)
class Installer:
    """How to reach the person who installs. With nobody there, `confirm` is None."""

    tell: Callable[[str], None]
    warn: Callable[[str], None]
    show_code: Callable[[str], None]
    passphrase: Passphrase
    backup_passphrase: Passphrase
    restored: Callable[[Restoration], None]
    trust_gate: Callable[[str], bool]
    confirm: Callable[[str], bool] | None = None
    # Asks for what the request leaves out, once the machine has been looked at.
    complete: Callable[[SetupRequest, Survey], SetupRequest] = lambda request, before: request


def set_up(machine: Machine, request: SetupRequest, installer: Installer, *, dry_run: bool) -> Plan:
    if machine.is_real and os.geteuid() != 0 and not dry_run:
        hint = "Run it with sudo, or try it with --dry-run or --root DIR."
        raise UsageError("needs_root", "Only root can set this machine up.", hint)
    # Under a scratch root, systemd-creds must not make or use the real machine's secret.
    with environment(SYSTEMD_CREDENTIAL_SECRET=machine.path(HOST_SECRET)):
        if request.restore and not dry_run:
            plan = _restore_and_plan(machine, request, installer)
        else:
            if request.restore:
                custody = plan_restore(machine, request)
                installer.tell(f"Would restore {request.restore}, under `{custody.kind}`.")
                installer.tell("The backup's settings may change the steps that follow.")
            plan = _plan(machine, request, installer)
        if (mqtt := plan.settings.door.mqtt) and mqtt.refusal:
            installer.warn(str(mqtt.refusal))  # An upgrade must still bring the door back.
        setup = Setup(machine, plan, installer)
        if dry_run:
            for words, _ in setup.steps():
                installer.tell(f"Would {words[0].lower()}{words[1:]}.")
        else:
            setup.carry_out()
    return plan


def _plan(machine: Machine, request: SetupRequest, installer: Installer) -> Plan:
    before = survey(machine)
    for device in before.devices:
        installer.tell(f"Found a {device.description}: {device.source}")
    if not before.devices:
        installer.tell("Found no USB camera or reader.")
    return make_plan(machine, installer.complete(request, before), before)


def _restore_and_plan(machine: Machine, request: SetupRequest, installer: Installer) -> Plan:
    """Restore first, since the plan depends on the backup's settings.

    If either is refused, the services that were running start again.
    """
    assert request.restore
    custody = plan_restore(machine, request)
    passphrase = ask(installer.backup_passphrase)  # While the door still works.
    if custody.kind == "passphrase":
        custody = replace(custody, passphrase=passphrase)
    installer.tell(f"Restore {request.restore}, under the custody `{custody.kind}`.")
    _make_user(machine, custody)
    if stopped := machine.running(SERVICES):
        machine.systemctl("stop", *stopped)
    try:
        try:
            with environment(XDG_STATE_HOME=machine.path(STATE)):
                done = Site.restore(
                    request.restore,
                    machine.site,
                    passphrase,
                    replace=request.replace,
                    revocations_from=request.revocations_from,
                    show_code=installer.show_code,
                    trust_gate=installer.trust_gate,
                    custody=custody,
                )
        finally:
            machine.hand_over(machine.site)
        _hand_over_key_file(machine)
        installer.restored(done)
        return _plan(machine, request, installer)
    except BaseException:
        if stopped:
            machine.systemctl("start", "--no-block", *stopped)
        raise


@dataclass(frozen=True)
class Setup:
    machine: Machine
    plan: Plan
    installer: Installer

    def steps(self) -> Iterator[Step]:
        """Yield what is to be done, in words and as a call. A dry run shows only the words."""
        machine, plan, request = self.machine, self.plan, self.plan.request
        make_user = partial(_make_user, machine, plan.custody)
        yield f"Make sure of the user hushgate and its folder {machine.site}", make_user
        if is_new := is_blank(machine.site):
            yield f"Make the site key, under the custody `{plan.custody.kind}`", self._make_key
        if request.broker_password or request.broker_ca:
            yield "Copy the broker's password or certificate into the site", self._copy_secrets
        for modality in request.modalities:
            yield f"Make the site ready for {modality}", partial(self._add_modality, modality)
        if request.join_code:
            yield "Pair with the kiosk through the broker", self._join_over_broker
        if request.join_from:
            yield f"Answer the invitation in {request.join_from}", self._join_through_folder
        if plan.edits:
            keys = ", ".join(key for key, value in plan.edits.items() if value is not None)
            yield f"Set in site.toml: {keys}", self._write_settings
        if request.timezone:
            yield f"Set the time zone to {request.timezone}", self._set_timezone
        if not is_new and plan.custody != plan.before.custody:
            yield f"Keep the site key under the custody `{plan.custody.kind}`", self._seal
        if plan.role != "gate":
            yield f"Back up every night to {plan.backups}", self._prepare_backups
        yield from self._file_steps()
        if request.test_relay and (relay := plan.settings.door.relay):
            if machine.controls_services:
                stop = partial(machine.systemctl, "stop", GATE.service)
                yield "Stop the gate, which holds the relay", stop
            yield "Test the relay", partial(self._test_relay, relay)
        yield from self._unit_steps()

    def _file_steps(self) -> Iterator[Step]:
        machine = self.machine
        for name, text in self.plan.files.items():
            target = f"{name}.new" if machine.is_edited(name) else name
            if target != name:
                self.installer.warn(f"{name} was edited, so it is kept. Compare it with {target}.")
            if not machine.holds(target, text):
                yield f"Write {target}", partial(machine.write, target, text)
        if not machine.controls_services:
            return
        if machine.runs_udev:
            yield "Load the udev rules", _reload_udev
        else:
            self.installer.warn("udev does not run here: give the user hushgate its devices.")
        yield "Load the units", partial(machine.systemctl, "daemon-reload")

    def _unit_steps(self) -> Iterator[Step]:
        machine, plan, warn = self.machine, self.plan, self.installer.warn
        for unit in UNITS:
            name = unit.enabled_as
            if plan.role not in unit.roles:
                if machine.path(f"{UNIT_FOLDER}/{name}").exists():
                    yield f"Disable and remove {name}", partial(self._remove_unit, unit)
            elif machine.path(f"{UNIT_FOLDER}/{name}").is_symlink():
                warn(f"{name} is masked or linked, so it is left as it is.")
            elif lack := unit.lacks(plan.settings):
                warn(f"{name} is not enabled: it needs {lack}.")
            elif plan.custody.kind == "passphrase":
                why = "nobody is there to type the site's passphrase"
                warn(f"{name} is not enabled: {why}. Choose another --custody.")
            else:
                yield f"Enable {name}", partial(machine.systemctl, "enable", name)
                if plan.request.start and machine.controls_services:
                    # A new gate is ready only after its first sync, so this does not wait for it.
                    yield f"Start {name}", partial(machine.systemctl, "restart", "--no-block", name)
        door = plan.settings.door
        if plan.role in GATE.roles and not (door.relay or door.osdp or door.wiegand):
            warn("This gate has no relay or panel, so it opens nothing.")

    def carry_out(self) -> None:
        for words, step in self.steps():
            self.installer.tell(f"{words}.")
            try:
                step()
            finally:
                # Root has made these files, and a running gate must still be able to read them.
                if self.machine.site.exists():
                    self.machine.hand_over(self.machine.site)

    def _open(self) -> Site:
        return Site(self.machine.site, passphrase=self.installer.passphrase)

    def _copy_secrets(self) -> None:
        request, site = self.plan.request, self.machine.site
        if request.broker_password:
            write_private(site / PASSWORD_FILE, request.broker_password)
        if request.broker_ca:
            write_private(site / CA_FILE, request.broker_ca.read_bytes())

    def _add_modality(self, modality: str) -> None:
        request, site = self.plan.request, self.machine.site
        # Downloads go where that user's own commands would put them.
        with environment(XDG_DATA_HOME=site / ".local/share"):
            Site.init(
                site,
                modality=modality,
                models=request.models if modality == request.modalities[0] else None,
                liveness=request.liveness if modality == "face" else None,
                announce=self.installer.warn,
                passphrase=self.installer.passphrase,
            ).close()

    def _join_hash(self) -> bytes:
        code = "".join(filter(str.isalnum, self.plan.request.join_code or "")).upper()
        return sodium.derive(bytes(sodium.KEY_BYTES), "hushgate used join code", code.encode())

    def _join_over_broker(self) -> None:
        broker, code = self.plan.settings.door.mqtt, self.plan.request.join_code
        assert broker and code
        if self.plan.before.role:
            with self._open() as site:
                if read_record(site.store).joined_with == self._join_hash():
                    self.installer.tell("This gate has already paired with that code.")
                    return
        passphrase = self.installer.passphrase
        door = Site.join_over_mqtt(self.machine.site, broker, code, passphrase=passphrase)
        with self._open() as site:
            record = read_record(site.store)
            record.joined_with = self._join_hash()
            save_record(site.store, record)
        self.installer.tell(f"This is the gate of {door}. Its first sync brings its people.")

    def _join_through_folder(self) -> None:
        request, installer = self.plan.request, self.installer
        assert request.join_from
        if self.plan.before.role and not any(request.join_from.glob("*.invitation")):
            installer.tell("There is no new invitation, so this gate keeps its pairing.")
            return
        site, passphrase = self.machine.site, installer.passphrase
        candidate = Site.join(site, request.join_from, door=request.door, passphrase=passphrase)
        installer.tell(f"Pairing code for {candidate.door}: {candidate.code}")
        installer.tell("Next, at the kiosk: hushgate pair accept FOLDER")
        installer.tell("Then here: hushgate sync FOLDER")

    def _write_settings(self) -> None:
        site, osdp = self.machine.site, self.plan.settings.door.osdp
        if self.plan.request.osdp and osdp and not osdp.install_mode:
            if not (key_file := site / osdp.key_file).exists():
                write_private(key_file, secrets.token_hex(16).encode())
            self.installer.tell(f"Enter the key from {key_file} in the access panel.")
        write_settings(site, self.plan.edits)

    def _set_timezone(self) -> None:
        with self._open() as site:
            if (zone := self.plan.request.timezone) and zone != site.rules.timezone:
                site.set_timezone(zone)

    def _make_key(self) -> None:
        make_key(self.machine.site, self.installer.show_code, self.plan.custody)
        self._after_sealing()

    def _seal(self) -> None:
        choice, show_code = self.plan.custody, self.installer.show_code
        notes: Sequence[str] = ()
        if choice.kind != "file" or is_sealed(self.machine.site):
            settings = {name: value for name, value in vars(choice).items() if name != "kind"}
            with self._open() as site:
                notes = site.seal_key(choice.kind, show_code=show_code, **settings).notes
        self._after_sealing(notes)

    def _after_sealing(self, notes: Sequence[str] = ()) -> None:
        folder = self.machine.site
        for note in notes:
            if unit_line(folder) not in note:  # The drop-in has that line.
                self.installer.warn(note)
        self.installer.tell(read_custody(folder).protection)
        _hand_over_key_file(self.machine)

    def _prepare_backups(self) -> None:
        plan, tell = self.plan, self.installer.tell
        if not (folder := self.machine.path(plan.backups)).exists():
            _make_private_folder(folder)
        if not any(folder.iterdir()):  # A folder that is in use keeps its owner.
            self.machine.hand_over(folder)
        if folder.stat().st_uid != self.machine.site.stat().st_uid:
            self.installer.warn(f"Check that the user hushgate can write to {plan.backups}.")
        with self._open() as site:
            record = read_record(site.store)
            if record.backup_passphrase is None or plan.request.new_backup_passphrase:
                record.backup_passphrase = new_passphrase()
                # Shown before it is saved, so that no backup is made under one that nobody saw.
                tell(f"Backup passphrase: {record.backup_passphrase}")
                tell(
                    "It is shown only now, and `restore` needs it. Keep it away from this machine."
                )
            save_record(site.store, record)
        if plan.backups == DEFAULT_FOLDER:
            self.installer.warn("Backups on this disk are lost with it: copy them elsewhere.")

    def _test_relay(self, relay: RelaySettings) -> None:
        """Pulse the relay once, so that the installer can see the lock work."""
        confirm = self.installer.confirm
        self.installer.tell(f"Unlocking for {relay.pulse_seconds:g} s, on GPIO {relay.pin}.")
        with closing(output_line("relay", relay)) as line:
            try:
                line.value = True
                time.sleep(relay.pulse_seconds)
            finally:
                line.value = False
            if confirm and not confirm("Did the lock release, then lock again?"):
                problem = "The relay test failed, so the gate is not running."
                hint = "Check the pin and the wires. If it worked in reverse, change active_low."
                raise SiteError("relay_failed", problem, hint)

    def _remove_unit(self, unit: Unit) -> None:
        machine = self.machine
        now = ["--now"] if machine.controls_services else []
        machine.systemctl("disable", *now, unit.enabled_as)
        for name in {f"{UNIT_FOLDER}/{one}" for one in (unit.service, unit.enabled_as)}:
            if machine.is_edited(name):
                machine.path(name).rename(machine.path(f"{name}.old"))
            machine.path(name).unlink(missing_ok=True)


def _make_user(machine: Machine, custody: Choice) -> None:
    if not machine.is_edited(USERS_FILE):
        tpm_group = "m hushgate tss\n" if custody.kind == "tpm" else ""
        machine.write(USERS_FILE, packaged("sysusers.conf") + tpm_group)
    if machine.is_real:
        run("systemd-sysusers", USERS_FILE)
    _make_private_folder(machine.site)
    # Under every custody, since `restore` and `key seal state` run as that user.
    for folder in (machine.key_folder.parent, machine.key_folder):
        _make_private_folder(folder)
        machine.hand_over(folder)


def _reload_udev() -> None:
    run("udevadm", "control", "--reload")
    run("udevadm", "trigger", "--settle")


def _hand_over_key_file(machine: Machine) -> None:
    if isinstance(lock := present_lock(machine.site), KeyFileLock):
        machine.hand_over(lock.file)


def _make_private_folder(folder: Path) -> None:
    with writing(folder):
        folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
